import { chmodSync, existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { selfScript } from "../../harness/daemon/self-script.ts";
import { homeAt } from "../../harness/home/layout.ts";
import { findProgram } from "../../harness/lib/environment.ts";
import { scratch } from "../support/setup.ts";
import { until } from "../support/wait.ts";

test("when an upgrade has removed our Node, another is found, and without one the owner is told once", async () => {
  const folder = scratch({
    "app/bin/relaygent": "console.log(process.argv[2])",
    "old/node": "",
    "tools/sleep": `#!/bin/sh\n${findProgram("sleep")} 0.2`,
    "system/node": "#!/bin/sh\necho v18.19.0",
    "tools/shell": `#!/bin/sh\necho Welcome; echo ${process.execPath}`,
    "home/hooks/on-alert": '#!/bin/sh\necho "$RELAYGENT_KEY $(cat)" >>"$RELAYGENT_HOME/told"',
    "new/.keep": "",
  });
  const at = (path: string) => join(folder, path);
  for (const path of ["tools/sleep", "tools/shell", "system/node", "home/hooks/on-alert"]) chmodSync(at(path), 0o755);
  for (const name of ["cat", "grep", "tail"]) symlinkSync(findProgram(name), at(`tools/${name}`));
  symlinkSync(process.execPath, at("new/node"));
  const [home, { execPath }] = [homeAt(at("home")), process];
  process.execPath = at("old/node");
  const command = selfScript(at("app"), home, "it's running");
  process.execPath = execPath;
  rmSync(at("old/node"));
  const run = (path: string, SHELL: string) =>
    execa("/bin/sh", ["-c", command], {
      env: { PATH: `${at(path)}:${at("tools")}`, SHELL },
      extendEnv: false,
      reject: false,
    });

  expect((await run("new", "/nonexistent")).stdout).toBe("it's running");
  expect([(await run("system", at("tools/shell"))).stdout, existsSync(home.failure)]).toEqual(["it's running", false]);
  for (const _ of [1, 2]) expect((await run("system", "/nonexistent")).exitCode).toBe(1);
  expect(readFileSync(home.failure, "utf8")).toContain(`${at("old/node")} is gone`);
  await until(() => existsSync(at("home/told")));
  expect(readFileSync(at("home/told"), "utf8")).toMatch(/^daemon \{.*"state":"raised".*no other Node.*\}\n$/);
});
