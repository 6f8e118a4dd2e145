import { expect, test } from "vitest";
import { packParcel, parcelFile, takeCommits, takeFiles } from "../../harness/work/parcel.ts";
import { prune } from "../../harness/work/prune.ts";
import { addWorktree, prepareWorktree } from "../../harness/work/worktrees.ts";
import { gitIn, script } from "../support/git.ts";
import { openHome, put } from "../support/setup.ts";
import { filesOf, openProject } from "../support/work.ts";

test("a new worktree gets the included files, and then the hook, whose failure is shown", async () => {
  const project = openProject({
    ".gitignore": ".env\n*.key\nlocal/\n",
    ".worktreeinclude": "\ufeff.env\r\nlocal/\r\nnote\r\n",
  });
  put(project.cwd, { ".env": "A=1\n", "a.key": "no", "local/x": "x", note: "not ignored" });
  script(project.home.hooks, "setup-worktree", "cp .env seen");
  const made = await addWorktree(project, { id: 1, name: "nova", cwd: project.cwd });
  await prepareWorktree(project, made);
  expect(Object.keys(filesOf(made.path)).sort()).toEqual([".env", ".gitignore", ".worktreeinclude", "local/x", "seen"]);

  script(project.home.hooks, "setup-worktree", "echo no network; exit 3");
  await expect(project.verb("use_worktree")).rejects.toThrow(/exit status 3.*no network/s);
  expect(project.git("branch", "--list", "relaygent/main")).toBe("");
});

test("prune names what cannot be had again, and keeps it", async () => {
  const { spawn, db, cwd } = openProject({ ".gitignore": "build/\nnode_modules/\n.env\n" });
  put(cwd, { ".env": "A=1\n" });
  const [plain, written, detached] = [await spawn("plain"), await spawn("written"), await spawn("detached")];
  put(plain.folder, { "node_modules/x/index.js": "", ".env": "A=1\n" });
  put(written.folder, { "build/notes.txt": "By hand.", ".env": "A=2\n" });
  detached.git("checkout", "--detach");
  detached.commit({ idea: "" });
  const commit = detached.git("rev-parse", "--short", "HEAD");
  detached.git("checkout", "relaygent/detached");
  expect(await prune(db, () => undefined, false)).toMatchObject({
    removed: [{ branch: "relaygent/plain" }],
    kept: [{ why: expect.stringContaining("in .env, build/") }, { why: expect.stringContaining(commit) }],
  });
  expect((await prune(db, () => undefined, true)).kept).toMatchObject([{ branch: "relaygent/detached" }]);
});

test("work that moves brings its commits, and its untracked files enter neither repository", async () => {
  const [here, there] = [openProject(), openHome()];
  here.git("clone", here.cwd, there.cwd);
  here.main.commit({ "b.txt": "committed\n" });
  put(here.cwd, { ".env": "PASSWORD=hunter2\n", "a.txt": "edited\n" });
  const { checkpoint, pack } = await packParcel(here, [gitIn(there.cwd)("rev-parse", "HEAD")]);
  put("/", { [parcelFile(there.home, checkpoint)]: pack });
  const { path } = await addWorktree(
    there,
    { id: 1, name: "nova", cwd: there.cwd },
    { base: await takeCommits(there, checkpoint) },
  );
  await takeFiles({ home: there.home, cwd: path }, checkpoint);
  expect([filesOf(path), gitIn(path)("status", "-s")]).toEqual([filesOf(here.cwd), "M a.txt\n?? .env"]);
  const blob = here.git("hash-object", ".env");
  for (const folder of [here.cwd, path]) {
    expect(gitIn(folder)("cat-file", "--batch-all-objects", "--batch-check")).not.toContain(blob);
    expect(gitIn(folder)("fsck", "--no-dangling")).toBe("");
  }
});
