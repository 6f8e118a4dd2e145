import { join } from "node:path";
import { selfCommand } from "../home/install.ts";
import type { Home } from "../home/layout.ts";
import { writeAtomic } from "../lib/files.ts";
import { shellQuote } from "../lib/text.ts";
import { desktopCommand } from "./notify.ts";

/** These keep the daemon's memory low, at no cost that a step shows. */
const NODE_FLAGS = "--max-semi-space-size=1 --optimize-for-size";

/**
 * Writes the script through which tmux and the service manager run this installation, and returns the command that runs
 * it. An upgrade removes the Node that runs now, and under a version manager its folder in PATH too, so the script
 * looks for another, last of all where the owner's own shell finds one.
 */
export function selfScript(root: string, home: Home, ...args: string[]): string {
  const file = join(home.run, "self.sh");
  const [node = "", program = ""] = selfCommand(root);
  const noNode = `${node} is gone or broken, and no other Node.js 20.19 or later was found. Install one, and run \`relaygent start\`.`;
  const noProgram = `${program} is gone. Install Relaygent again, and run \`relaygent start\`.`;
  const script = `node=${shellQuote(node)}
program=${shellQuote(program)}
works() {
  case $("$node" --version 2>/dev/null) in v20.19.* | v20.[2-9][0-9].* | v2[1-9].* | v[3-9][0-9].*) ;; *) false ;; esac
}
ask_shell() {
  answer=${shellQuote(join(home.run, "node-path"))}
  "\${SHELL:-/bin/sh}" -ilc 'node -p process.execPath' </dev/null >"$answer" 2>/dev/null &
  for second in 1 2 3 4 5 6 7 8 9 10; do kill -0 $! 2>/dev/null && sleep 1; done
  kill -9 $! 2>/dev/null
  grep '^/' "$answer" | tail -n 1
}
if [ ! -e "$program" ]; then
${giveUp(home, noProgram)}
fi
if ! works && node=$(command -v node; true) && ! works && node=$(ask_shell) && ! works; then
${giveUp(home, noNode)}
fi
command -v node >/dev/null || PATH=$PATH:\${node%/*}
exec "$node" ${NODE_FLAGS} "$program" "$@"
`;
  writeAtomic(file, script);
  return ["/bin/sh", file, ...args].map(shellQuote).join(" ");
}

/** Does without Node what `reportFailure` does: leaves the reason for `status`, and tells the owner once. */
function giveUp(home: Home, reason: string): string {
  const text = `The daemon cannot start, and no agent works until it does: ${reason}`;
  const event = { event: "on-alert", home: home.root, key: "daemon", state: "raised", text };
  const variables = Object.entries(event).map(
    ([name, value]) => `RELAYGENT_${name.toUpperCase()}=${shellQuote(value)}`,
  );
  const [failure, hook] = [home.failure, join(home.hooks, "on-alert")].map(shellQuote);
  return `  if [ "$(cat ${failure} 2>/dev/null)" != ${shellQuote(reason)} ]; then
    printf %s ${shellQuote(reason)} >${failure}
    printf %s ${shellQuote(JSON.stringify(event))} | ${variables.join(" ")} ${hook} &
    ${desktopCommand(text).map(shellQuote).join(" ")} &
  fi >/dev/null 2>&1
  sleep 60
  exit 1`;
}
