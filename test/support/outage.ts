import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Rig } from "./rig.ts";

/** Kills the daemon, and keeps the next from starting until the returned function is called. */
export function keepDaemonDown(rig: Rig) {
  const script = join(rig.home, "run/daemon.sh");
  const held = rig.write(join(rig.root, "held"), "");
  rig.write(script, `while [ -e '${held}' ]; do sleep 0.1; done\n${rig.read(script)}`);
  process.kill(rig.daemon().pid, "SIGKILL");
  return () => rmSync(held);
}
