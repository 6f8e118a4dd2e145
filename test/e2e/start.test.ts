import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findProgram } from "../../harness/lib/environment.ts";
import { isAlive } from "../../harness/lib/processes.ts";
import { bash, CLAUDE } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { relaygentIn } from "../support/terminal.ts";
import { delay, until } from "../support/wait.ts";

test("start makes a private home, and status has the fixed fields and exit codes", async () => {
  const rig = await setUp();
  expect((await rig.run(["status"])).exitCode).toBe(3);
  rig.write(join(rig.kb, "tasks.md"), "Mine.");
  const goal = `A long goal. ${"word ".repeat(4000)}END`;
  await rig.asleep(goal);
  expect(rig.model.requests[0].news).toContain("word END");
  const mode = (path) => (statSync(join(rig.home, path)).mode & 0o777).toString(8);
  expect([".", "token", "config.yaml"].map(mode)).toEqual(["700", "600", "600"]);
  expect(readdirSync(rig.kb).filter((name) => name.endsWith(".md"))).toHaveLength(6);
  expect(rig.read(join(rig.kb, "tasks.md"))).toBe("Mine.");
  await until(async () => (await rig.agent()).lastAction);
  expect(await rig.json("status")).toMatchObject({
    daemon: { pid: expect.any(Number), url: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/) },
    agents: [
      {
        name: "main",
        state: "asleep",
        reason: "nothing to do",
        generation: 1,
        sessionId: rig.model.requests[0].session,
        pid: expect.any(Number),
        tmux: { socket: expect.any(String), pane: expect.stringMatching(/^%\d+$/) },
        context: { tokens: 20_000, limit: 200_000, percent: 10 },
        unread: 0,
      },
    ],
  });
  expect(await rig.cli("status")).toMatch(
    /main {2}asleep: nothing to do\n {2}context +█+░+\|░+ 10%.*\n.*generation +1, on claude-code\n.*not confined\n.*last action +sleep/,
  );
  expect(await rig.cli("peek")).toContain("Answer 2.");
  expect((await rig.json("doctor")).checks.filter(({ level }) => level !== "ok")).toEqual([]);
  for (const misuse of [["stauts"], ["send"], ["send", " "], ["approve", "x"], ["config", "get", "relay.nope"]]) {
    expect((await rig.run(misuse)).exitCode).toBe(2);
  }
  expect(await rig.run(["peek", "nobody"])).toMatchObject({
    exitCode: 1,
    stderr: "There is no agent named nobody. There is: main.",
  });
});

test("starts at one instant give one daemon and one session, and a later one only adds its goal", async () => {
  const rig = await setUp();
  await Promise.all([rig.start("One."), rig.start("One."), rig.start("One.")]);
  const before = await rig.reach("asleep");
  expect((await rig.run(["start", "--goal", "Another."])).stderr).toContain("already running");
  await rig.heard(/The intent now reads[\s\S]*Another\./);
  expect((await rig.run(["start", "--foreground"])).exitCode).toBe(1);
  expect(await rig.agent()).toMatchObject({ pid: before.pid });
  expect(rig.read(join(rig.kb, "intent.md"))).toMatch(
    /^# Intent\n\n<!--.*Done when.*-->\n\nOne\.\n+## The goal from .*\n\nAnother\.\n$/,
  );
  expect(rig.panes()).toEqual(["agent-main", "daemon"]);
  expect(new Set(rig.model.requests.map(({ session }) => session)).size).toBe(1);
});

