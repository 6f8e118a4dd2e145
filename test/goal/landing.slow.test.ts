import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { saveMember } from "../../harness/fleet/members.ts";
import { addLanding, lastLandingOf, updateLanding } from "../../harness/goal/landing/records.ts";
import { put, scratch } from "../support/setup.ts";
import { delay, until } from "../support/wait.ts";
import { filesOf, openProject } from "../support/work.ts";

function open(criteria: string[] = [], files?: Record<string, string>) {
  const intent = `Build it.\n\n## Done when\n\n${criteria.map((each) => `- ${each}\n`).join("")}`;
  const project = openProject(files, { "kb/intent.md": intent });
  project.intent.review();
  project.url = "http://127.0.0.1";
  project.landings.start();
  onTestFinished(() => project.landings.stop());
  return Object.assign(project, {
    land: (agent: string) => project.verb("land", { agent }),
    reaches: ({ runner }, state: string) =>
      until(() => lastLandingOf(project.db, runner.timeline.member)?.state === state, state),
    end: ({ runner }) => {
      project.runners.delete(runner.agent.name);
      saveMember(project.db, Object.assign(runner.services.assignment, { outcome: "ended", endedAt: Date.now() - 1 }));
    },
  });
}

test("of two branches that pass alone and fail together, one lands and the other goes back until it passes", async () => {
  const { spawn, land, git, reaches, main, lines, verb } = open([
    "One captain (check: `test $(ls *.captain | wc -l) -le 1 || ! ls *.captain`)",
  ]);
  const [nova, oak] = [await spawn("nova"), await spawn("oak")];
  await nova.acts(1, () => nova.commit({ "nova.captain": "nova\n" }));
  await oak.acts(1, () => oak.commit({ "oak.captain": "oak\n" }));
  const [first, second] = await Promise.all([land("nova"), delay(100).then(() => land("oak"))]);
  expect([first.state, first.checks, second.state]).toEqual(["landed", 1, "returned"]);
  expect([git("rev-parse", "main"), git("status", "--porcelain")]).toEqual([nova.git("rev-parse", "HEAD"), ""]);
  expect(main.reads()).toMatch(/nova landed on main after 1 check.*files in your folder have changed/);
  expect(oak.reads()).toMatch(
    /One captain.*passes on the target, and not with this work.*nova\.captain\noak\.captain/s,
  );
  await oak.acts(1, () => (oak.git("rm", "oak.captain"), oak.commit({ "oak.mate": "mate\n" })));
  await reaches(oak, "landed");
  expect(git("ls-files")).toBe("a.txt\nnova.captain\noak.mate");
  expect(await lines({ agent: "oak" })).toEqual(["+mate"]);
  await verb("undo", { agent: "nova", generation: 1 });
  expect([git("status", "-s"), nova.git("status", "-s")]).toEqual(["D nova.captain", ""]);
});

test("a part lands before the goal is met, but not if it breaks an earlier one or makes a measure worse", async () => {
  const criteria = ["All done (check: `test -e done`)", "No JavaScript (measure: `ls | grep -c js$`, down to 0)"];
  const { spawn, land, read } = open(criteria, { "a.js": "", "b.js": "" });
  const nova = await spawn("nova", { doneWhen: ["test -e keel"] });
  nova.commit({ mast: "" });
  expect((await land("nova")).text).toContain("test -e keel: it does not pass");
  nova.reads();
  nova.git("rm", "a.js");
  nova.commit({ keel: "oak" });
  expect(await land("nova")).toMatchObject({ state: "landed", checks: 2 });
  const oak = await spawn("oak");
  oak.git("rm", "keel");
  oak.commit({ "c.js": "" });
  expect((await land("oak")).text).toMatch(/test -e keel: it passes on the target.*is 1 on the target, and 2 with/s);
  expect([read("keel"), oak.git("branch", "--show-current")]).toEqual(["oak", "relaygent/oak"]);
});

test("an untracked file beside an agent's commits is asked about, unless one of its checks made it", async () => {
  const { spawn, land, git, verb } = open();
  const nova = await spawn("nova", { doneWhen: ["touch coverage"] });
  nova.commit({ keel: "" });
  await verb("check", { agent: "nova" });
  put(nova.folder, { password: "hunter2" });
  expect((await land("nova")).text).toContain("These files are untracked: password.");
  nova.reads();
  rmSync(join(nova.folder, "password"));
  expect([(await land("nova")).state, git("ls-files"), nova.git("status", "-s")]).toEqual([
    "landed",
    "a.txt\nkeel",
    "?? coverage",
  ]);
});

test("a worktree that has left its commits behind is not said to have landed", async () => {
  const { spawn, land } = open();
  const nova = await spawn("nova");
  nova.commit({ keel: "" });
  nova.git("checkout", "--detach", "main");
  expect((await land("nova")).text).toContain("has left the commits of relaygent/nova");
});

test("work that changes a protected file does not land", async () => {
  const { spawn, land } = open(["It stays (protect: `*.txt`)"]);
  const nova = await spawn("nova");
  nova.commit({ "a.txt": "weakened\n", "b.md": "" });
  expect((await land("nova")).text).toContain("It changes protected files: a.txt.");
});

