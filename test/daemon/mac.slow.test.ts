import { execFileSync, spawn } from "node:child_process";
import { EventEmitter } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { tendMac } from "../../harness/daemon/mac.ts";
import { runAlone } from "../../harness/lib/command.ts";
import { isExecutable } from "../../harness/lib/environment.ts";
import { endMarked, isAlive, markedWith, signal } from "../../harness/lib/processes.ts";
import { mendPty } from "../../harness/lib/pty.ts";
import { newAgent } from "../../harness/relay/lifecycle/agent.ts";
import { put, scratch, standIn } from "../support/setup.ts";
import { until } from "../support/wait.ts";

const isRunning = (pid: number) =>
  /^[^Z]/.test(
    execFileSync("/bin/sh", ["-c", `/bin/ps -o stat= -p ${pid}; true`])
      .toString()
      .trim(),
  );

/** A Mac's programs. Its `ps` lists what the test says, and shows no environment of a system program. */
function mac() {
  const { platform } = process;
  Object.defineProperty(process, "platform", { value: "darwin" });
  onTestFinished(() => void Object.defineProperty(process, "platform", { value: platform }));
  const folder = standIn({
    ps: 'cat "${0%/*}/ps.txt"',
    lsof: 'cat "${0%/*}/lsof.txt"',
    caffeinate: 'echo "$$ $*" >>"${0%/*}/held"; exec sleep 60',
  });
  put(folder, { "ps.txt": "", "lsof.txt": "" });
  const held = () =>
    existsSync(join(folder, "held")) ? readFileSync(join(folder, "held"), "utf8").trim().split("\n") : [];
  onTestFinished(() => held().forEach((line) => signal(Number.parseInt(line, 10), "SIGKILL")));
  return {
    held,
    shows: (ps: string[], lsof = "") => put(folder, { "ps.txt": `${ps.join("\n")}\n`, "lsof.txt": lsof }),
  };
}

function sleeper() {
  const child = spawn("sleep", ["60"], { detached: true, stdio: "ignore" });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child.pid;
}

function household(folder = "/") {
  const agent = { ...newAgent("main"), rest: { kind: "sleep" } as any };
  const runner = Object.assign(new EventEmitter(), {
    agent,
    services: {},
    workspaceReader: { folder: () => folder },
    pending: [] as Promise<unknown>[],
    inBackground: (work) => runner.pending.push(work),
  });
  const [jobs, changes] = [[], new EventEmitter()];
  const beat = tendMac({ runners: new Map([["main", runner]]), changes, jobs: { running: () => jobs } } as any);
  return { runner, jobs, changes, beat };
}

test("a Mac is held awake during work, a job and a check, and let go afterwards", async () => {
  const { held } = mac();
  const { runner, jobs, changes, beat } = household();
  const holds = (count: number) => until(() => held().length === count).then(() => Number.parseInt(held().at(-1), 10));
  beat();
  jobs.push({});
  changes.emit("other");
  const first = await holds(1);
  expect(held()).toEqual([`${first} -i -w ${process.pid}`]);
  jobs.pop();
  for (const _ of [1, 2]) beat();
  await until(() => !isAlive(first));

  runner.agent.handoff = { reason: "context" } as any;
  runner.emit("change");
  const second = await holds(2);
  for (const _ of [1, 2]) beat();
  const { stdout } = await runAlone(
    ["/bin/sh", "-c", "sleep 60 & echo $!; sleep 0.3"],
    { cwd: "/", timeoutMs: 10_000 },
    "check",
  );
  const third = await holds(3);
  await until(() => !isAlive(third) && !isRunning(Number(stdout)));
  expect(isAlive(second)).toBe(true);
});

test("a system program is known by its parent or its group", async () => {
  const { shows } = mac();
  const [marked, child, groupMate, owners] = [sleeper(), sleeper(), sleeper(), sleeper()];
  const environment = Object.entries({ HOME: "/Users/me", ...markedWith("ours") }).map((pair) => pair.join("="));
  shows([
    `${marked} 1 ${groupMate} ?? 00:05 node server.js ${environment.join(" ")}`,
    `${child} ${marked} ${child} ?? 00:05 /bin/sh -c loop`,
    `${groupMate} 1 ${groupMate} ?? 00:05 /bin/sh -c x=1 loop`,
    `${owners} 1 ${owners} ?? 1-02:00:05 /bin/sh -c loop`,
  ]);
  await endMarked("ours");
  expect([marked, child, groupMate, owners].map(isAlive)).toEqual([false, false, false, true]);
});

test("a tmux server that the owner has joined stays, though its panes show nothing", async () => {
  const { shows } = mac();
  const socket = join(scratch(), "socket");
  const tmux = (env: object, ...args: string[]) =>
    execFileSync("tmux", ["-f", "/dev/null", "-S", socket, ...args], {
      env: { PATH: process.env.PATH, ...env },
      encoding: "utf8",
    });
  const session = (env: object) =>
    tmux(env, "new-session", "-dPF", "#{pid} #{pane_pid}", "sleep 60").split(" ").map(Number);
  const [[server, agents], [, owners]] = [session(markedWith("ours")), session({})];
  onTestFinished(() => void signal(server, "SIGTERM"));
  const panes = [agents, owners].map((pid) => `${pid} ${server} ${pid} ttys001 00:01 -zsh`);
  shows(
    [`${server} 1 ${server} ?? 00:01 tmux RELAYGENT_MARK=ours`, ...panes],
    `p${server}\nf5\nn->0x1f\nf6\nn${socket}\n`,
  );
  await endMarked("ours");
  expect([agents, owners].map(isRunning)).toEqual([false, true]);
});

test("a shell loop that a step left behind ends with its session, and no other does", async () => {
  const { shows } = mac();
  const folder = scratch();
  const { runner } = household(folder);
  const [group, loop, older, elsewhere, atTerminal] = [sleeper(), sleeper(), sleeper(), sleeper(), sleeper()];
  const row = (pid: number, age = "00:01", terminal = "??") => `${pid} 1 ${group} ${terminal} ${age} /bin/zsh -c loop`;
  const folders = [loop, older, elsewhere, atTerminal].map(
    (pid) => `p${pid}\nfcwd\nn${pid === elsewhere ? "/" : folder}\n`,
  );
  shows([row(loop), row(older, "01:00:01"), row(elsewhere), row(atTerminal, "00:01", "ttys001")], folders.join(""));
  runner.agent.current = { id: "main-1", since: Date.now() - 5000, tasks: [] } as any;
  runner.emit("step", [{ tool: "Bash", input: { command: "while :; do sleep 1; done >/dev/null 2>&1 &" } }]);
  await Promise.all(runner.pending);
  expect(isAlive(loop)).toBe(true);
  runner.agent.current = null;
  runner.emit("change");
  await Promise.all(runner.pending);
  expect([loop, older, elsewhere, atTerminal].map(isAlive)).toEqual([false, true, true, true]);
});

test("node-pty's helper gets its run bit", () => {
  mac();
  const helper = `prebuilds/darwin-${process.arch}/spawn-helper`;
  const folder = scratch({ [helper]: "" });
  mendPty(folder);
  expect(isExecutable(join(folder, helper))).toBe(true);
});
