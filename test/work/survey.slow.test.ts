import { existsSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { homeAt } from "../../harness/home/layout.ts";
import { isAlive } from "../../harness/lib/processes.ts";
import { WorkspaceReader } from "../../harness/work/survey.ts";
import { asUser, gitIn, repository, script } from "../support/git.ts";
import { openHome, put, scratch } from "../support/setup.ts";
import { until } from "../support/wait.ts";

function open() {
  const home = openHome();
  const { workspaceReader } = home.runners.get("main");
  let steps = 0;
  const moves = (change: () => unknown) => (change(), workspaceReader.hasChanged({ id: "s", steps: ++steps }));
  return Object.assign(home, {
    workspaceReader,
    moves,
    texts: () =>
      home.alerts
        .open()
        .map(({ text }) => text)
        .join(),
  });
}

test.each([true, false])("only content is progress (in a repository: %s)", async (inRepository) => {
  const { cwd, home, moves } = open();
  const git = inRepository ? repository(cwd) : undefined;
  const write = (text: string) => () => put(cwd, { "a.txt": text, "new/b.txt": "b" });
  await moves(write("two\n"));
  await moves(() => put(home.kb, { "note.md": "A note." }));
  expect([
    await moves(write("two\n")),
    await moves(() => utimesSync(join(cwd, "a.txt"), 1, 1)),
    await moves(() => put(home.kb, { "note.md": "A note.", "letters/main/1.md": "A letter." })),
    await moves(() => git?.("commit", "--allow-empty", "-m", "Nothing")),
    await moves(() => git?.("add", "new")),
  ]).toEqual([false, false, false, false, false]);
  expect([
    await moves(write("owt\n")),
    await moves(() => put(home.kb, { "note.md": "A tone." })),
    await moves(() => rmSync(join(cwd, "new/b.txt"))),
  ]).toEqual([true, true, true]);
});

test.each(["submodule", "untracked", "ignored", "no project"])(
  "work in an inner repository is progress: %s",
  async (kind) => {
    const { cwd, moves } = open();
    const outer =
      kind === "no project" ? undefined : repository(cwd, { ".gitignore": kind === "ignored" ? "libs/" : "" });
    const inner = repository(join(cwd, "libs/inner"));
    if (kind === "submodule") {
      outer("submodule", "add", "./libs/inner", "libs/inner");
      outer("config", "submodule.libs/inner.ignore", "all");
      outer("commit", "-m", "Add it");
    }
    const edit = (text: string) => put(inner.folder, { "a.txt": text });
    await moves(() => {});
    expect([
      await moves(() => inner("commit", "--allow-empty", "-m", "Nothing")),
      await moves(() => (edit("2"), inner("commit", "-am", "Two"))),
      await moves(() => (edit("3"), inner("commit", "-am", "Three"))),
      await moves(() => edit("4")),
      await moves(() => edit("5")),
      await moves(() => edit("5")),
    ]).toEqual([false, true, true, true, true, false]);
  },
);

test("a home inside the project is not the project's work", async () => {
  const home = openHome();
  const project = scratch();
  repository(project, { ".gitignore": "home/" });
  const inside = homeAt(join(project, "home"));
  const kb = repository(inside.kb);
  const workspaceReader = new WorkspaceReader({ ...home, home: inside }, "main", () => project);
  const before = await workspaceReader.fingerprint();
  put(inside.kb, { "handoff.md": "A letter." });
  kb("add", ".");
  kb("commit", "-m", "Hand off");
  await workspaceReader.refresh();
  expect([await workspaceReader.fingerprint(), typeof before]).toEqual([before, "string"]);
});

test("a failing git is an alert of that agent's alone, which the packet repeats, and progress still shows", async () => {
  const home = open();
  const git = repository(home.cwd);
  home.alerts.raise("checkpoint", "From an earlier release.");
  put(home.cwd, { ".git/index": "damaged" });
  await home.workspaceReader.refresh();
  const other = repository();
  await new WorkspaceReader(home, "other", () => other.folder).refresh();
  expect(home.alerts.open()).toMatchObject([
    { key: "checkpoint:main", text: expect.stringMatching(/git status failed.*index/) },
  ]);
  expect((await home.verb("orient")).text).toMatch(/changes are not known.*git status failed/);
  expect((await home.verb("report")).alerts.at(-1).text).toContain("lacks the commits");
  await expect(home.verb("diff", { generation: 1 })).rejects.toThrow("git status failed");
  await home.moves(() => {});
  expect([await home.moves(() => {}), await home.moves(() => put(home.cwd, { b: "b" }))]).toEqual([false, true]);
  rmSync(join(home.cwd, ".git/index"));
  git("reset");
  await home.moves(() => {});
  expect(home.texts()).toBe("");
});

test("checkpoints, diff and packet follow the agent into a worktree, whatever the user's settings", async () => {
  asUser({
    ".gitconfig": `[color]\nui=always\ndiff=always\n[diff]\nnoprefix=true\ncontext=0\nexternal=false\n[status]\nshowUntrackedFiles=no
      [log]\nshowSignature=true\nshowRoot=false\n[commit]\ngpgSign=true\n[core]\nautocrlf=true\nsafecrlf=true\n[i18n]\nlogOutputEncoding=UTF-16`,
  });
  const home = open();
  const git = repository(home.cwd);
  const worktree = join(home.cwd, ".claude/worktrees/x");
  let folder = home.cwd;
  const workspaceReader = new WorkspaceReader(home, "main", () => folder);
  await workspaceReader.refresh();
  await workspaceReader.saveCheckpoint(0);
  git("worktree", "add", "-b", "x", worktree);
  gitIn(worktree)("commit", "--allow-empty", "-m", "There");
  folder = worktree;
  put(worktree, { "né w.txt": "new\n" });
  expect(await workspaceReader.refresh()).toMatchObject({
    folder,
    branch: "x",
    commits: [expect.stringMatching(/^\w+ There$/), expect.anything()],
  });
  await workspaceReader.saveCheckpoint(1);
  const ref = git("for-each-ref", "--format=%(refname)", "refs/relaygent/*/main/1");
  expect([git("log", "-1", "--format=%s", `${ref}^`), git("show", `${ref}:né w.txt`), home.texts()]).toEqual([
    "There",
    "new",
    "",
  ]);
  expect((await home.checkpoints.diff(folder, "main", 1, "--patch")).diff).toMatch(
    /^diff --git a\/né w.txt b\/né w.txt\n.*\n\+new$/s,
  );
  git("worktree", "remove", "--force", worktree);
  expect(workspaceReader.folder()).toBe(home.cwd);
});

/** A project whose new file passes through a filter that waits for `gate`, on a clock that the test moves. */
async function behindFilter() {
  const home = open();
  const [gate, pid] = [join(scratch(), "gate"), join(scratch(), "pid")];
  const git = repository(home.cwd);
  const body = `echo $$ > ${pid}.new; mv ${pid}.new ${pid}; until [ -e ${gate} ]; do sleep 0.05; done; cat`;
  git("config", "filter.slow.clean", script(home.cwd, ".git/filter", body));
  put(home.cwd, { ".gitattributes": "*.bin filter=slow", "new.bin": "x" });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const survey = home.workspaceReader.refresh();
  await until(() => existsSync(pid));
  vi.advanceTimersByTime(10_000);
  expect(await survey).toMatchObject({ files: [{ path: ".gitattributes" }, { path: "new.bin" }] });
  // The same hang is not waited for again.
  await home.workspaceReader.latest();
  const saved = home.workspaceReader.saveCheckpoint(1);
  vi.advanceTimersByTime(20_000);
  await saved;
  expect(home.texts()).toMatch(/Checkpoint 1 of main is not made.*filter/);
  return { home, git, gate, pid: Number(readFileSync(pid, "utf8")) };
}

test("a hung filter holds nobody up for long, and ends in an alert", async () => {
  const { home, pid } = await behindFilter();
  vi.advanceTimersByTime(35_000);
  await until(() => /update-index did not end within 60 s.*filter/.test(home.texts()));
  expect(isAlive(pid)).toBe(false);
});

test("a slow git still gets its checkpoint", async () => {
  const { home, git, gate } = await behindFilter();
  put("/", { [gate]: "" });
  await until(() => git("for-each-ref", "refs/relaygent") && !home.texts());
  expect(git("show", `${git("for-each-ref", "--format=%(refname)", "refs/relaygent")}:new.bin`)).toBe("x");
});
