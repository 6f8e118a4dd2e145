import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Database } from "../harness/store/database.ts";
import { MIGRATIONS } from "../harness/store/migrations/index.ts";

const SOURCE = join(import.meta.dirname, "../harness");
/** These work on a whole database, or on the search index, which is another. */
const WHOLE = /^(store\/migrations\/|home\/backup|fleet\/namesakes|memory\/search-index)/;
/** Tables that a module reads in a join with its own. */
const JOINS = {
  "chat/messages.ts": "messages",
  "peers/trace.ts": "messages",
  "rooms/turns.ts": "messages",
  "relay/record/spending.ts": "generations",
};

test("each table is queried by one module", () => {
  const db = new Database(":memory:", MIGRATIONS);
  const tables = db.all("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'");
  db.close();
  const sources = readdirSync(SOURCE, { recursive: true })
    .filter((path) => path.endsWith(".ts") && !WHOLE.test(path))
    .map((path) => ({ path, text: readFileSync(join(SOURCE, path), "utf8") }));
  for (const { name } of tables) {
    const isQueried = (verbs, text) => new RegExp(`\\b(${verbs}) ${name}\\b`).test(text);
    const owners = sources.filter(({ path, text }) =>
      isQueried(`INTO|UPDATE|DELETE FROM${JOINS[path] === name ? "" : "|FROM|JOIN"}`, text),
    );
    expect(
      owners.map(({ path }) => path),
      name,
    ).toHaveLength(1);
  }
});
