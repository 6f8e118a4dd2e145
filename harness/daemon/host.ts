import { rmSync } from "node:fs";
import { join } from "node:path";

import type { Home } from "../home/layout.ts";
import { writeAtomic } from "../lib/files.ts";
import { shellQuote } from "../lib/text.ts";
import { Tmux } from "../tmux/tmux.ts";

import { selfScript } from "./self-script.ts";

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
    `exec ${selfScript(root, home, "internal", "daemon", home.root)} 2>>${shellQuote(crashes)}`,
  ];
  writeAtomic(join(home.run, "daemon.sh"), `${lines.join("\n")}\n`);
}

export async function hostDaemon(root: string, home: Home): Promise<void> {
  writeDaemonScript(root, home);
  await new Tmux(home).hostDaemon();
}
