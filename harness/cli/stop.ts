import { rmSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { hostDaemon, writeDaemonScript } from "../daemon/host.ts";
import { readDaemonInfo, writeDaemonInfo } from "../home/daemon-info.ts";
import { RelayError } from "../lib/errors.ts";
import { isAlive, signal, terminate } from "../lib/processes.ts";
import { Tmux } from "../tmux/tmux.ts";
import type { Client } from "./client.ts";
import type { Kit } from "./kit.ts";
import { daemonOf } from "./start.ts";

const EXIT_MS = 15_000;

export async function stop(kit: Kit, client: Client): Promise<void> {
  await kit.print({ stopped: await stopHome(client) }, ({ stopped }) =>
    stopped ? "Stopped. `relaygent start` goes on with the same work." : "The relay was not running.",
  );
}

/** Returns whether anything was running. */
export async function stopHome(client: Client): Promise<boolean> {
  const { home } = client;
  client.acceptsAnyBuild = true;
  const stopped = await client.call("stop", {}).catch((error: unknown) => {
    if (error instanceof RelayError && (error.kind === "down" || error.kind === "storage")) return undefined;
    throw error;
  });
  if (stopped) await exitOf(stopped.pid);
  // Sessions may have outlived a daemon that cannot come back.
  const tmux = new Tmux(home);
  const orphans = (await tmux.panes()).length > 0;
  await tmux.shutDown();
  rmSync(tmux.socket, { force: true });
  const info = readDaemonInfo(home);
  if (info?.pid) writeDaemonInfo(home, { ...info, pid: null });
  return !!stopped || orphans;
}

export async function restart(kit: Kit, client: Client): Promise<void> {
  client.acceptsAnyBuild = true;
  const keeper = readDaemonInfo(client.home)?.keeper;
  const former = await dismiss(client);
  if (keeper === "terminal") await hostDaemon(kit.root, client.home);
  const { daemon } = await daemonOf(client, former);
  await kit.print({ daemon }, () => `The daemon is now ${daemon?.pid}. The sessions were left running.`);
}

/** Has the daemon leave without its sessions, and returns its pid. The next one in tmux runs this installation. */
export async function dismiss(client: Client, { comeBack = true } = {}): Promise<number> {
  if (!(await client.call("status", {})).daemon) {
    throw new RelayError("The relay is not running.", "Run `relaygent start`.");
  }
  writeDaemonScript(client.root, client.home);
  const { pid } = await client.call("restart", { comeBack });
  await exitOf(pid);
  return pid;
}

/** The daemon has just said that it is leaving. One that does not is killed. */
async function exitOf(pid: number): Promise<void> {
  for (const since = Date.now(); isAlive(pid); await delay(10)) {
    if (Date.now() - since > EXIT_MS && signal(pid, "SIGKILL")) await terminate(pid, 0);
  }
}
