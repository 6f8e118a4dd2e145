import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isHostEntry } from "../../harness/config/sections/sandbox.ts";
import { entryFor, hostsIn, isListed } from "../../harness/sandbox/hosts.ts";
import { joinLimits, mayRead, mayWrite } from "../../harness/sandbox/limits.ts";
import { keepInStep } from "../../harness/sandbox/logins.ts";
import { holdPlace, removePlaceholder } from "../../harness/sandbox/placeholders.ts";
import { refusalsIn } from "../../harness/sandbox/refusals.ts";
import { repositoryOf } from "../../harness/sandbox/repository.ts";
import { put, scratch } from "../support/setup.ts";

test.each([
  ["example.com", "EXAMPLE.com.", 443, true],
  ["example.com", "notexample.com", 443, false],
  ["example.com", "a.example.com", 443, false],
  ["*.example.com", "a.b.example.com", 443, true],
  ["*.example.com", "example.com.other.test", 443, false],
  ["example.com:8080", "example.com", 443, false],
  ["localhost:5432", "127.0.0.1", 5432, true],
  ["127.0.0.1:5432", "[::1]", 5432, true],
  ["localhost:5432", "localhost", 5433, false],
  ["localhost", "localhost", 80, false],
])("the entry %s admits %s:%d: %s", (entry, host, port, expected) => {
  expect(isListed([entry], host, port)).toBe(expected);
});

test("the entry that a refusal offers is valid, and admits what was refused", () => {
  fc.assert(
    fc.property(
      fc.oneof(fc.domain(), fc.ipV4(), fc.constant("localhost")),
      fc.integer({ min: 1, max: 65_535 }),
      (host, port) => {
        const entry = entryFor(host, port);
        return (
          isHostEntry(entry) &&
          isListed([entry], host, port) &&
          hostsIn([`url = "https://${host}:${port}/v1"`])[0] === entry
        );
      },
    ),
  );
  expect(["*", "*.com", "localhost", "a b", "http://a.test"].filter(isHostEntry)).toEqual([]);
});

test("the innermost rule decides", () => {
  const limits = joinLimits({
    write: ["/p", "/p/h/kb"],
    hide: ["/p/h"],
    guard: ["/p/h/kb/intent.md"],
    show: ["/p/h/files"],
  });
  const paths = ["/p/a", "/p2", "/p/h/token", "/p/h/kb/a.md", "/p/h/kb/intent.md", "/p/h/files/a"];
  expect(paths.filter((path) => mayWrite(limits, path))).toEqual(["/p/a", "/p/h/kb/a.md"]);
  expect(paths.filter((path) => !mayRead(limits, path))).toEqual(["/p/h/token"]);
});

test("a complaint is a refusal only where the limits explain it", () => {
  const root = scratch({ "keys/id": "", "data/a": "", "work/.git/config": "" });
  const limits = joinLimits({ write: [`${root}/work`], hide: [`${root}/keys`], guard: [`${root}/work/.git/config`] });
  const found = (line: string) =>
    refusalsIn(line.replaceAll("@", root), `${root}/work`, limits, () => false).map(({ kind, target, remedy }) =>
      `${kind} ${target} ${remedy}`.replaceAll(root, "@"),
    );
  expect(found("/bin/bash: line 1: @/data/b: Read-only file system")).toEqual(["write @/data/b @/data"]);
  expect(found("mkdir: cannot create directory ‘../data/new’: Read-only file system")).toEqual([
    "write @/data/new @/data",
  ]);
  expect(found("Error: EROFS: read-only file system, open '@/data/a b'")[0]).toBe("write @/data/a b @/data");
  expect(found("error: could not write config file .git/config: Device or resource busy")).toEqual([
    "write @/work/.git/config undefined",
  ]);
  expect(found("cat: @/keys/id: No such file or directory")).toEqual(["read @/keys/id @/keys/id"]);
  for (const other of ["cat: @/keys/none: No such file or directory", "cat: @/data/none: No such file or directory"]) {
    expect(found(other)).toEqual([]);
  }
  expect(found("kill: (1) - Operation not permitted\nThe test 'EPERM is handled' passes")).toEqual([]);
  fc.assert(
    fc.property(fc.string({ unit: "binary", maxLength: 400 }), (text) =>
      refusalsIn(`EROFS '${text}' /${text}`, root, limits, () => true).every(({ remedy }) => remedy === undefined),
    ),
  );
});

test("a login is renewed from either side, and a link in the copy's place leads nowhere", () => {
  const root = scratch({ owners: '{"t":1}', key: '{"private":true}' });
  const [owners, copy] = [join(root, "owners"), join(root, "copy")];
  const step = keepInStep({ owners, copy });
  const after = (files: Record<string, string>) => (
    put(root, files), step(), [owners, copy].map((path) => readFileSync(path, "utf8"))
  );
  expect(after({})).toEqual(['{"t":1}', '{"t":1}']);
  expect(after({ copy: '{"t":' })[0]).toBe('{"t":1}');
  expect(after({ copy: '{"t":2}' })).toEqual(['{"t":2}', '{"t":2}']);
  expect(after({ owners: '{"t":3}', copy: '{"t":4}' })).toEqual(['{"t":3}', '{"t":3}']);
  rmSync(copy);
  symlinkSync(join(root, "key"), copy);
  expect(after({})[0]).toBe('{"t":3}');
  expect(after({ owners: '{"t":5}' })[1]).toBe('{"t":5}');
  expect(readFileSync(join(root, "key"), "utf8")).toBe('{"private":true}');
});

test("a .git that names someone else's repository gives no access to it", () => {
  const root = scratch({
    "theirs/.git/objects/a": "",
    "theirs/.git/config": "",
    "theirs/.git/worktrees/w/gitdir": "/w/.git",
  });
  for (const named of ["theirs/.git", "theirs/.git/worktrees/w"]) {
    put(root, { "mine/.git": `gitdir: ${root}/${named}\n` });
    expect(repositoryOf(join(root, "mine"))).toBeUndefined();
  }
  put(root, { "theirs/.git/worktrees/w/gitdir": `${root}/mine/.git\n` });
  expect(repositoryOf(join(root, "mine"))?.common).toBe(`${root}/theirs/.git`);
});

test("a placeholder goes, and what the owner has put in it stays", () => {
  const root = scratch({});
  mkdirSync(join(root, "theirs"));
  for (const name of ["a", "b", "theirs"]) holdPlace(join(root, name));
  put(root, { "b/settings.json": "{}" });
  for (const name of ["a", "b", "theirs"]) removePlaceholder(join(root, name));
  const paths = ["a", "b/.gitignore", "b/settings.json", "theirs"];
  expect(paths.filter((path) => existsSync(join(root, path)))).toEqual(["b/settings.json", "theirs"]);
});
