import { cpSync, existsSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { callOf } from "../engines/calls.ts";
import { findRepository, git, gitPath, resolveRevision } from "../lib/git.ts";
import type { Services } from "../relay/services.ts";
import { changedAt, DETACHES, wasWriting } from "../work/authorship.ts";
import { MADE } from "../work/project-files.ts";
import { uncommittedIn } from "../work/workspace.ts";
import { branchOf } from "../work/worktrees.ts";
import type { Review } from "./records.ts";

const MOVES_GIT =
  /\bgit\b.*\b(add|am|checkout|cherry-pick|commit|merge|mv|pull|rebase|reset|restore|revert|rm|stash|switch)\b/;

type Needs = Pick<Services, "events" | "trees">;

type RepositoryState = NonNullable<Review["repository"]>;

/** Notes that before a review. A copy of the index goes into `kept`. */
export async function noteRepository(folder: string, kept: string): Promise<RepositoryState | undefined> {
  if (!(await findRepository(folder))) return undefined;
  const [head, branch, ignored, index] = await Promise.all([
    resolveRevision(folder, "HEAD"),
    branchOf(folder),
    ignoredIn(folder),
    gitPath(folder, "index"),
  ]);
  if (existsSync(index)) cpSync(index, `${kept}.index`, { preserveTimestamps: true });
  return { head, branch, ignored };
}

/**
 * Takes back what a reviewer did in the builder's folder, whose files are now `now`, and returns what that was. A file
 * that changed while none of its calls ran is someone else's, and stays. What is replaced is copied into `kept`.
 */
export async function putBack({ events, trees }: Needs, review: Review, now: string, kept: string): Promise<string[]> {
  const { agent, tree, folder, repository } = review;
  const calls = events.latest(agent, "call", -1).filter(({ data }) => callOf(data.tool, {}).writes);
  const detaches = calls.some(({ data }) => DETACHES.test(data.text) || data.text.includes("run_in_background"));
  const isIts = (path: string): boolean => detaches || wasWriting(events, agent, changedAt(join(folder, path)) ?? 0);
  // A file that is gone has no time, and bringing it back loses nothing.
  const changed = (await trees.changes(tree, now, [])).filter(({ path, after }) =>
    after ? isIts(path) : calls.length,
  );
  const remove = (path: string): void => {
    const copy = { recursive: true, verbatimSymlinks: true };
    if (!MADE.test(basename(path))) cpSync(join(folder, path), join(kept, path), copy);
    rmSync(join(folder, path), { recursive: true });
  };
  for (const { path, after } of changed) if (after) remove(path);
  const restored = changed.filter(({ before }) => before).map(({ path }) => path);
  if (restored.length) await trees.writeOut(tree, folder, restored);
  const moved =
    repository && calls.some(({ data }) => MOVES_GIT.test(data.text)) && (await moveBack(folder, repository, kept));
  rmSync(`${kept}.index`, { force: true });
  // Only now, with the builder's own ignore rules back.
  const known = new Set(repository?.ignored);
  const made = repository ? (await ignoredIn(folder)).filter((path) => !known.has(path) && isIts(path)) : [];
  for (const path of made) remove(path);
  return [...changed.map(({ path }) => path), ...made, ...(moved ? [moved] : [])];
}

/** Its commits stay in the reflog. */
async function moveBack(folder: string, { head, branch }: RepositoryState, kept: string): Promise<string | undefined> {
  const [headNow, branchNow] = await Promise.all([resolveRevision(folder, "HEAD"), branchOf(folder)]);
  if (existsSync(`${kept}.index`)) {
    cpSync(`${kept}.index`, await gitPath(folder, "index"), { preserveTimestamps: true });
  }
  if (!head || (head === headNow && branch === branchNow)) return undefined;
  if (branch) await git(folder, ["symbolic-ref", "HEAD", `refs/heads/${branch}`]);
  await git(folder, ["update-ref", ...(branch ? [] : ["--no-deref"]), "-m", "Put back after a review", "HEAD", head]);
  return `HEAD, which was at ${headNow?.slice(0, 7)}`;
}

/** A folder stands for all within it only where a rule ignores the folder itself. */
async function ignoredIn(folder: string): Promise<string[]> {
  const statuses = await uncommittedIn(folder, ["--ignored=matching"]);
  return [...statuses].flatMap(([path, status]) => (status === "!!" ? path : []));
}
