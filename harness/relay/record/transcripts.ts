import type { Database } from "../../store/database.ts";

/** How many of a transcript's bytes are in the record. */
export function offsetOf(db: Database, path: string): number {
  return db.value<number>("SELECT offset FROM transcripts WHERE path = ?", path) ?? 0;
}

export function saveOffset(db: Database, path: string, offset: number): void {
  db.run("INSERT OR REPLACE INTO transcripts VALUES (?, ?)", path, offset);
}

/** A transcript was renamed, with the folder of its subagents, so none of it is to be recorded twice. */
export function moveOffsets(db: Database, from: string, to: string): void {
  const sql =
    "UPDATE OR REPLACE transcripts SET path = ?2 || substr(path, length(?1) + 1) WHERE path > ?1 AND path < ?1 || '0'";
  db.run(sql, ...[from, to].map((path) => path.replace(/\.jsonl$/, "")));
}
