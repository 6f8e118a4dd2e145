import { rmSync } from "node:fs";
import { join } from "node:path";
import { selfCommand } from "../home/install.ts";
import type { Home } from "../home/layout.ts";
import { writeAtomic } from "../lib/files.ts";
import { shellQuote } from "../lib/text.ts";
import { Tmux } from "../tmux/tmux.ts";

/** These keep the daemon's memory low, at no cost that a step shows. */
const NODE_FLAGS = ["--max-semi-space-size=1", "--optimize-for-size"];

export function daemonCommand(root: string, ...args: string[]): string {
  const [node = "", ...rest] = selfCommand(root, ...args);
  return [node, ...NODE_FLAGS, ...rest].map(shellQuote).join(" ");
}

/** Writes the script that tmux runs for each new daemon. One that keeps failing to start waits longer each time. */
export function writeDaemonScript(root: string, home: Home): void {
  const boots = join(home.run, "boots");
  const crashes = join(home.logs, "crash.log");
  for (const file of [boots, crashes]) rmSync(file, { force: true });
  const lines = [
    `boots=${shellQuote(boots)}`,
    'echo >>"$boots" || sleep 5',
    'failed=$(($(wc -l <"$boots") - 3))',
    '[ "$failed" -le 0 ] || sleep $((failed < 8 ? failed * failed : 60))',
    `exec ${daemonCommand(root, "internal", "daemon", home.root)} 2>>${shellQuote(crashes)}`,
  ];
  writeAtomic(join(home.run, "daemon.sh"), `${lines.join("\n")}\n`);
}

export async function hostDaemon(root: string, home: Home): Promise<void> {
  writeDaemonScript(root, home);
  await new Tmux(home).hostDaemon();
}
