import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Rig } from "./rig.ts";

/**
 * Stands in for systemd, logind and launchd, which few containers have. It starts the script with an empty environment
 * and again after a failure. A stop and a restart both send SIGTERM, and differ only in the job that is listed.
 */
export function serviceManager(rig: Rig) {
  const at = (name: string) => join(rig.root, `manager-${name}`);
  const keep = `until env -i HOME="$HOME" /bin/sh ${rig.home}/run/service.sh; do sleep 0.2; done`;
  const manager = `#!/bin/sh
echo "$*" >>${at("calls")}
case " $* " in
*" list-jobs "*) for unit; do :; done; [ ! -e ${at("job")} ] || echo "71 $unit $(cat ${at("job")}) running" ;;
*" start "* | *" bootstrap "*) (${keep}) </dev/null >/dev/null 2>&1 & ;;
esac
`;
  const logind = `#!/bin/sh
case " $* " in
*" show-user "*) [ -e ${at("linger")} ] && echo Linger=yes || echo Linger=no ;;
*" enable-linger "*) [ ! -e ${at("strict")} ] && touch ${at("linger")} || ! echo "Could not enable linger: Access denied" >&2 ;;
esac
`;
  for (const name of ["systemctl", "launchctl"]) rig.write(join(rig.root, "bin", name), manager, 0o755);
  rig.write(join(rig.root, "bin/loginctl"), logind, 0o755);
  const toggle = (name: string) => (on: boolean) => (on ? rig.write(at(name), "") : rmSync(at(name), { force: true }));
  return {
    calls: at("calls"),
    lingers: () => existsSync(at("linger")),
    setLingering: toggle("linger"),
    refuseLingering: toggle("strict"),
    terminate(job: "restart" | "stop") {
      rig.write(at("job"), job);
      process.kill(rig.daemon().pid, "SIGTERM");
    },
  };
}
