import { existsSync, rmSync, statSync } from "node:fs";
import { type DaemonInfo, readDaemonInfo, writeDaemonInfo } from "../home/daemon-info.ts";
import type { Home } from "../home/layout.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import type { Context } from "../verbs/verb.ts";

/** Commands find the daemon and prove themselves by these two files, so it writes again what was emptied or deleted. */
export function mendAccess(home: Home, info: DaemonInfo, token: string): void {
  // A home that was deleted whole is not made again.
  if (!existsSync(home.lock)) return;
  if (!readDaemonInfo(home)) writeDaemonInfo(home, info);
  if (!statSync(home.token, { throwIfNoEntry: false })?.size) writeAtomic(home.token, `${token}\n`, { flush: true });
}

/** Whoever replaced a daemon could not write to the record, and left a note for the next. */
export function tellOfRecovery({ home, alerts }: Context): void {
  const text = readText(home.recovery);
  if (text) alerts.tell("daemon", text);
  rmSync(home.recovery, { force: true });
}
