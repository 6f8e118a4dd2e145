import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { relaygentIn, terminal } from "../support/terminal.ts";
import { delay, until } from "../support/wait.ts";

test("attach works inside another tmux, says how to detach, and stays through a handoff", async () => {
  const rig = await setUp();
  await rig.asleep();
  const person = terminal(rig, [
    "tmux",
    "-S",
    join(rig.root, "outer"),
    "-f",
    "/dev/null",
    "new-session",
    process.execPath,
    rig.bin,
    "attach",
  ]);
  await person.shows("Ctrl-b Ctrl-b d");
  await person.shows("main-1");
  await rig.handOff();
  await until(() => rig.panes().length === 2 && rig.screen().includes("main-2"));
  person.press("typed after the handoff");
  await until(() => rig.screen().includes("typed after the handoff"));
  person.press("\r");
  expect((await rig.heard("typed after the handoff")).session).toBe((await rig.agent()).sessionId);
  person.press("\x02\x02d");
  expect(await person.exit()).toBe(0);
  await rig.reach("asleep", 2);
});

test("attach in the middle of a handoff starts no session of its own, and stays through a kill", async () => {
  const rig = await setUp();
  await rig.asleep();
  expect((await rig.run(["attach"])).stderr).toContain("relaygent peek");
  await rig.api("handoff");
  const person = relaygentIn(rig, "attach");
  const { pid } = await rig.reach("asleep", 2);
  await until(() => rig.tmux("list-clients"));
  process.kill(pid, "SIGKILL");
  await until(async () => ![pid, null].includes((await rig.agent()).pid) && rig.panes().length === 2);
  expect(person.running()).toBe(true);
  expect(new Set(rig.model.requests.map(({ session }) => session)).size).toBe(2);
});

test.each([
  ["a draft", ["half a sentence"], /❯.half a sentence\s*\n/],
  ["shell mode", ["!", "echo "], /!.echo\s*\n/],
  ["history search", ["C-r"], /search/i],
  ["the transcript view", ["C-o"], /transcript/i],
])("a message reaches the agent and leaves %s alone", async (_, keys, screen) => {
  const rig = await setUp();
  await rig.asleep();
  for (const key of keys) {
    rig.keys(key);
    await delay(300);
  }
  await until(() => screen.test(rig.screen()));
  await rig.cli("send", "--wait", "From outside.");
  expect(rig.screen()).toMatch(screen);
  expect([rig.timesHeard("half a sentence"), rig.timesHeard("From outside.")]).toEqual([0, 1]);
});

test("a menu that swallows the wake-up is reported with its text, and closed if nobody is there", async () => {
  const rig = await setUp();
  await rig.asleep();
  await rig.type("/model");
  await until(() => /Select model/.test(rig.screen()));
  await rig.cli("send", "2");
  await rig.alert(/takes no prompt[\s\S]*Select model/);
  expect((await rig.agent()).unread).toBe(1);
  await rig.heard(/from the owner.*\]\n2\n/);
  await rig.reach("asleep");
  expect(existsSync(join(rig.claudeConfig, "settings.json"))).toBe(false);
});

test("Esc stops the agent until the person goes on, and the owner is told if they never do", async () => {
  const rig = await setUp({ config: { relay: { stall_after: "3s" } } });
  rig.play(bash("touch begun; sleep 600 | cat"));
  await rig.start();
  await until(() => existsSync(join(rig.project, "begun")));
  rig.keys("Escape");
  expect((await rig.reach("asleep")).reason).toBe("interrupted at the terminal");
  await rig.alert(/still waits/);
  expect(rig.model.requests).toHaveLength(1);
  await rig.type("Do it differently.");
  await rig.heard("Do it differently.");
  await until(async () => (await rig.agent()).reason === "nothing to do");
  expect(await rig.alerts()).toEqual([]);
});

test("after /compact and /clear the meter starts again, nothing hands off, and the intent is given again", async () => {
  const rig = await setUp();
  rig.play(bash("true"), { ...bash("sleep 0.3"), tokens: 160_000 });
  const { sessionId } = await rig.asleep("Build the boat.");
  await rig.type("/compact");
  await until(async () => rig.model.compactions === 1 && (await rig.agent()).context.tokens < 50_000);
  let from = rig.model.requests.length;
  rig.play({ ...bash("true"), tokens: 30_000 });
  await rig.cli("send", "--wait", "After compacting.");
  await rig.heard("Build the boat.", from);

  await rig.type("/clear");
  await until(async () => (await rig.agent()).sessionId !== sessionId);
  expect(await rig.agent()).toMatchObject({ generation: 1, state: "asleep", context: { tokens: null } });
  from = rig.model.requests.length;
  rig.play(bash("true"), { ...bash("sleep 0.3"), tokens: 175_000 });
  await rig.cli("send", "After clearing.");
  expect((await rig.heard("After clearing.", from)).news).toContain("Build the boat.");
  await rig.reach("asleep", 2);
});

test("/exit is respected, and a message or attach brings the conversation back", async () => {
  const rig = await setUp();
  const { sessionId } = await rig.asleep();
  await rig.type("/exit");
  await until(async () => (await rig.processes()).length === 2 && rig.panes().length === 1);
  expect(await rig.agent()).toMatchObject({ state: "asleep", reason: "exited at the terminal", pid: null });
  await relaygentIn(rig, "attach").shows("inside another tmux");
  await until(() => rig.screen().includes("Answer 2."));
  await rig.cli("send", "Back to work.");
  expect((await rig.heard("Back to work.")).session).toBe(sessionId);
});
