import { expect, onTestFinished, test } from "vitest";
import { isAlive } from "../../harness/lib/processes.ts";
import { setUp } from "../support/setup.ts";
import { delay, until } from "../support/wait.ts";

test("a command continues a frozen foreground daemon, also in the middle of a long wait", async () => {
  const rig = await setUp();
  const daemon = rig.run(["start", "--goal", "x", "--foreground"]);
  onTestFinished(() => void daemon.kill("SIGCONT"));
  await rig.reach("asleep");
  rig.play({ text: "Still here.", delayMs: 500 });
  const waiting = rig.cli("send", "--wait", "Are you there?");
  await rig.heard("Are you there?");
  daemon.kill("SIGSTOP");
  await rig.cli("send", "And now?");
  expect(await waiting).not.toBe("");
  await rig.heard("And now?");
  expect([rig.timesHeard("And now?"), rig.daemon().pid]).toEqual([1, daemon.pid]);
});

test("a start just behind a stop ends with a running relay, whoever ordered the stop", async () => {
  const rig = await setUp();
  await rig.asleep();
  for (const stop of [() => rig.cli("stop"), () => rig.api("stop")]) {
    const { pid } = rig.daemon();
    await Promise.all([stop(), delay(50).then(() => rig.cli("start"))]);
    await until(() => !isAlive(pid));
    expect((await rig.run(["status"])).exitCode).toBe(0);
  }
  await rig.cli("send", "--wait", "Are you there?");
});
