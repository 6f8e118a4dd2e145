import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { findProgram } from "../../harness/lib/environment.ts";
import { put, scratch } from "../support/setup.ts";

test("a missing system package that may not be installed gets its exact command", async () => {
  const bin = scratch();
  for (const name of ["git", "curl"]) symlinkSync(findProgram(name), join(bin, name));
  put(bin, { "apt-get": "#!/bin/sh\nexit 100\n" });
  chmodSync(join(bin, "apt-get"), 0o755);
  const { exitCode, stderr } = await execa(process.execPath, ["scripts/setup.js"], {
    env: { PATH: bin },
    extendEnv: false,
    reject: false,
  });
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(
    /Relaygent needs tmux\..*\n {2}(sudo )?apt-get update && (sudo )?apt-get install -y --no-install-recommends tmux$/,
  );
});
