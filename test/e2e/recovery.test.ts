import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { letterWanted, writeLetter } from "../../harness/demo/worker.ts";
import { isAlive } from "../../harness/lib/processes.ts";
import { bash, call } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { delay, until } from "../support/wait.ts";

const killDaemon = (rig) => process.kill(rig.daemon().pid, "SIGKILL");

describe("a killed daemon", () => {
  test("comes back as one process at the same address, and adopts its session", async () => {
    const rig = await setUp();
    const { pid } = await rig.asleep();
    const { url } = rig.daemon();
    for (let round = 0; round < 6; round++) {
      killDaemon(rig);
      expect(await rig.cli("send", "--wait", `Round ${round}.`)).toMatch(/^Answer/);
      expect(rig.timesHeard(`Round ${round}.`)).toBe(1);
    }
    expect([rig.daemon().url, (await rig.agent()).pid]).toEqual([url, pid]);
    await until(async () => (await rig.processes()).length === 3);
  });

  test("ends a handoff whose letter was written and whose turn ended while it was down", async () => {
    const rig = await setUp();
    await rig.asleep();
    rig.play(
      (request) => ({ tools: [writeLetter(letterWanted(request), "Hoist the sail.")] }),
      () => (killDaemon(rig), { text: "Written." }),
    );
    expect((await rig.handOff()).news).toContain("Hoist the sail.");
    expect((await rig.json("history"))[0].author).toBe("agent");
    await until(() => rig.panes().length === 2);
  });

  test("answers a message and continues a turn that ended while it was down", async () => {
    const rig = await setUp();
    await rig.asleep();
    rig.play(() => (killDaemon(rig), { text: "Said to nobody." }));
    expect(await rig.cli("send", "--wait", "Are you there?")).toBe("Said to nobody.");
    await until(() => rig.model.requests.length > 3, "the open work to be continued");
    expect(rig.timesHeard("Are you there?")).toBe(1);
  });

  test("whose port was taken resumes its session on a new one", async () => {
    const rig = await setUp();
    const { pid, sessionId } = await rig.asleep();
    const before = rig.daemon();
    rig.tmux("set", "-g", "@respawn", "0");
    killDaemon(rig);
    const squatter = createServer((socket) => socket.destroy());
    onTestFinished(() => void squatter.close());
    const port = Number(new URL(before.url).port);
    await until(() => once(squatter.listen(port, "127.0.0.1"), "listening").catch(() => false));
    await rig.cli("start");
    await rig.cli("send", "--wait", "Still there?");
    expect(rig.daemon().url).not.toBe(before.url);
    expect([isAlive(pid), (await rig.agent()).sessionId]).toEqual([false, sessionId]);
  });
});

describe("a killed session", () => {
  test("is resumed each time, asleep without a request, and leaves no pane or stray behind", async () => {
    const rig = await setUp();
    const bystander = spawn("sleep", ["600"], { env: { PATH: process.env.PATH } });
    onTestFinished(() => void bystander.kill());
    const { sessionId } = await rig.asleep();
    for (let round = 0; round < 5; round++) {
      rig.play(bash(`setsid nohup sh -c "trap '' HUP TERM; sleep 600" >/dev/null 2>&1 &`));
      await rig.cli("send", "--wait", "Leave a stray.");
      await until(async () => (await rig.api("usage")).total.messages === rig.model.requests.length);
      const made = rig.model.requests.length;
      const { pid } = await rig.reach("asleep");
      process.kill(pid, "SIGKILL");
      await until(
        async () => ![pid, null].includes((await rig.agent()).pid) && (await rig.processes()).length === 3,
        "a new session and no stray",
      );
      expect(rig.model.requests).toHaveLength(made);
    }
    await until(() => rig.panes().length === 2);
    expect([(await rig.agent()).sessionId, isAlive(bystander.pid)]).toEqual([sessionId, true]);
  });

  test("goes on with its work, and is told what was cut", async () => {
    const rig = await setUp();
    rig.play(bash("sleep 601", { run_in_background: true }), bash("sleep 0.5; touch begun; sleep 602 | cat"));
    await rig.start();
    await until(() => existsSync(join(rig.project, "begun")));
    const { pid, sessionId } = await rig.agent();
    process.kill(pid, "SIGKILL");
    expect(await rig.heard(/was restarted[\s\S]*- Bash sleep 601/)).toMatchObject({ session: sessionId });
    await until(async () => (await rig.processes()).length === 3);
  });

  test("whose conversation is gone is succeeded from the record", async () => {
    const rig = await setUp();
    rig.play(bash("echo remember-me"));
    await rig.asleep();
    await rig.cli("stop");
    rmSync(join(rig.claudeConfig, "projects"), { recursive: true });
    await rig.cli("send", "Go on.");
    await rig.cli("start");
    expect((await rig.firstRequestOf(2)).news).toMatch(/remember-me[\s\S]*Go on\./);
  });
});

