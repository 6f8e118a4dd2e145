import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createFleet } from "../support/fleet.ts";
import { script } from "../support/git.ts";
import { bash, call } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { relaygentIn } from "../support/terminal.ts";
import { until } from "../support/wait.ts";

const FINISH = call("finish", { summary: "Done." });

test("work lands when it is finished, a conflict goes back, and an agent that waits starts from it", async () => {
  const mind = (agent, { news }) => {
    if (!/has not landed on trunk.*conflicts with trunk in README/s.test(news)) return undefined;
    rig.tell(agent, FINISH);
    return bash("echo 'Owner, keel.' > README; git commit -am Resolve");
  };
  const rig = await createFleet({ mind }, setUp);
  rig.repository();
  await rig.asleep();
  await rig.cli("spawn", "--name", "nova", "--land", "--done-when", "grep -q keel README", "Lay the keel.");
  rig.tell("oak", bash("cp README seen; git add -A; git commit -m Mast"), call("land"));
  await rig.cli("spawn", "--name", "oak", "--worktree", "--after", "nova", "Step the mast.");
  expect((await rig.run(["spawn", "--after", "main", "Never."])).stderr).toContain("will never land");
  await rig.is("nova", "asleep");
  rig.write(join(rig.project, "README"), "Owner.\n");
  rig.git(rig.project, "commit", "-am", "Reword");
  rig.tell("nova", bash("echo keel > README; git commit -am Keel"), FINISH);
  await rig.cli("send", "--to", "oak", "Early.");
  expect(await rig.find("oak")).toMatchObject({ pid: null, reason: expect.stringContaining("nova has landed") });
  await rig.cli("send", "--to", "nova", "Go.");
  await rig.hears("oak", "oak landed on trunk after 1 check");
  expect([rig.read(join(rig.project, "seen")), rig.git(rig.project, "status", "-s")]).toEqual(["Owner, keel.\n", ""]);
  expect(await rig.cli("diff", "oak", "--stat")).toMatch(/^ seen \| 1 \+\n 1 file changed/);
  expect(await rig.cli("diff", "1")).toBe("Generation 1 changed nothing.");
});

test("main in a worktree leaves the owner's folder alone until it lands; a discarded edit and a generation come back", async () => {
  const rig = await createFleet({}, setUp);
  rig.repository();
  rig.env.PAGER = script(rig.root, "pager", "sed 's/^/paged: /'");
  rig.tell("main", bash("echo hull > hull.txt; git add -A; git commit -m Hull"));
  expect(await rig.cli("start", "--worktree", "--goal", "Build it.")).toContain("on the branch relaygent/main");
  const { cwd } = await rig.reach("asleep");
  await rig.handOff();

  const edit = () => rig.write(join(cwd, "README"), "Mine.\n");
  rig.tell("main", () => (edit(), { ...bash("true && git checkout -- ."), delayMs: 100 }));
  await rig.cli("send", "--wait", "Tidy up.");
  const [, undo] = /discarded edits .* in README\. `relaygent undo (@\d+)`/.exec(await rig.alert(/discarded/));
  await rig.cli("undo", undo);
  expect(rig.read(join(cwd, "README"))).toBe("Mine.\n");
  await relaygentIn(rig, "diff", "1").shows("paged: +hull");

  await rig.reach("asleep");
  expect(existsSync(join(rig.project, "hull.txt"))).toBe(false);
  expect(await rig.cli("land", "main")).toContain("landed unchecked on trunk");

  const [began, gate] = [join(rig.root, "began"), join(rig.root, "gate")];
  rig.tell("main", bash(`touch ${began}; until [ -e ${gate} ]; do sleep 0.1; done; cat hull.txt`));
  await rig.cli("send", "Read it.");
  await until(() => existsSync(began));
  const undone = rig.cli("undo", "1", "--note", "No hull yet.");
  await rig.cli("undo", "1", "--dry-run");
  rig.write(gate, "");
  expect(await undone).toMatch(/removed +hull\.txt.*relaygent land main/s);
  await rig.heard(/undid the work of main's generation 1.*No hull yet/s);
  expect(rig.model.requests.filter(({ news }) => news.includes("No such file"))).toEqual([]);
  await rig.cli("stop");
  await rig.cli("land", "main");
  expect(rig.git(rig.project, "ls-files")).toBe("README");
});
