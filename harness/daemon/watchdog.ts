import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";

import { writeAtomic } from "../lib/files.ts";
import { shellQuote } from "../lib/text.ts";
import type { Context } from "../verbs/verb.ts";
import { selfScript } from "./self-script.ts";

const ROUND_SECONDS = 15;
/** After this many looks without a call, the timer is taken to have gone with its tmux server. */
const MISSED_LOOKS = 6;

/**
 * Has our tmux server check on the daemon. A timer in tmux runs a script that leaves a file, and
 * the daemon removes that. A file that is still there a round later starts the recovery, so no process waits between
 * rounds. Returns the function that ends it.
 */
export function startWatchdog(
  { root, home, tmux, report }: Pick<Context, "root" | "home" | "tmux" | "report">,
  roundSeconds = ROUND_SECONDS,
): () => void {
  const [script, call] = [join(home.run, "watchdog.sh"), join(home.run, "watchdog-call")];
  let missed = 0;
  let ended = false;
  const arm = async (): Promise<void> => {
    const id = `${process.pid}-${Date.now()}`;
    // tmux shows any output or failure in a pane.
    const round = `/bin/sh "$RELAYGENT_HOME/run/watchdog.sh" ${id} >/dev/null 2>&1; true`;
    const nextRound = ["-S", tmux.socket, "run-shell", "-b", "-d", String(roundSeconds), round];
    const lines = [
      `[ "$1" = ${id} ] || exit`,
      `[ ! -e ${shellQuote(call)} ] || ${selfScript(root, home, "internal", "attend", home.root)}`,
      `true >${shellQuote(call)}`,
      `exec tmux ${nextRound.map(shellQuote).join(" ")}`,
    ];
    writeAtomic(script, `${lines.join("\n")}\n`);
    // While every agent is parked there may be no server, and one stays once it has had a pane.
    if (!(await tmux.isRunning()) && !ended) await tmux.close((await tmux.open("watchdog", "start", "/dev/null")).id);
    if (!ended) await execa("tmux", nextRound, { timeout: 10_000, stdin: "ignore" });
  };
  const look = (): void => {
    missed = existsSync(call) ? 0 : missed + 1;
    rmSync(call, { force: true });
    if (missed && missed % MISSED_LOOKS === 0 && existsSync(home.lock)) arm().catch(report);
  };
  const timer = setInterval(look, roundSeconds * 500).unref();
  rmSync(call, { force: true });
  arm().catch((error: unknown) => ended || report(error));
  return () => {
    ended = true;
    clearInterval(timer);
    rmSync(script, { force: true });
  };
}
