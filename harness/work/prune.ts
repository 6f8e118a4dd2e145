import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { messageOf } from "../lib/errors.ts";
import { pathsIn, readText, statsOf } from "../lib/files.ts";
import { git, gitStatus, resolveRevision } from "../lib/git.ts";
import { firstLines, plural } from "../lib/text.ts";
import { removePlaceholders } from "../relay/confinement/folders.ts";
import type { Database } from "../store/database.ts";
import { MAX_FILE_BYTES } from "./trees.ts";
import { readFolder } from "./workspace.ts";
import { listWorktrees, removeWorktree, type Worktree } from "./worktrees.ts";

export interface Pruned {
  removed: Worktree[];
  kept: (Worktree & { why: string })[];
}

/** Only a package manager or an interpreter writes in these. In `build` or `dist`, a person may have too. */
const INSTALLED = /(^|\/)(node_modules|__pycache__)\/$/;
/** A folder with one of these declares that it can be made again. */
const TAGS = ["CACHEDIR.TAG", "pyvenv.cfg"];

/**
 * Removes each worktree that is not in use and that holds nothing which exists only there. With `ignored`, the owner
 * gives up its ignored files.
 */
export async function prune(
  db: Database,
  useOf: (worktree: Worktree) => string | undefined,
  ignored: boolean,
): Promise<Pruned> {
  const pruned: Pruned = { removed: [], kept: [] };
  for (const worktree of listWorktrees(db)) {
    try {
      const why = useOf(worktree) ?? (await valuables(worktree, ignored));
      if (!why) await removeWorktree(db, worktree, []);
      if (why) pruned.kept.push({ ...worktree, why });
      else pruned.removed.push(worktree);
    } catch (error) {
      pruned.kept.push({ ...worktree, why: messageOf(error) });
    }
  }
  return pruned;
}

async function valuables(worktree: Worktree, withIgnored: boolean): Promise<string> {
  const { path, repository, branch } = worktree;
  const present = existsSync(path);
  removePlaceholders(path);
  const files = present ? (await gitStatus(path, ["--ignored", "--untracked-files=normal"])).changes : [];
  const changed = files.filter(({ status }) => status !== "!!");
  const ignored: string[] = [];
  for (const file of withIgnored ? [] : files.filter(({ status }) => status === "!!")) {
    if (!(await canBeHadAgain(worktree, file.path))) ignored.push(file.path);
  }
  const elsewhere = ["--not", "--exclude=relaygent/*", "--branches", "--exclude=*/relaygent/*", "--remotes", "--tags"];
  const only = async (tips: string[], ...more: string[]): Promise<string[]> =>
    (await git(repository, ["rev-list", "--abbrev-commit", "--ignore-missing", ...tips, ...elsewhere, ...more]))
      .split("\n")
      .filter(Boolean);
  const unmerged = await only([`refs/heads/${branch}`]);
  const tips = await detachedTips(worktree);
  const detached = tips.length ? await only(tips, `refs/heads/${branch}`) : [];
  return [
    changed.length && plural(changed.length, "uncommitted change"),
    unmerged.length && plural(unmerged.length, "unmerged commit"),
    detached.length && `${plural(detached.length, "unmerged commit")} off its branch, such as ${detached[0]}`,
    ignored.length && `ignored files in ${firstLines(ignored, 5).join(", ")}, which \`prune --ignored\` gives up`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** Where the worktree's HEAD is, and each commit that it has left while on no branch. This holds if its folder is gone too. */
async function detachedTips({ path, repository }: Worktree): Promise<string[]> {
  const entries = pathsIn(join(repository, "worktrees"));
  const entry = entries.find(
    (each) => resolve(each, readText(join(each, "gitdir"))?.trim() ?? "") === join(path, ".git"),
  );
  if (!entry) return [];
  const options = { env: { GIT_DIR: entry } };
  const head = await resolveRevision(entry, "HEAD", options);
  const moves = head ? await git(entry, ["log", "--walk-reflogs", "--format=%gs", "HEAD"], options) : "";
  return [head ?? [], moves.match(/(?<=^checkout: moving from )[\da-f]{40,}(?= to )/gm) ?? []].flat();
}

async function canBeHadAgain({ path, source }: Worktree, ignored: string): Promise<boolean> {
  if (INSTALLED.test(ignored) || TAGS.some((tag) => existsSync(join(path, ignored, tag)))) return true;
  if (statsOf(join(path, ignored))?.isSymbolicLink()) return true;
  const inner = ignored.endsWith("/") ? (await readFolder(join(path, ignored), /^$/)).files : [{ path: "" }];
  // As `.worktreeinclude` copied it.
  return inner.every((file) => source && isSame(join(path, ignored, file.path), join(source, ignored, file.path)));
}

function isSame(file: string, other: string): boolean {
  const [ours, theirs] = [statsOf(file), statsOf(other)];
  const mayBe = !!ours?.isFile() && !!theirs?.isFile() && ours.size === theirs.size && ours.size <= MAX_FILE_BYTES;
  return mayBe && readFileSync(file).equals(readFileSync(other));
}
