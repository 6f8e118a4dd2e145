import { join } from "node:path";
import { RelayError } from "../../lib/errors.ts";
import { statsOf } from "../../lib/files.ts";
import { changesBetween, git, gitStatus, resolveRevision } from "../../lib/git.ts";
import { firstLines } from "../../lib/text.ts";
import type { Passed } from "./records.ts";

export async function tipOf(repository: string, target: string): Promise<string> {
  const tip = await resolveRevision(repository, `refs/heads/${target}`);
  if (tip) return tip;
  throw new RelayError(`The branch ${target} is gone.`, "Make it again, or merge the work by hand.");
}

/** The folder in which the branch is checked out, if there is one. */
export async function checkoutOf(repository: string, target: string): Promise<string | undefined> {
  const folder = await git(repository, ["for-each-ref", "--format=%(worktreepath)", `refs/heads/${target}`]);
  return folder || undefined;
}

/** Moves the branch by fast-forward, with its folder. Returns false if it is no longer where the checks saw it. */
export async function moveTarget(
  repository: string,
  target: string,
  folder: string | undefined,
  passed: Passed,
): Promise<boolean> {
  const { from, commit } = passed;
  const [tip, at] = await Promise.all([tipOf(repository, target), checkoutOf(repository, target)]);
  if (tip !== from || at !== folder) return false;
  if (!folder) {
    // Unlike `update-ref`, this refuses a branch that is being rebased.
    await git(repository, [
      "fetch",
      "--no-write-fetch-head",
      "--no-auto-gc",
      "--no-recurse-submodules",
      ".",
      `${commit}:refs/heads/${target}`,
    ]);
    return true;
  }
  const fixed = [
    "--ff-only",
    "--no-squash",
    "--no-autostash",
    "--no-overwrite-ignore",
    "--no-verify-signatures",
    "--no-stat",
  ];
  const forward = (): Promise<string> => git(folder, ["merge", ...fixed, commit]);
  try {
    await forward();
  } catch (error) {
    const now = await tipOf(repository, target);
    // A hook that hangs after the merge does not take it back.
    if (now !== from) return now === commit;
    const { written, inTheWay } = await obstacles(folder, passed);
    if (inTheWay.length) {
      throw new RelayError(
        `Uncommitted changes in ${folder} are in the way: ${firstLines(inTheWay, 30).join(", ")}.`,
        "Commit them, or move them away.",
      );
    }
    if (!written.length) throw error;
    const input = written.map((path) => `:(literal)${path}\0`).join("");
    await git(folder, ["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", commit], { input });
    await forward();
  }
  return true;
}

/** Of the files that the move changes: those that hold its content already, as after a kill, and those that hold another. */
async function obstacles(folder: string, { from, commit }: Passed): Promise<{ written: string[]; inTheWay: string[] }> {
  const [entries, { changes }] = await Promise.all([
    changesBetween(folder, [from, commit], ["--no-renames"]),
    gitStatus(folder, ["--untracked-files=all"]),
  ]);
  const statuses = new Map(changes.map(({ path, status }) => [path, status]));
  const found: { written: string[]; inTheWay: string[] } = { written: [], inTheWay: [] };
  for (const { path, before, after } of entries) {
    const [stats, status] = [statsOf(join(folder, path)), statuses.get(path)];
    if (!status && !(!before && stats && !stats.isDirectory())) continue;
    // Git removes a file before it writes it anew.
    if (status === " D" && after) continue;
    const isStaged = /^[^ ?]/.test(status ?? "");
    const isWritten = stats ? stats.isFile() && (await git(folder, ["hash-object", "--", path])) === after : !after;
    if (isWritten && !isStaged) found.written.push(path);
    else if (!isWritten || status?.[1] !== " ") found.inTheWay.push(path);
  }
  return found;
}
