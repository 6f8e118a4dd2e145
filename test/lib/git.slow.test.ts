import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { endRunningGit, findRepository, git, gitLog, gitStatus } from "../../harness/lib/git.ts";
import { isAlive } from "../../harness/lib/processes.ts";
import { asUser, repository, script } from "../support/git.ts";
import { put, scratch } from "../support/setup.ts";
import { until } from "../support/wait.ts";

test("status gives every name as it is, and log every subject", async () => {
  const repo = repository();
  const odd = fc.string({ unit: fc.constantFrom(..."ab \n\t\"'\\ò決*".split("")), minLength: 1, maxLength: 6 });
  const names = [...new Set([" lead", "trail ", "R x", "new\nline", ...fc.sample(odd, 40)])].sort();
  put(repo.folder, Object.fromEntries(names.map((name) => [name, ""])));
  const { branch, changes } = await gitStatus(repo.folder, []);
  expect([branch, changes.map(({ path }) => path).sort()]).toEqual(["main", names]);
  repo("commit", "--allow-empty", "-m", 'Però ò "quoted" 決');
  expect((await gitLog(repo.folder, { subject: "%s" }, [])).map(({ subject }) => subject)).toEqual([
    'Però ò "quoted" 決',
    "Start",
  ]);
});

test.each([
  ["filter", ["add", "b.txt"]],
  ["fsmonitor", ["status"]],
  ["hook", ["checkout", "-b", "other"]],
])("a hung %s ends at the deadline, with all its processes", async (kind, args) => {
  const repo = repository();
  const pids = join(scratch(), "pids");
  const body = `trap '' TERM; sleep 1000 & echo $$ $! > ${pids}; wait`;
  const hang = script(repo.folder, kind === "hook" ? ".git/hooks/post-checkout" : ".git/hang", body);
  put(repo.folder, { "b.txt": "b", ".gitattributes": "b.txt filter=slow" });
  if (kind !== "hook") repo("config", kind === "filter" ? "filter.slow.clean" : "core.fsmonitor", hang);
  await expect(git(repo.folder, args, { timeoutMs: 1500 })).rejects.toThrow(
    /did not end within.*filter, hook or fsmonitor/,
  );
  expect(readFileSync(pids, "utf8").split(" ").map(Number).map(isAlive)).toEqual([false, false]);
});

test("a git that is still running can be ended before the process leaves", async () => {
  const repo = repository();
  const pid = join(scratch(), "pid");
  script(repo.folder, ".git/hooks/pre-commit", `echo $$ > ${pid}.new; mv ${pid}.new ${pid}; exec sleep 1000`);
  const failure = git(repo.folder, ["commit", "--allow-empty", "-m", "x"]).catch(String);
  await until(() => existsSync(pid));
  await endRunningGit();
  expect([await failure, isAlive(Number(readFileSync(pid, "utf8")))]).toEqual([
    expect.stringContaining("failed"),
    false,
  ]);
});

test("hooks get no credential, and a remote only the way to the user's", async () => {
  asUser(
    {},
    { ANTHROPIC_API_KEY: "k1", AWS_SECRET_ACCESS_KEY: "k2", NEW_THING: "k3", SSH_AUTH_SOCK: "k4", GH_TOKEN: "k5" },
  );
  const repo = repository();
  repo("config", "alias.environment", "!env");
  const seen = async (scope) => (await git(repo.folder, ["environment"], { scope })).match(/(?<==)k\d$/gm)?.sort();
  expect([await seen("project"), await seen("own"), await seen("remote")]).toEqual([
    undefined,
    undefined,
    ["k4", "k5"],
  ]);
});

test("a silent failure is one, empty input ends, and a damaged repository is not taken for none", async () => {
  const repo = repository();
  put(repo.folder, { "a.txt": "two" });
  await expect(git(repo.folder, ["diff", "--quiet"])).rejects.toThrow("exit code 1");
  expect(await git(repo.folder, ["cat-file", "--batch-check"])).toBe("");
  expect(await findRepository(scratch())).toBeUndefined();
  rmSync(join(repo.folder, ".git/HEAD"));
  await expect(findRepository(repo.folder)).rejects.toThrow("cannot read the repository");
});
