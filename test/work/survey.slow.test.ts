import { rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { homeAt } from "../../harness/home/layout.ts";
import { WorkspaceReader } from "../../harness/work/survey.ts";
import { repository } from "../support/git.ts";
import { openHome, put, scratch } from "../support/setup.ts";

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
  await home.moves(() => {});
  expect([await home.moves(() => {}), await home.moves(() => put(home.cwd, { b: "b" }))]).toEqual([false, true]);
  rmSync(join(home.cwd, ".git/index"));
  git("reset");
  await home.moves(() => {});
  expect(home.texts()).toBe("");
});
