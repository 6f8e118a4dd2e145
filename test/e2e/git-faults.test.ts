import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { letterWanted } from "../../harness/demo/worker.ts";
import { repository } from "../support/git.ts";
import { bash } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";

test("a first letter from the shell arrives, past a hung filter and a working state that is a folder", async () => {
  const rig = await setUp();
  const git = repository(rig.project);
  await rig.asleep();
  git("config", "filter.slow.clean", "sleep 1000");
  rig.write(join(rig.project, ".gitattributes"), "*.bin filter=slow");
  rig.write(join(rig.project, "new.bin"), "x");
  rmSync(join(rig.kb, "working-state.md"));
  mkdirSync(join(rig.kb, "working-state.md"));
  const letter = String.raw`# Goal\nA boat.\n# State\nBy shell.\n# Next action\nRig it.\n`;
  rig.play((request) => bash(`printf '${letter}' > ${letterWanted(request)}`), { text: "Done." });
  await rig.handOff();
  await rig.heard(/By shell\..*This part is left out: .*working-state\.md.*\?\? new\.bin/s);
  await rig.alert(/goes without "Working state"/);
  await rig.cli("stop");
  expect((await rig.run(["rewind", "1"])).exitCode).toBe(0);
  expect(rig.read(`${rig.project}-generation-1/new.bin`)).toBe("x");
  expect(await rig.json("history")).toMatchObject([{ author: "agent" }, { generation: 2 }]);
});
