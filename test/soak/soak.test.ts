import { expect, test } from "vitest";
import { FAULTS } from "./faults.ts";
import { SHORT } from "./run.ts";
import { soak } from "./soak.ts";

test("two minutes of handoffs, messages, kills and faults lose nothing, overspend nothing and leave nothing behind", async () => {
  const result = await soak({
    seed: Number(process.env.SEED ?? 7),
    ...SHORT,
  });
  expect(result.problems).toEqual([]);
  expect(Object.keys(result.faults).sort()).toEqual(FAULTS.toSorted());
  expect(Math.min(result.daemonKills, result.sessionKills, result.apiFaults)).toBeGreaterThan(0);
  expect(result.budgetsSpent).toBeGreaterThanOrEqual(3);
}, 600_000);
