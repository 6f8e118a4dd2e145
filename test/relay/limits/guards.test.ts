import fc from "fast-check";
import { expect, test } from "vitest";
import { callOf } from "../../../harness/engines/calls.ts";
import { Guards } from "../../../harness/relay/limits/guards.ts";

/** The step at which the agent is paused, if it is within `steps`, and why. */
async function pausedAt(
  step: (index: number) => [string, string?],
  { steps = 150, files = (() => "same") as (index: number) => string } = {},
) {
  let index = 0;
  let reason: string;
  const host: any = {
    services: { config: { guards: { repeats: 20 } } },
    dispatch: ({ pause }) => (reason = pause.reason),
  };
  const guards = new Guards(host, async () => files(index));
  for (; index < steps; index++) {
    const [command, result = ""] = step(index);
    await guards.afterStep([{ ...callOf("Bash", { command, description: String(index) }), result }]);
    if (reason) return { step: index + 1, reason };
  }
}

test("a cycle of any period up to 12 is caught after 20 steps and three rounds, whatever came before", async () => {
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 1, max: 12 }), fc.nat(30), async (period, lead) => {
      const paused = await pausedAt((index) => [index < lead ? `other ${index}` : `cat ${(index - lead) % period}`]);
      expect(paused.step).toBe(lead + Math.max(20, period > 1 ? 3 * period : 0));
    }),
  );
});

test("the reason names the calls, also of a cycle that holds a call twice", async () => {
  expect(await pausedAt((index) => [["ls", "ls", "pwd"][index % 3]])).toEqual({
    step: 20,
    reason: "3 calls gave the same results 6 times in a row (Bash pwd; Bash ls; Bash ls)",
  });
});

test.each<[string, (index: number) => [string, string?]]>([
  ["a poll whose answer changes", (index) => ["curl status", `${index}%`]],
  ["a poll that waits", () => ["sleep 30; gh run view", "pending"]],
  ["a wait and a poll in turns", (index) => [index % 2 ? "sleep 5" : "gh run view", "pending"]],
  ["other edits with the same failing test", (index) => (index % 2 ? ["npm test", "1 failed"] : [`edit ${index}`])],
])("%s is no loop", async (_, step) => {
  expect(await pausedAt(step)).toBeUndefined();
});

test("the same calls are no loop while they change files, unless each round undoes itself", async () => {
  const step = (index: number): [string] => [index % 2 ? "npm test" : "./fix-next"];
  expect(await pausedAt(step, { files: String })).toBeUndefined();
  expect((await pausedAt(step, { files: (index) => String(index % 2) })).step).toBe(20);
});

test("polling is not allowed for ever", async () => {
  expect((await pausedAt(() => ["sleep 30; gh run view"], { steps: 1000 })).step).toBe(200);
});
