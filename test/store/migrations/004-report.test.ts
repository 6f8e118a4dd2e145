import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { costOf, totalsByAgent } from "../../../harness/relay/record/spending.ts";
import { Database } from "../../../harness/store/database.ts";
import { MIGRATIONS } from "../../../harness/store/migrations/index.ts";
import { scratch } from "../../support/setup.ts";

test("any period costs what its requests do, through an upgrade, corrections and a change of name", () => {
  const HALF_DAY = 43_200_000;
  const add = (db, from, to) => {
    const sql = "INSERT INTO usage (message, at, agent, generation, model, input, output, cacheRead, cacheWrite, cost)";
    for (let n = from; n < to; n++) {
      db.run(`${sql} VALUES (?1, ?2, ?3, 1, 'm', 1, 1, 1, 1, ?1)`, n, (n % 10) * HALF_DAY + (n % 3), `a${n % 4}`);
    }
  };
  const file = join(scratch(), "state.db");
  const old = new Database(file, MIGRATIONS.slice(0, 1));
  add(old, 0, 40);
  old.close();
  const db = new Database(file, MIGRATIONS);
  add(db, 40, 80);
  db.exec("UPDATE usage SET cost = cost + 100 WHERE cost % 7 = 0; DELETE FROM usage WHERE cost = 5");
  db.exec("UPDATE usage SET agent = 'a1.1' WHERE agent = 'a1'");
  const time = fc
    .tuple(fc.nat(11), fc.integer({ min: -1, max: 2 }))
    .map(([at, off]) => Math.max(0, at * HALF_DAY + off));
  const holds = (since, before) => {
    const cost = "SELECT total(cost) FROM usage WHERE at >= ? AND at < ? AND agent != 'a0'";
    expect(costOf(db, { since, before, agents: ["a1", "a1.1", "a2", "a3"] })).toBe(db.value(cost, since, before));
    const sums = "SELECT agent, count(*) AS messages, total(cost) AS cost FROM usage WHERE at >= ? GROUP BY agent";
    expect([...totalsByAgent(db, since)].map(([agent, each]) => ({ agent, ...each }))).toMatchObject(
      db.all(sums, since),
    );
  };
  fc.assert(fc.property(time, time, holds));
  db.close();
});