test("restart keeps the session; stop and start continue its conversation, with what was sent meanwhile", async () => {
  const rig = await setUp();
  const { pid, sessionId } = await rig.asleep();
  const daemon = rig.daemon();
  await rig.cli("restart");
  expect(rig.daemon().pid).not.toBe(daemon.pid);
  expect(await rig.agent()).toMatchObject({ pid, state: "asleep" });
  rig.play(bash("touch building; sleep 600 | cat"));
  await rig.cli("send", "Build.");
  await until(() => existsSync(join(rig.project, "building")));
  await rig.cli("stop");
  await until(async () => (await rig.processes()).length === 0);
  const status = await rig.run(["status", "--json"]);
  expect([status.exitCode, JSON.parse(status.stdout).agents[0].state]).toEqual([3, "stopped"]);
  expect(await rig.cli("stop")).toContain("not running");
  expect(await rig.cli("send", "While you were out.")).toContain("stopped");
  await rig.cli("start");
  expect((await rig.heard("While you were out.")).session).toBe(sessionId);
  await rig.reach("asleep", 1);
  await rig.cli("stop");
  await rig.cli("start", "--goal", "A second goal.");
  await rig.heard(/Test the relay\.[\s\S]*A second goal\./);
});

test("the user's own set-up keeps working and is left as it was", async () => {
  const rig = await setUp({
    env: {
      CLAUDECODE: "1",
      CLAUDE_CODE_CHILD_SESSION: "1",
      SHELL: "/usr/bin/fish",
      TELEGRAM_BOT_TOKEN: "bot-secret",
      MINE: "kept",
      TMUX: "/nowhere,1,0",
    },
  });
  const server = `require("readline").createInterface({input:process.stdin}).on("line",(line)=>{const{id,method}=JSON.parse(line);if(id===undefined)return;
    const result={initialize:{protocolVersion:"2025-06-18",capabilities:{tools:{}},serverInfo:{name:"mine",version:"1"}},"tools/list":{tools:[{name:"ping",inputSchema:{type:"object"}}]}}[method];
    console.log(JSON.stringify({jsonrpc:"2.0",id,...(result?{result}:{error:{code:-32601,message:"no"}})}))})`;
  const state = join(rig.claudeConfig, ".claude.json");
  rig.write(
    state,
    JSON.stringify({
      ...JSON.parse(rig.read(state)),
      mcpServers: { mine: { command: process.execPath, args: ["-e", server] } },
    }),
  );
  const hooks = { PostToolUse: [{ hooks: [{ type: "command", command: "touch my-hook-ran" }] }] };
  const files = {
    [join(rig.claudeConfig, "settings.json")]: JSON.stringify({
      hooks,
      statusLine: { type: "command", command: "grep -q session_id && echo 'my own line'" },
      autoCompactEnabled: false,
    }),
    [join(rig.env.HOME, ".tmux.conf")]: "set -g base-index 1\nset -g pane-base-index 1\nset -g default-command false\n",
  };
  for (const [path, text] of Object.entries(files)) rig.write(path, text);
  rig.play(
    bash(
      'echo "[$MINE|$TELEGRAM_BOT_TOKEN|$TMUX|$CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION|$CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY]"',
    ),
  );
  await rig.asleep();
  await rig.heard("[kept|||false|1]");
  await rig.heard("mcp__mine__ping");
  await until(async () => (await rig.agent()).context.tokens === 20_000, "a transcript to be written");
  await until(() => rig.screen().includes("my own line"));
  expect(existsSync(join(rig.project, "my-hook-ran"))).toBe(true);
  await rig.cli("stop");
  for (const [path, text] of Object.entries(files)) expect(rig.read(path)).toBe(text);
});

test("with no terminal a dialog is reported with its text and the remedy, and nothing is typed", async () => {
  const rig = await setUp({ trusted: false });
  expect(await rig.start()).toMatch(/blocked: .*relaygent attach[\s\S]*Trust this folder\?/);
  expect(await rig.cli("doctor")).toMatch(/warn +Folder trust/);
  await rig.cli("send", "1");
  await delay(1500);
  expect(await rig.agent()).toMatchObject({ state: "blocked", unread: 1 });
  expect(rig.screen()).toContain("Trust this folder?");
  expect(rig.model.requests).toEqual([]);
});