test("with no check it says so; uncommitted work is committed, and what checks leave behind is not", async () => {
  const { spawn, land, git, verb } = open();
  const [nova, oak] = [await spawn("nova"), await spawn("oak", { doneWhen: ["touch coverage; echo x >> a.txt"] })];
  expect((await land("nova")).text).toContain("nothing to land");
  await nova.acts(1, { "new.txt": "" });
  oak.commit({ oak: "" });
  const waiting = async () => (await verb("report")).unlanded.map(({ agent, note }) => `${agent} ${note}`);
  expect(await waiting()).toEqual(["nova has uncommitted changes", "oak has commits to land"]);
  expect((await land("nova")).text).toMatch(/landed unchecked on main: 1 commit.*committed for it: new\.txt/);
  expect((await land("oak")).text).toMatch(/checks left in its worktree was removed.*undo @\d/);
  expect(await waiting()).toEqual([]);
  expect([git("ls-files"), git("show", "main:a.txt"), oak.git("status", "-s")]).toEqual([
    "a.txt\nnew.txt\noak",
    "one",
    "",
  ]);
  await expect(land("main")).rejects.toThrow("no branch of its own");
});

test("a conflict goes back to its agent, markers never land, and the owner is told after three tries", async () => {
  const { spawn, land, reaches, main, read, alertTexts } = open();
  const nova = await spawn("nova");
  nova.commit({ "a.txt": "nova\n" });
  main.commit({ "a.txt": "owner\n" });
  expect((await land("nova")).text).toContain("conflicts with main in a.txt");
  for (let tries = 0; tries < 3; tries++) {
    await until(() => /conflicts with main in a\.txt.*resolve/s.test(nova.reads()));
    await nova.acts(1, () => tries || nova.commit({}));
  }
  await reaches(nova, "failed");
  expect([alertTexts(), read("a.txt")]).toEqual([expect.stringMatching(/a\.txt.*`relaygent land nova`/s), "owner\n"]);
  nova.commit({ "a.txt": "both\n" });
  expect([(await land("nova")).state, read("a.txt"), alertTexts()]).toEqual(["landed", "both\n", ""]);
});

test("the work of an ended agent lands too, and its conflict leaves the worktree clean", async () => {
  const { spawn, land, end, main, git } = open();
  const [nova, oak] = [await spawn("nova"), await spawn("oak")];
  nova.commit({ "a.txt": "nova\n" });
  oak.commit({ "b.txt": "oak\n" });
  main.commit({ "a.txt": "owner\n" });
  git("switch", "-c", "elsewhere");
  for (const agent of [nova, oak]) end(agent);
  expect(await land("nova")).toMatchObject({
    state: "failed",
    text: expect.stringContaining("Run `git merge main` in"),
  });
  expect([nova.git("status", "-s"), (await land("oak")).state]).toEqual(["", "landed"]);
  expect([git("show", "main:b.txt"), git("ls-files"), git("branch", "--show-current")]).toEqual([
    "oak",
    "a.txt",
    "elsewhere",
  ]);
});

test("the owner's uncommitted edits stay as they are, and those in the way are named", async () => {
  const { spawn, land, git, cwd } = open([], { "a.txt": "one\n", "b.txt": "one\n", ".gitignore": "*.local\n" });
  git("config", "merge.autoStash", "true");
  const nova = await spawn("nova");
  put(nova.folder, { "x.local": "nova\n" });
  nova.git("add", "--force", "x.local");
  nova.commit({ "a.txt": "nova\n", "new.txt": "nova\n" });
  put(cwd, { "a.txt": "mine\n", "b.txt": "mine\n", "new.txt": "mine\n", "x.local": "mine\n" });
  const before = [filesOf(cwd), git("for-each-ref")];
  expect((await land("nova")).text).toContain("in the way: a.txt, new.txt, x.local.");
  expect([filesOf(cwd), git("for-each-ref")]).toEqual(before);
  for (const path of ["new.txt", "x.local"]) rmSync(join(cwd, path));
  git("checkout", "a.txt");
  expect([(await land("nova")).state, git("status", "-s"), git("stash", "list")]).toEqual(["landed", "M b.txt", ""]);
});

test("a move that a kill cut short is completed, and a worktree that it left on the target is put back", async () => {
  const { spawn, verb, git, cwd, db } = openProject({ "a.txt": "one\n", "gone.txt": "x" });
  const nova = await spawn("nova");
  nova.git("rm", "gone.txt");
  nova.commit({ "a.txt": "nova\n", "new.txt": "nova\n", "z.txt": "z" });
  const { id } = addLanding(db, { member: nova.runner.timeline.member, target: "main", byOwner: true });
  updateLanding(db, id, { checking: { branch: "relaygent/nova", commit: nova.git("rev-parse", "HEAD") } });
  nova.git("checkout", "--detach", "main");
  put(nova.folder, { coverage: "" });
  put(cwd, { "a.txt": "nova\n", "new.txt": "nova\n" });
  rmSync(join(cwd, "gone.txt"));
  expect([(await verb("land", { agent: "nova" })).state, git("status", "-s"), git("ls-files")]).toEqual([
    "landed",
    "",
    "a.txt\nnew.txt\nz.txt",
  ]);
});

test("the target's folder waits for a step to end, and a check gives way when its agent is woken", async () => {
  const [gate, began] = [join(scratch(), "gate"), join(scratch(), "began")];
  const { spawn, land, main, cwd, lines } = open([
    `Slow (check: \`touch ${began}; until [ -e ${gate} ]; do sleep 0.05; done\`)`,
  ]);
  const nova = await spawn("nova");
  nova.commit({ "b.txt": "nova\n" });
  await main.wake();
  const landing = land("nova");
  await until(() => existsSync(began));
  await nova.runner.holds.pass();
  await nova.acts(1, () => nova.commit({ "c.txt": "nova\n" }));
  put("/", { [gate]: "" });
  await delay(1500);
  expect(existsSync(join(cwd, "b.txt"))).toBe(false);
  await until(async () => (await main.runner.holds.pass(), existsSync(join(cwd, "c.txt"))));
  await main.rest();
  expect([(await landing).state, await lines({ generation: 1 })]).toEqual(["landed", []]);
});
