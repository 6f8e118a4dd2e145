import { realpathSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { projectHome } from "../../harness/cli/locate.ts";
import { claimHome, homeFor } from "../../harness/home/layout.ts";
import { scratch } from "../support/setup.ts";

test("on a disk that ignores letter case, each spelling of a project has the one home", () => {
  const user = scratch({ "Proj/a": "", "proj/a": "", "PROJ/a": "" });
  vi.stubEnv("HOME", user).stubEnv("RELAYGENT_HOME", undefined);
  // There, the system's realpath gives the spelling on the disk, and Node's own gives back what was typed.
  const spy = vi.spyOn(realpathSync, "native").mockImplementation((path) => String(path).replace(/\/proj$/i, "/Proj"));
  onTestFinished(() => void (spy.mockRestore(), vi.unstubAllEnvs()));
  const home = homeFor(join(user, "proj"));
  claimHome(home, join(user, "proj"));
  for (const name of ["Proj", "proj", "PROJ"]) {
    expect(projectHome(join(user, name))).toEqual({ home, project: join(user, "Proj") });
  }
});
