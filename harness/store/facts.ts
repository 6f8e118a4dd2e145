import type { Database } from "./database.ts";

/** The facts whose keys start with `prefix`, by the rest of their keys. */
export function factsUnder<Stored>(db: Database, prefix: string): Map<string, Stored> {
  const rows = db.all<{ key: string; value: string }>("SELECT * FROM facts WHERE key GLOB ?", `${prefix}*`);
  return new Map(rows.map(({ key, value }) => [key.slice(prefix.length), JSON.parse(value) as Stored]));
}