test("a killed tmux server is reported, and the next start goes on", async () => {
  const rig = await setUp();
  rig.hook("on-alert", 'echo "$RELAYGENT_TEXT" > alerted');
  const { sessionId } = await rig.asleep();
  await rig.cli("job", "sleep 600");
  process.kill(Number(rig.tmux("display-message", "-p", "#{pid}")), "SIGKILL");
  await until(
    () =>
      existsSync(join(rig.project, "alerted")) && rig.read(join(rig.project, "alerted")).includes("relaygent start"),
  );
  expect((await rig.run(["status"])).exitCode).toBe(3);
  await rig.cli("start");
  expect((await rig.heard("Job 1 ended with killed")).session).toBe(sessionId);
});

test("a damaged database is reported, is left as it is, and stores no message", async () => {
  const rig = await setUp();
  await rig.asleep();
  await rig.cli("stop");
  for (const name of readdirSync(rig.home)) if (name.startsWith("state.db")) rmSync(join(rig.home, name));
  const damage = "not a database at all ".repeat(500);
  rig.write(join(rig.home, "state.db"), damage);
  for (const command of [["send", "Hello."], ["start"], ["status"], ["doctor"]]) {
    const { exitCode, stdout, stderr } = await rig.run(command);
    expect(exitCode).not.toBe(0);
    expect(stdout + stderr).toMatch(/state\.db is damaged.*relaygent restore/);
  }
  expect(rig.read(join(rig.home, "state.db"))).toBe(damage);
  await until(async () => (await rig.processes()).length === 0);
});

test("a silent session is examined and restarted, and a long build is no stall", async () => {
  const rig = await setUp({ config: { relay: { stall_after: "2s" } } });
  rig.play(bash("sleep 8 | cat"));
  await rig.start();
  await until(async () => (await rig.agent()).lastAction);
  await rig.cli("restart");
  await rig.reach("asleep");
  expect(await rig.json("alerts")).toEqual([]);
  rig.play({ delayMs: 600_000 });
  await rig.cli("send", "Think.");
  await rig.alert(/gone silent/);
  await rig.heard("was restarted");
  await rig.reach("asleep");
  expect(await rig.alerts()).toEqual([]);
});

test("a session that writes no transcript is reported", async () => {
  const rig = await setUp();
  await rig.asleep();
  await rig.cli("config", "set", "spawn.env.CLAUDE_CODE_SKIP_PROMPT_HISTORY", "1");
  await rig.cli("restart");
  await rig.handOff();
  await rig.alert(/writes no transcript/);
});

test("a job outlives a handoff and the daemon, and its exit wakes the agent with the end of its log", async () => {
  const rig = await setUp({ env: { TELEGRAM_BOT_TOKEN: "bot-secret" } });
  rig.play(
    call("job", {
      command: 'seq 100000; until [ -e go ]; do sleep 0.1; done; echo "tail [$TELEGRAM_BOT_TOKEN]" >&2; exit 3',
    }),
  );
  await rig.asleep();
  await rig.cli("job", "--", "sh", "-c", "sleep 600 & wait");
  expect((await rig.handOff()).news).toContain("Job 1 is running: seq");
  killDaemon(rig);
  rig.write(join(rig.project, "go"), "");
  const { news } = await rig.heard("Job 1 ended");
  expect(news).toMatch(/exit status 3[\s\S]*\n100000\ntail \[\]/);
  expect(news.length).toBeLessThan(6000);
  await rig.cli("jobs", "cancel", "2");
  expect((await rig.json("jobs")).map(({ outcome }) => outcome).sort()).toEqual([
    "a cancellation by the owner",
    "exit status 3",
  ]);
  await until(async () => rig.panes().length === 2 && (await rig.processes()).length === 3);
  await delay(500);
  expect(rig.timesHeard("Job 1 ended")).toBe(1);
});
