import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLAUDE } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { until } from "../support/wait.ts";

test("a successor that starts while the daemon is down still gets its tools", async () => {
  const rig = await setUp();
  await rig.asleep();
  // The next daemon is held back until Claude Code has given up on it.
  const script = join(rig.home, "run/daemon.sh");
  rig.write(script, `sleep 6\n${rig.read(script)}`);
  const killer = rig.write(
    join(rig.root, "killer"),
    `#!/bin/sh\n[ "$1" != --version ] && mkdir "$0.once" && kill -9 ${rig.daemon().pid}\nexec '${CLAUDE}' "$@"\n`,
  );
  chmodSync(killer, 0o755);
  await rig.cli("config", "set", "spawn.commands.claude-code", killer);
  await until(() => rig.read(join(rig.home, "logs/daemon.log")).includes("settings reloaded"));
  await rig.api("handoff").catch(() => undefined);
  expect((await rig.reach("asleep", 2)).reason).toBe("nothing to do");
});
