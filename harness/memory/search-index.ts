import { rmSync } from "node:fs";
import type { Home } from "../home/layout.ts";
import type { Secrets } from "../home/secrets.ts";
import { Database } from "../store/database.ts";
import type { EventLog } from "../store/events.ts";
import { describeFile, listFiles, type NoteFile, readNote, withoutGuidance } from "./notes.ts";
import { indexable } from "./terms.ts";

/** What people and models said is kept apart from tool traffic, which would otherwise bury it. */
export const TABLES = ["notes", "talk", "tools"] as const;
export type Table = (typeof TABLES)[number];

/** The index holds words only. Texts stay in the notes and the record, from which it can always be rebuilt. */
const MIGRATIONS = [
  `CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);
  CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, size INTEGER NOT NULL, modifiedAt REAL NOT NULL);
  CREATE VIRTUAL TABLE notes USING fts5(name, text, content='', contentless_delete=1, tokenize='porter unicode61 remove_diacritics 2');
  CREATE VIRTUAL TABLE talk USING fts5(text, content='', tokenize='porter unicode61 remove_diacritics 2');
  CREATE VIRTUAL TABLE tools USING fts5(text, content='', tokenize='porter unicode61 remove_diacritics 2');`,
];

export function removeIndex(home: Home): void {
  for (const suffix of ["", "-wal", "-shm"]) rmSync(home.searchIndex + suffix, { force: true });
}

/** Writes the full-text index. */
export class SearchIndex {
  readonly db: Database;
  readonly #home: Home;
  readonly #events: EventLog;
  readonly #secrets: Secrets;

  constructor(home: Home, events: EventLog, secrets: Secrets) {
    this.db = new Database(home.searchIndex, MIGRATIONS);
    this.#home = home;
    this.#events = events;
    this.#secrets = secrets;
  }

  /** The id of the last event that is indexed. */
  position(): number {
    return Number(this.db.value("SELECT value FROM facts WHERE key = 'position'") ?? 0);
  }

  /** Indexes the next events, and returns how many there were. */
  addEvents(limit: number): number {
    return this.db.transaction(() => {
      const events = this.#events.after(this.position(), limit);
      for (const { id, kind, data } of events) {
        if (!("text" in data)) continue;
        const table: Table = kind === "call" || kind === "result" ? "tools" : "talk";
        this.db.run(`INSERT INTO ${table} (rowid, text) VALUES (?, ?)`, id, indexable(data.text));
      }
      if (events.length) this.db.run("REPLACE INTO facts VALUES ('position', ?)", String(events.at(-1)?.id));
      return events.length;
    });
  }

  /** The notes that were added, changed or removed since they were indexed. */
  stalePaths(): string[] {
    const indexed = new Map(this.db.all<NoteFile>("SELECT * FROM files").map((file) => [file.path, file]));
    const changed = listFiles(this.#home.kb).filter(({ path, size, modifiedAt }) => {
      const known = indexed.get(path);
      indexed.delete(path);
      return known?.size !== size || known.modifiedAt !== modifiedAt;
    });
    return [...changed.map(({ path }) => path), ...indexed.keys()];
  }

  updateNotes(paths: string[]): void {
    this.#secrets.refresh();
    this.db.transaction(() => {
      for (const path of paths) {
        const old = this.db.value<number>("DELETE FROM files WHERE path = ? RETURNING id", path);
        if (old) this.db.run("DELETE FROM notes WHERE rowid = ?", old);
        const file = describeFile(this.#home.kb, path);
        if (!file) continue;
        const id = this.db.value<number>(
          "INSERT INTO files VALUES (NULL, ?, ?, ?) RETURNING id",
          path,
          file.size,
          file.modifiedAt,
        );
        const content = readNote(this.#home.kb, file);
        // handoff.md only repeats a letter.
        if (!("text" in content) || path === "handoff.md") continue;
        const text = this.#secrets.mask(withoutGuidance(content.text));
        this.db.run(
          "INSERT INTO notes (rowid, name, text) VALUES (?, ?, ?)",
          id,
          indexable(path.replace(/\.\w+$/, "")),
          indexable(text),
        );
      }
    });
  }

  /** Indexes everything, in transactions short enough for another writer to get between. */
  catchUp(): void {
    const paths = this.stalePaths();
    for (let done = 0; done < paths.length; done += 200) this.updateNotes(paths.slice(done, done + 200));
    while (this.addEvents(1000));
  }
}
