import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { homeAt } from "../../harness/home/layout.ts";
import { Trees } from "../../harness/work/trees.ts";
import { put, scratch } from "../support/setup.ts";

const git = (cwd: string, ...args: string[]) =>
  execFileSync("git", args, { cwd, env: { PATH: process.env.PATH }, stdio: "pipe" });

test("no trick with the project's index, ignore rules or inner repositories hides a change", async () => {
  const folder = scratch({
    "a.txt": "a",
    "b.txt": "b",
    "gone\n.txt": "c",
    "inner/c.txt": "c",
    ".gitignore": "out/\n",
    "out/x": "x",
    "out/golden": "g",
  });
  git(folder, "init");
  git(join(folder, "inner"), "init");
  git(folder, "add", "a.txt");
  const trees = new Trees(homeAt(scratch()));
  const { tree: before } = await trees.take("main", folder, ["out/golden"]);
  git(folder, "update-index", "--assume-unchanged", "a.txt");
  put(folder, {
    "a.txt": "A",
    "b.txt": "B",
    ".git/info/exclude": "b.txt\n",
    "inner/c.txt": "C",
    "out/x": "X",
    "out/golden": "G",
  });
  rmSync(join(folder, "gone\n.txt"));
  const { tree: after } = await trees.take("main", folder, ["out/golden"]);
  expect((await trees.changes(before, after)).map(({ path }) => path)).toEqual([
    "a.txt",
    "b.txt",
    "gone\n.txt",
    "inner/c.txt",
    "out/golden",
  ]);
  expect((await trees.changes(before, after, ["inner", "**/a.txt"])).map(({ path }) => path)).toEqual([
    "a.txt",
    "inner/c.txt",
  ]);
  expect(await trees.read([`${before}:a.txt`, `${after}:none`, `${after}:inner`, `${after}:b.txt`])).toEqual([
    "a",
    undefined,
    undefined,
    "B",
  ]);
});

test("outside a repository too, files come back byte for byte, whatever their attributes say", async () => {
  const folder = scratch({ ".gitattributes": "* text eol=lf ident\n", "a.txt": "$Id$\r\n", "node_modules/x": "x" });
  const trees = new Trees(homeAt(scratch()));
  const { tree } = await trees.take("main", folder);
  const target = scratch();
  await trees.writeOut(tree, target);
  expect(readFileSync(join(target, "a.txt"), "utf8")).toBe("$Id$\r\n");
  expect([await trees.hasAny(tree, ["*.txt"]), await trees.hasAny(tree, ["node_modules"])]).toEqual([true, false]);
});
