import { expect, test } from "vitest";
import { keepDaemonDown } from "../support/outage.ts";
import { bash, call } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { delay, until } from "../support/wait.ts";

/** Many times what a step of the scripted model takes. */
const QUIET_MS = 1000;

test.each([
  ["Claude Code", {}],
  ["Claude Code with script hooks", { relay: { hook: "script" } }],
  ["pi", { agent: { engine: "pi" } }],
])("%s makes no request while the daemon is down, and then finishes its turn", async (_, config) => {
  const rig = await setUp({ config });
  await rig.start();
  await rig.reach("asleep", 1, 90_000);
  let comeBack;
  rig.play(
    () => ((comeBack = keepDaemonDown(rig)), { ...bash("echo first"), text: "Let me look." }),
    call("sleep", { reason: "done" }),
    { text: "Forty-two." },
  );
  await rig.api("send", { text: "How many?" });
  await until(() => comeBack);
  const made = rig.model.requests.length;
  await delay(QUIET_MS);
  expect(rig.model.requests).toHaveLength(made);
  comeBack();
  await rig.heard("first", made);
  await rig.reach("asleep");
  expect((await rig.api("inbox"))[0].answer).toBe("Forty-two.");
  expect(rig.timesHeard("How many?")).toBe(1);
});

test("a subagent stops while the daemon is down, and its agent hears of that only afterwards", async () => {
  let comeBack;
  const rig = await setUp({
    async script({ subagent, step }) {
      if (!subagent) return undefined;
      if (step === 0) await until(async () => (await rig.agent()).reason?.startsWith("waiting for"));
      comeBack ??= keepDaemonDown(rig);
      return step < 9 ? bash(`echo ${step}`) : undefined;
    },
  });
  await rig.asleep();
  rig.play(call("Agent", { prompt: "Look.", description: "look" }));
  await rig.cli("send", "Have a subagent look.");
  await until(() => comeBack);
  const made = rig.model.requests.length;
  await delay(QUIET_MS);
  expect(rig.model.requests).toHaveLength(made);
  comeBack();
  await rig.heard("<task-notification>", made);
  await rig.heard(/Your subagent \w+ was stopped before it had finished/, made);
});
