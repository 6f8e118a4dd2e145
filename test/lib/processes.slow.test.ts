import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { endMarked, isAlive, markedWith, signal, terminate, withVariable } from "../../harness/lib/processes.ts";
import { scratch } from "../support/setup.ts";
import { delay, until } from "../support/wait.ts";

/** An agent and an owner who share a scratch folder. */
function twoUsers() {
  const folder = scratch();
  const owner = { PATH: process.env.PATH, HOME: folder, SHELL: "/bin/sh" };
  const mark = crypto.randomUUID();
  onTestFinished(async () => {
    for (const pid of await withVariable(`HOME=${folder}`)) signal(pid, "SIGKILL");
  });
  const tmux = (env, ...args: string[]) =>
    execFileSync("tmux", ["-f", "/dev/null", "-S", join(folder, "a socket"), ...args], {
      env,
      encoding: "utf8",
    }).trim();
  const session = (env, name: string) =>
    Number(tmux(env, "new-session", "-dPF", "#{pane_pid}", "-s", name, "sleep 600"));
  return { folder, owner, agent: { ...owner, ...markedWith(mark) }, mark, tmux, session };
}

test("a tmux server that the agent alone uses is ended", async () => {
  const { folder, agent, mark, session } = twoUsers();
  session(agent, "one");
  session(agent, "two");
  await endMarked(mark);
  expect(await withVariable(`HOME=${folder}`)).toEqual([]);
});

test("a tmux server that the owner has joined stays, and only the agent's sessions end", async () => {
  const { owner, agent, mark, tmux, session } = twoUsers();
  const panes = [session(agent, "agents"), session(owner, "owners"), session(agent, "later")];
  await endMarked(mark);
  expect([tmux(owner, "list-sessions", "-F", "#S"), panes.map(isAlive)]).toEqual(["owners", [false, true, false]]);
});

test("a server stays if somebody else is connected to its socket, and not for the agent's own client", async () => {
  const { folder, owner, agent, mark } = twoUsers();
  const node = async (env, script: string) => {
    const child = spawn(process.execPath, ["-e", script], { env, cwd: folder });
    await once(child.stdout, "data");
    return child.pid;
  };
  const pids = [];
  for (const [name, client] of Object.entries({ shared: owner, own: agent })) {
    const path = JSON.stringify(join(folder, name));
    pids.push(await node(agent, `net.createServer(c => c.write("hi")).listen(${path}, () => console.log(1))`));
    pids.push(await node(client, `net.connect(${path}).pipe(process.stdout)`));
  }
  await endMarked(mark);
  await until(() => !isAlive(pids[3]));
  const seesClients = process.platform === "linux";
  expect(pids.slice(0, 3).map(isAlive)).toEqual([seesClients, seesClients, false]);
});

test("a server with no client now stays if another's program names it, a person has attached, or it keeps keys", async () => {
  const { folder, owner, agent, mark } = twoUsers();
  const pids = await Promise.all(
    ["named", "attached", "gpg-agent", "own"].map(async (name) => {
      const script = `process.title = "${name}"; net.createServer().listen("${folder}/${name}", () => console.log(1))`;
      const child = spawn(process.execPath, ["-e", script], { env: agent });
      await once(child.stdout, "data");
      return child.pid;
    }),
  );
  spawn("sleep", ["600"], { env: { ...owner, SSH_AUTH_SOCK: join(folder, "named") } });
  spawn("sleep", ["600"], { env: { ...agent, SSH_AUTH_SOCK: join(folder, "own") } });
  await delay(1100);
  chmodSync(join(folder, "attached"), 0o700);
  await endMarked(mark);
  const seesSockets = process.platform === "linux";
  expect(pids.map(isAlive)).toEqual([seesSockets, seesSockets, seesSockets, false]);
});

test("the wait for a process that outlives its kill ends with the cause", async () => {
  const kill = vi.spyOn(process, "kill").mockReturnValue(true);
  onTestFinished(() => kill.mockRestore());
  await expect(terminate(process.pid, 10, 10)).rejects.toThrow("does not end, even when killed");
  expect(kill).toHaveBeenCalledWith(process.pid, "SIGKILL");
});
