import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { READING_COMMANDS } from "../../harness/cli/locate.ts";
import { buildProgram } from "../../harness/cli/main.ts";
import { ROOT } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";

test("inside another repository only reading commands fall back to the only home", async () => {
  const rig = await setUp({ env: { RELAYGENT_HOME: undefined } });
  await rig.cli("config", "set", "relay.limit", "150k");
  const cwd = join(rig.root, "other/src");
  mkdirSync(cwd, { recursive: true });
  rig.git(join(rig.root, "other"), "init");
  for (const command of [["send", "Deploy."], ["intent", "accept"], ["stop"]]) {
    expect(await rig.run(command, { cwd })).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining(`--project: ${rig.project}`),
    });
  }
  expect((await rig.run(["send", "Outside."], { cwd: rig.root })).exitCode).toBe(0);
  expect(JSON.parse((await rig.run(["inbox", "--json"], { cwd })).stdout)).toMatchObject([{ text: "Outside." }]);
});

test("each reading command exists", () => {
  const all = buildProgram(ROOT).commands.flatMap((top) => [
    top.name(),
    ...top.commands.map((sub) => `${top.name()} ${sub.name()}`),
  ]);
  expect(READING_COMMANDS.filter((name) => !all.includes(name))).toEqual([]);
});