test("at a terminal, start asks for the goal and lets the person answer the dialog", async () => {
  const rig = await setUp({ trusted: false });
  expect(await rig.run(["start"])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("--goal") });
  const person = relaygentIn(rig, "start");
  await person.shows("What should the agent work on?");
  person.press("Chart the coast.\r");
  await person.shows("Which command shows that it is done");
  person.press("\r");
  await person.shows("Trust this folder?");
  person.press("\x1b[B");
  await until(() => /❯.*Yes/.test(rig.screen()));
  person.press("\r");
  expect(await person.exit()).toBe(0);
  await rig.heard("Chart the coast.");
});

test("the bypass warning is left to the person", async () => {
  const rig = await setUp({ config: { agent: { permission_mode: "bypassPermissions" } }, env: { IS_SANDBOX: "1" } });
  expect(await rig.start()).toMatch(/blocked[\s\S]*Bypass Permissions mode/);
});

test("what is missing gives one line and leaves nothing behind", async () => {
  const rig = await setUp({ env: { RELAYGENT_HOME: undefined } });
  const busy = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void busy.close());
  await once(busy, "listening");
  const { port } = busy.address() as { port: number };
  const withoutTmux = join(rig.root, "few");
  mkdirSync(withoutTmux);
  for (const name of ["git", "curl"]) symlinkSync(findProgram(name), join(withoutTmux, name));
  const cases: [string[], object, RegExp][] = [
    [["nowhere"], {}, /^There is no folder .*nowhere\. Create it/],
    [
      [],
      { RELAYGENT_SPAWN__COMMANDS__CLAUDE_CODE: "no-claude" },
      /^Claude Code was not found .* npm install|`npm install/,
    ],
    [[], { RELAYGENT_SPAWN__COMMANDS__CLAUDE_CODE: "false" }, /does not run/],
    [[], { PATH: withoutTmux }, /^tmux is not installed\. Run `.* install tmux`\.$/],
    [[], { RELAYGENT_DAEMON__PORT: String(port) }, new RegExp(`^Port ${port} is in use`)],
    [[], { RELAYGENT_RELAY__HOOK: "pigeon" }, /^RELAYGENT_RELAY__HOOK: relay\.hook must be one of http, script/],
    [[], { CLAUDE_CODE_SIMPLE: "1" }, /turns off the hooks/],
  ];
  for (const [args, env, message] of cases) {
    const { exitCode, stderr } = await rig.run(["start", ...args, "--goal", "x"], { env });
    expect([exitCode, stderr.includes("\n")]).toEqual([1, false]);
    expect(stderr).toMatch(message);
  }
  expect(existsSync(join(rig.env.HOME, ".relaygent"))).toBe(false);
  expect(await rig.processes()).toEqual([]);
});

test("a Claude Code that exits at once is a failed start that backs off, keeps its messages and recovers", async () => {
  const rig = await setUp();
  const program = join(rig.root, "bin/claude");
  rmSync(program);
  chmodSync(
    rig.write(
      program,
      `#!/bin/sh\n[ "$1" = --version ] && exec echo 2.1.358\necho >> ${rig.root}/launches\necho "the update broke it"\n`,
    ),
    0o755,
  );
  const { exitCode, stdout } = await rig.run(["start", "--goal", "x"]);
  expect(exitCode).toBe(1);
  expect(stdout).toMatch(/keeps exiting[\s\S]*the update broke it/);
  await rig.cli("send", "touch pwned");
  await delay(3000);
  expect(rig.read(join(rig.root, "launches")).length).toBeLessThan(7);
  rmSync(program);
  symlinkSync(CLAUDE, program);
  expect((await rig.heard("touch pwned")).step).toBe(0);
  await rig.reach("asleep", 1);
  await until(() => rig.panes().length === 2);
  expect([readdirSync(rig.project), await rig.alerts()]).toEqual([[], []]);
});

