import { closeSync, existsSync, futimesSync, openSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { letterWanted, tool, writeLetter } from "../../harness/demo/worker.ts";
import { isAlive } from "../../harness/lib/processes.ts";
import { bash, call } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { delay, until } from "../support/wait.ts";

const letterOf = (rig, generation = 1) => join(rig.kb, `letters/main/${generation}.md`);

test("the successor's first request holds the intent, a long letter, the notes, the messages and the facts", async () => {
  const rig = await setUp({
    config: { agent: { model: "claude-sonnet-4-5", allow: ["Bash", "Write"] } },
    env: { CLAUDE_CODE_ENABLE_TASKS: "false" },
  });
  rig.git(rig.project, "init", "-b", "feature-x");
  rig.git(rig.project, "commit", "--allow-empty", "-m", "Lay the keel");
  const todos = [
    { content: "Caulk the hull", status: "pending", activeForm: "Caulking" },
    { content: "Buy timber", status: "completed", activeForm: "Buying" },
  ];
  rig.play(
    bash("echo x > mast.txt"),
    call("TodoWrite", { todos }),
    bash(`echo The dry dock is booked. >> ${rig.kb}/working-state.md`),
  );
  await rig.asleep("Build the boat.");

  const state = `${"A long line of state, said again.\n".repeat(400)}`;
  rig.play(
    async (request) => {
      await rig.cli("send", "Paint it blue.");
      return { tools: [writeLetter(letterWanted(request), "LAST-LINE-MARKER", state)] };
    },
    { text: "Written." },
  );
  const note = 'Keep {{this}} $(as) "it" is.\nSecond line.';
  const { news, model, step } = await rig.handOff("--model", "claude-opus-4-6", "--note", note);

  expect({ model, step }).toEqual({ model: "claude-opus-4-6", step: 0 });
  for (const text of [
    "Build the boat.",
    "LAST-LINE-MARKER",
    "The dry dock is booked.",
    "Paint it blue.",
    "feature-x",
    "mast.txt",
    "Lay the keel",
    "Caulk the hull",
    note,
  ]) {
    expect(news).toContain(text);
  }
  expect(news).not.toContain("Buy timber");
  expect(news).not.toContain("Write your letter to");
  expect(news.match(/A long line of state/g)).toHaveLength(400);
  expect((await rig.heard("Write your letter to")).news).toContain(note);
  expect(rig.timesHeard("Paint it blue.")).toBe(1);
  expect(await rig.cli("orient")).toMatch(/LAST-LINE-MARKER[\s\S]*The letter of generation 1 +\d+ +whole/);
});

test("a bad letter is refused twice with what to fix, and then the harness writes one", async () => {
  const rig = await setUp();
  rig.play(bash("echo important-step"));
  await rig.asleep();
  rig.play(
    call("Write", { file_path: letterOf(rig), content: "## Goal\nSomething half written\n" }),
    { text: "Done." },
    { text: "Done." },
    { text: "Done." },
  );
  const { news } = await rig.handOff();
  expect(rig.timesHeard('each with text under it: "## State", "## Next action"')).toBe(2);
  for (const text of ["Written by the harness", "echo important-step", "Something half written"]) {
    expect(news).toContain(text);
  }
  expect((await rig.json("history"))[0].author).toBe("harness");
});

test("an agent that runs past letter_timeout is succeeded from the record", async () => {
  const rig = await setUp({ config: { relay: { letter_timeout: "2s", drain_timeout: "1s" } } });
  const { pid } = await rig.asleep();
  rig.play(bash("touch started; sleep 600 | cat"));
  expect((await rig.handOff()).news).toMatch(/wrote none in time[\s\S]*sleep 600/);
  expect(isAlive(pid)).toBe(false);
});

test("an agent that ignores the request is stopped before compaction, and the last real letter is carried on", async () => {
  const rig = await setUp({ env: { CLAUDE_CODE_DISABLE_1M_CONTEXT: "1" } });
  await rig.asleep();
  rig.play({ tools: [writeLetter(letterOf(rig), "Polish the brass.")] }, { text: "Done." });
  await rig.handOff();
  rig.play(...[100, 145, 155, 170].map((size) => ({ ...bash(`sleep 0.3; echo ${size}`), tokens: size * 1000 })));
  await rig.cli("send", "Go.");
  const { news } = await rig.firstRequestOf(3);
  expect(news).toMatch(/Written by the harness[\s\S]*From the letter of generation 1:\n> Polish the brass/);
  expect(rig.model.compactions).toBe(0);
});

test("a session that exits after the request is not resumed, and the warning stays with it", async () => {
  const rig = await setUp();
  rig.play(bash("true"), { ...bash("sleep 0.3"), tokens: 180_000 }, async () => {
    process.kill((await rig.agent()).pid, "SIGTERM");
    return { delayMs: 5000 };
  });
  await rig.start();
  const { news, session } = await rig.firstRequestOf(2);
  expect(session).not.toBe(rig.model.requests[0].session);
  expect(news).toContain("the session ended before it wrote one");
  expect(news).not.toContain("Write your letter to");
  await rig.reach("asleep", 2);
});

test("sessions that start above the threshold must grow before they hand off, and the owner is told once", async () => {
  const script = (request) =>
    request.step < 6 && !letterWanted(request)
      ? { ...bash(`sleep 0.2; echo ${request.step}`), tokens: 35_000 + request.step * 100 }
      : undefined;
  const rig = await setUp({ script, config: { relay: { handoff: "30k", converge: "off" } } });
  expect(await rig.asleep()).toMatchObject({ generation: 1 });
  await rig.handOff();
  expect((await rig.json("alerts")).map(({ text }) => text)).toEqual([expect.stringContaining("start at 35k tokens")]);
});

test("the handoff tool says how to write the letter, and hands over once it is written", async () => {
  const rig = await setUp();
  rig.play(
    call("handoff"),
    (request) => ({ tools: [writeLetter(letterWanted(request), "Set sail.")] }),
    call("handoff"),
  );
  await rig.start();
  expect((await rig.firstRequestOf(2)).news).toContain("Set sail.");
  expect(rig.model.requests.filter(({ session }) => session === rig.model.requests[0].session)).toHaveLength(3);
  expect((await rig.json("history"))[0]).toMatchObject({ reason: "agent", author: "agent" });
});

test("background work gets a bounded time: what finishes is passed on, and what is cut is named", async () => {
  const rig = await setUp({ config: { relay: { drain_timeout: "4s" } } });
  const background = { run_in_background: true };
  rig.play(
    bash("sleep 987", background),
    bash(`until [ -e '${letterOf(rig)}' ]; do sleep 0.1; done; sleep 1.5; touch quick-done`, background),
  );
  await rig.start();
  await until(async () => (await rig.agent()).reason === "waiting for Bash sleep 987");
  const { news } = await rig.handOff();
  expect(news).toMatch(/cut off[^\n]*\n- Bash sleep 987\n(?!- Bash)/);
  expect(news).toMatch(/a background task has ended[\s\S]*completed/);
  expect(news).toContain("quick-done");
  await until(async () => (await rig.processes()).length === 3, "the sleep to be ended");
});

test("the owner's templates are reread at each use, with their placeholders", async () => {
  const rig = await setUp();
  rig.git(rig.project, "init", "-b", "trunk");
  const { sessionId } = await rig.asleep();
  const action = (name, text) => rig.write(join(rig.home, `actions/handoff/${name}.md`), text);
  action(
    "departing",
    "\ufeffBye {{session}} on {{branch}} by {{requester}} {{unknown}}: {{note}}\r\nWrite your letter to {{artifact}}\r\n",
  );
  action("arriving", "Hello from {{from_session}} in {{cwd}}.");
  action("notice", "Stand by, {{label}}.");
  action("converge", "At {{pct}} of {{full}}. {{then}}");
  expect(await rig.cli("handoff", "--note", "ahoy")).toContain("Stand by, main.");
  await rig.heard(`Bye main on trunk by owner {{unknown}}: ahoy\nWrite your letter to ${letterOf(rig)}`);
  const { news } = await rig.firstRequestOf(2);
  expect(news).toContain(`Hello from ${sessionId} in ${rig.project}.`);
  expect(news).not.toContain("First confirm what the letter claims");
  await rig.reach("asleep", 2);
  rig.play({ ...bash("sleep 0.4"), tokens: 150_000 }, bash("sleep 0.4"));
  await rig.cli("send", "Go.");
  await rig.heard("At 75 of 85. You will be asked for your letter at 85%.");
  await rig.reach("asleep", 2);
  action("arriving", "  \n");
  expect((await rig.handOff()).news).toContain("First confirm what the letter claims");
});

test("the owner's hooks run with the event; pre-handoff may refuse, and a broken one is skipped", async () => {
  const rig = await setUp();
  rig.hook("pre-handoff", 'test -e tidy || { echo "tidy up first, $RELAYGENT_AGENT: $1"; exit 1; }');
  for (const name of ["post-handoff", "on-kill", "post-tool-use"]) {
    rig.hook(name, `{ cat; echo " $RELAYGENT_KILL_REASON"; } >> "$RELAYGENT_HOME/${name}.seen"`);
  }
  await rig.asleep();
  rig.play({ tools: [writeLetter(letterOf(rig), "Go on.")] }, { text: "Done." }, bash("touch tidy"), { text: "Done." });
  await rig.handOff();
  expect(rig.timesHeard(`handoff refused by hooks/pre-handoff: tidy up first, main: ${letterOf(rig)}`)).toBe(1);
  const seen = (name) =>
    until(() => existsSync(join(rig.home, `${name}.seen`)) && rig.read(join(rig.home, `${name}.seen`)).trim());
  expect(JSON.parse(await seen("post-handoff"))).toMatchObject({
    event: "post-handoff",
    generation: 1,
    letter: letterOf(rig),
  });
  await until(async () => (await seen("on-kill")).endsWith("} handed off"));
  expect(await seen("post-tool-use")).toContain("touch tidy");

  rig.hook("pre-handoff", "no-such-program");
  await rig.handOff();
  expect(await rig.cli("logs")).toContain("hook pre-handoff: fail-open, exit 127");
});

test("a pre-handoff hook that keeps refusing stops a handoff by hand, but not one that the context needs", async () => {
  const rig = await setUp({
    script: ({ news }) => (news.includes("handoff refused") ? { text: "I cannot." } : undefined),
  });
  rig.hook("pre-handoff", "echo never; exit 1");
  await rig.asleep();
  await rig.cli("handoff");
  await rig.alert(/called off.*never/);
  await rig.reach("asleep", 1);
  rig.play({ ...bash("sleep 0.4"), tokens: 175_000 });
  await rig.cli("send", "Go.");
  await rig.reach("asleep", 2);
  expect((await rig.json("history"))[0]).toMatchObject({ reason: "context", author: "agent" });
});

test("a successor that cannot start shows while the predecessor lives, and the handoff ends when it can", async () => {
  const rig = await setUp();
  const { pid } = await rig.asleep();
  const state = join(rig.claudeConfig, ".claude.json");
  // The successor gets settings of its own, since the running session may still save over its file.
  const untrusting = join(rig.root, "untrusting");
  rig.write(join(untrusting, ".claude.json"), JSON.stringify({ ...JSON.parse(rig.read(state)), projects: {} }));
  await rig.cli("config", "set", "spawn.env.CLAUDE_CONFIG_DIR", untrusting);
  await until(() => rig.read(join(rig.home, "logs/daemon.log")).includes("settings reloaded"));
  await rig.cli("handoff");
  expect((await rig.reach("blocked", 1)).reason).toContain("Trust this folder?");
  expect(isAlive(pid)).toBe(true);
  await until(() => rig.screen().includes("Trust this folder?"));
  await delay(500);
  rig.keys("Down");
  await until(() => /❯.*Yes/.test(rig.screen()));
  rig.keys("Enter");
  await rig.reach("asleep", 2);
  expect(isAlive(pid)).toBe(false);
});

test("a subagent is told nothing, and its usage does not move the meter", async () => {
  const script = ({ subagent, step }) =>
    subagent ? (step < 2 ? { ...bash(`sleep 0.6; echo ${step}`), tokens: 12_000 } : { tokens: 12_000 }) : undefined;
  const rig = await setUp({ script });
  const waitForSubagent = async () => {
    await rig.cli("send", "For the main thread.");
    await until(() => rig.model.requests.filter(({ subagent }) => subagent).length === 3);
    return { ...bash("sleep 0.4"), tokens: 150_000 };
  };
  rig.play({ tools: [tool("Agent", { prompt: "Look.", description: "look" })], tokens: 100_000 }, waitForSubagent);
  expect((await rig.asleep()).context.tokens).toBe(150_000);
  expect((await rig.heard("For the main thread.")).subagent).toBe(false);
  expect(rig.model.requests.filter(({ subagent, news }) => subagent && news.includes("[relaygent]"))).toEqual([]);
  await until(
    async () => (await rig.api("usage")).total.messages === rig.model.requests.length,
    "each request to be counted once",
  );
});

test("a 1M session with a raised limit does not hand off at 180k, and routine steps are silent", async () => {
  const rig = await setUp({ config: { agent: { model: "opus[1m]" }, relay: { limit: "400k" } } });
  rig.play(
    ...[1, 2, 3, 4, 5, 6].map((step) => ({ ...bash(`sleep 0.2; echo ${step}`), tokens: step > 1 ? 180_000 : 120_000 })),
  );
  expect(await rig.asleep()).toMatchObject({
    generation: 1,
    context: { tokens: 180_000, limit: 400_000, percent: 45 },
  });
  expect(rig.model.requests.slice(3).filter(({ news }) => news.includes("[relaygent]"))).toEqual([]);
});

test("notes are committed without a git identity, and a git failure is shown and blocks no handoff", async () => {
  const rig = await setUp();
  await rig.asleep();
  rig.write(join(rig.kb, "topics/rigging.md"), "By hand.");
  await until(
    () =>
      existsSync(join(rig.kb, ".git")) &&
      rig.git(rig.kb, "ls-files").includes("topics/rigging.md") &&
      !rig.git(rig.kb, "--no-optional-locks", "status", "--porcelain"),
  );
  const lock = openSync(join(rig.kb, ".git/index.lock"), "w");
  futimesSync(lock, 1, 1);
  await rig.handOff();
  await rig.alert(/could not be committed.*index\.lock/);
  closeSync(lock);
  await rig.handOff();
  await until(async () => !(await rig.alerts()).length);
  expect(rig.git(rig.kb, "ls-tree", "-r", "--name-only", "HEAD", "letters")).toBe(
    "letters/main/1.md\nletters/main/2.md",
  );
});
