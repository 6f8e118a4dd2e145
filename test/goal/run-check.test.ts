import fc from "fast-check";
import { expect, test } from "vitest";
import { lastNumberIn, outcomeOf } from "../../harness/goal/run-check.ts";
import { runAlone } from "../../harness/lib/command.ts";
import { withVariable } from "../../harness/lib/processes.ts";

const run = async (kind: string, command: string, timeoutMs = 20_000) => {
  const place = { cwd: "/", env: {}, timeoutMs, cancel: new AbortController().signal };
  const result = await runAlone(["/bin/sh", "-c", command], place, `test-${process.pid}`);
  return outcomeOf({ kind, command, direction: "down", target: 0 } as any, result, timeoutMs);
};

test.each([
  ["check", "true", "pass", null],
  ["check", "exit 3", "fail", null],
  ["check", "no-such-program", "unknown", null],
  ["check", "kill -9 $$", "unknown", null],
  ["measure", "echo 'left: 12'; echo 'took 0 s' >&2", "fail", 12],
  ["measure", "echo a | grep -c b", "pass", 0],
  ["measure", "echo done", "unknown", null],
  ["measure", "echo 'crashed at line 0'; exit 1", "unknown", null],
  ["measure", "no-such-program | wc -l", "unknown", null],
])("the %s `%s` is a %s", async (kind, command, state, value) => {
  expect(await run(kind, command)).toMatchObject({ state, value });
});

test("a check that hangs is unknown, and leaves no process", async () => {
  expect(await run("check", "(trap '' TERM HUP; sleep 600 &) ; sleep 600", 200)).toMatchObject({ state: "unknown" });
  expect(await withVariable(`RELAYGENT_MARK=test-${process.pid}`)).toEqual([]);
});

test("a hidden check tells only its lines for the agent", async () => {
  const outcome = await run(
    "hidden",
    "echo 'case 7 wants 42'; echo 'agent: Try empty input.'; echo 'agent: no' >&2; exit 1",
  );
  expect(outcome).toMatchObject({ state: "fail", told: "Try empty input." });
});

test("the last number is found in any usual spelling, whatever stands around it", () => {
  fc.assert(
    fc.property(
      fc.integer({ min: -1e9, max: 1e9 }),
      fc.constantFrom(1, 100),
      fc.boolean(),
      fc.constantFrom("", "%", " ops/s.\n", "\x1b[0m"),
      (whole, scale, grouped, unit) => {
        const number = whole / scale;
        expect(lastNumberIn(`run 3 of 4\nscore: ${grouped ? number.toLocaleString("en-US") : number}${unit}`)).toBe(
          number,
        );
      },
    ),
  );
  expect(lastNumberIn("files 1-3")).toBe(3);
});