test("a running daemon keeps its last good config, also across a restart, and takes a good one at once", async () => {
  const rig = await setUp();
  await rig.asleep();
  const file = join(rig.home, "config.yaml");
  await rig.cli("config", "set", "relay.limit", "100k");
  await until(async () => (await rig.agent()).context.limit === 100_000);
  const good = rig.read(file);
  expect((await rig.run(["config", "set", "relay.limit", "lots"])).exitCode).toBe(1);
  expect(rig.read(file)).toBe(good);
  rig.write(file, "relay:\n  limt: 50k\n");
  await rig.alert(/config\.yaml:2: unknown key relay\.limt\. Allowed here: limit,/);
  await rig.cli("restart");
  expect((await rig.agent()).context.limit).toBe(100_000);
  await rig.run(["config", "edit"], {
    env: { EDITOR: `cp ${rig.write(join(rig.root, "edited"), good.replace("100k", "120k"))}` },
  });
  await until(async () => (await rig.agent()).context.limit === 120_000 && !(await rig.alerts()).length);
  expect(await rig.cli("config", "get", "relay.limit")).toBe("120k");
});

test("two projects of one name get two homes, and commands find the right one", async () => {
  const rig = await setUp({
    env: { RELAYGENT_HOME: undefined, RELAYGENT_AGENT__PERMISSION_MODE: "dontAsk", RELAYGENT_DAEMON__PORT: "0" },
  });
  const other = join(rig.root, "elsewhere/project");
  const inside = join(rig.project, "src");
  for (const folder of [other, inside]) mkdirSync(folder, { recursive: true });
  const homeFrom = async (cwd) => JSON.parse((await rig.run(["status", "--json"], { cwd })).stdout).home;
  await rig.start();
  expect((await rig.run(["status"], { cwd: other })).stderr).toBe(`Using the relay of ${rig.project}.`);
  await rig.run(["start", "--goal", "Other."], { cwd: other });
  expect([await homeFrom(inside), await homeFrom(other)]).toEqual(
    ["project", "project-2"].map((name) => join(rig.env.HOME, ".relaygent", name)),
  );
  expect((await rig.run(["status"], { cwd: rig.root })).exitCode).toBe(2);
  const taken = await rig.run(["start", other, "--goal", "x"], { env: { RELAYGENT_HOME: await homeFrom(inside) } });
  expect(taken.stderr).toContain(`belongs to ${rig.project}`);
  await rig.cli("stop", "--project", other);
  expect((await rig.run(["status"])).exitCode).toBe(0);
});

test("--foreground runs until it is interrupted, and logs -f follows", async () => {
  const rig = await setUp();
  const running = rig.run(["start", "--goal", "x", "--foreground"]);
  const { pid } = await rig.reach("asleep");
  expect(rig.daemon().pid).toBe(running.pid);
  const following = rig.run(["logs", "-f"]);
  let followed = "";
  following.stdout.on("data", (data) => (followed += data));
  await until(() => followed.includes("main 1: asleep"));
  rig.tmux("kill-server");
  await until(async () => ![pid, null].includes((await rig.agent()).pid), "a new session in a new tmux server");
  running.kill("SIGINT");
  expect((await running).exitCode).toBe(0);
  await until(() => followed.includes("stopping"));
  following.kill();
  expect(isAlive(pid)).toBe(false);
  await until(async () => (await rig.processes()).length === 0);
});

test("when the tmux server is told to exit, the owner is told, nothing is left, and start goes on", async () => {
  const rig = await setUp();
  const told = rig.write(join(rig.root, "told"), "");
  rig.hook("on-alert", `echo "$RELAYGENT_TEXT" >> ${told}`);
  const { sessionId } = await rig.asleep();
  rig.tmux("kill-server");
  await until(async () => (await rig.processes()).length === 0, "every process to end");
  expect(rig.read(told)).toContain("tmux server was killed");
  await rig.cli("start");
  await rig.cli("send", "--wait", "Are you there?");
  expect((await rig.agent()).sessionId).toBe(sessionId);
});
