import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Secrets } from "../../harness/home/secrets.ts";
import { Database, takeLock } from "../../harness/store/database.ts";
import { openLog } from "../../harness/store/log.ts";
import { MIGRATIONS } from "../../harness/store/migrations/index.ts";
import { openHome, scratch } from "../support/setup.ts";

test("a migration keeps the data, a failed one changes nothing, and a newer format is refused untouched", () => {
  const file = join(scratch(), "state.db");
  const first = new Database(file, MIGRATIONS);
  first.remember("intent", "yes");
  first.close();
  expect(() => new Database(file, [...MIGRATIONS, "DELETE FROM facts; NOT SQL"])).toThrow(/syntax/);
  const next = new Database(file, [...MIGRATIONS, "ALTER TABLE pins ADD COLUMN colour TEXT"]);
  expect([next.recall("intent"), next.all("SELECT colour FROM pins")]).toEqual(["yes", []]);
  next.close();
  const before = readFileSync(file);
  expect(() => new Database(file, MIGRATIONS)).toThrow(
    `has format ${MIGRATIONS.length + 1}, and this Relaygent reads up to ${MIGRATIONS.length}. Upgrade`,
  );
  expect(readFileSync(file).equals(before)).toBe(true);
});

test("on a full disk send fails and stores nothing, the alert still shows, and it works again with space", async () => {
  const home = openHome();
  home.db.exec(`PRAGMA max_page_count = ${home.db.value<number>("PRAGMA page_count")}`);
  const failure = await home.verb("send", { text: "x".repeat(100_000) }).catch((error) => error);
  expect(failure.message).toMatch(/Cannot write .*disk is full.*Free disk space/);
  home.report(failure);
  expect([await home.verb("inbox"), (await home.verb("status")).alerts[0].text]).toEqual([[], failure.message]);
  home.db.exec("PRAGMA max_page_count = 100000");
  expect(await home.verb("send", { text: "a\0b" })).toMatchObject({ receipt: "stored", text: "a␀b" });
});

test("a lock has one holder at a time", () => {
  const file = join(scratch(), "lock");
  const held = takeLock(file, 0);
  expect(takeLock(file, 0)).toBeUndefined();
  held.close();
  expect(takeLock(file, 0)).toBeInstanceOf(Database);
});

test("the log rotates and keeps three old files", () => {
  const folder = scratch();
  const log = openLog(join(folder, "log"), new Secrets(join(folder, "none"), ""), 1000);
  for (let line = 0; line < 200; line++) log.info(`line ${line}`);
  expect(readdirSync(folder).sort()).toEqual(["log", "log.1", "log.2", "log.3"]);
  expect(readFileSync(join(folder, "log"), "utf8")).toContain("line 199");
});
