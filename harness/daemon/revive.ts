import { setTimeout as delay } from "node:timers/promises";
import { type DaemonInfo, readDaemonInfo } from "../home/daemon-info.ts";
import type { Home } from "../home/layout.ts";
import { RelayError } from "../lib/errors.ts";
import { writeAtomic } from "../lib/files.ts";
import { birthOf, isAlive, signal, terminate } from "../lib/processes.ts";
import { hostDaemon } from "./host.ts";
import { probe } from "./probe.ts";

/** Counted in probes and not by the clock, so that a suspended machine costs one at most. */
const SILENT_PROBES = 10;
/** A service manager starts the next daemon within this. */
const SUCCESSOR_MS = 4000;

/** Continues a daemon that was stopped by a signal. One that stays silent is killed, and another takes over its sessions. */
export async function revive(root: string, home: Home, info: DaemonInfo, probes = SILENT_PROBES): Promise<void> {
  const { pid, birth, url } = info;
  if (!pid || (await probe(url)) !== "silent") return;
  if (!birth || birthOf(pid) !== birth) {
    throw new RelayError(
      `Whatever listens at ${url} does not answer.`,
      `If process ${pid} is the daemon, kill it; then run \`relaygent start\`.`,
    );
  }
  signal(pid, "SIGCONT");
  for (let count = 0; count < probes; count++) {
    if ((await probe(url)) !== "silent") return;
  }
  if (birthOf(pid) !== birth) return;
  // A foreground daemon takes SIGTERM as the order to stop the relay.
  signal(pid, "SIGKILL");
  await terminate(pid, 0);
  await replace(root, home, info, "had stopped answering");
}

/** Runs a daemon in tmux in place of one that is gone, unless its own keeper does so or the relay was being stopped. */
export async function replace(root: string, home: Home, { pid, keeper }: DaemonInfo, why: string): Promise<void> {
  const isWanted = (): boolean => {
    const now = readDaemonInfo(home);
    return now?.pid === pid && !now?.stopping;
  };
  if (!isWanted()) return;
  writeAtomic(home.recovery, `The daemon (pid ${pid}) ${why}, and another has taken over its sessions.`);
  if (keeper === "tmux") return;
  for (let waited = 0; keeper === "service" && waited < SUCCESSOR_MS && isWanted(); waited += 100) await delay(100);
  if (isWanted()) await hostDaemon(root, home);
}

/** What the watchdog runs when the daemon has not answered its call. */
export async function attend(root: string, home: Home): Promise<void> {
  const info = readDaemonInfo(home);
  if (!info?.pid) return;
  if (isAlive(info.pid)) return revive(root, home, info);
  // One that was told to restart has its successor on the way.
  await delay(SUCCESSOR_MS);
  await replace(root, home, info, "had died");
}
