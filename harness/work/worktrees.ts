import { createHash } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { RelayError } from "../lib/errors.ts";
import { isInside } from "../lib/files.ts";
import { findRepository, git, resolveRevision } from "../lib/git.ts";
import { endMarked } from "../lib/processes.ts";
import type { Confined } from "../relay/confinement/confinement.ts";
import type { Services } from "../relay/services.ts";
import type { Database } from "../store/database.ts";
import { copyIncluded, runSetupHook, setupHookOf } from "./setup-worktree.ts";
import { uncommittedIn } from "./workspace.ts";

export interface Worktree {
  path: string;
  /** The id of a spawned agent, or 0 for `main`. */
  member: number;
  repository: string;
  branch: string;
  /** The commit that the branch began at. */
  base: string;
  /** The checkout that it was made from, and the branch which that was on. Format 1 kept neither. */
  source: string | null;
  target: string | null;
}

export interface Origin {
  /** Instead of the commit and the branch that the folder is at. */
  base?: string;
  target?: string;
  /** Where to work, from the repository's root. */
  folder?: string;
}

/** Branches from the commit that `cwd` is at. Returns the same folder within the new worktree. */
export async function addWorktree(
  { db, home }: Pick<Services, "db" | "home">,
  { id, name, cwd }: { id: number; name: string; cwd: string },
  origin: Origin = {},
): Promise<Worktree & { cwd: string }> {
  const source = await findRepository(cwd);
  const base = source && (await resolveRevision(source, origin.base ?? "HEAD"));
  if (!source || !base) {
    throw new RelayError(
      `A worktree needs a git repository with a commit, and ${cwd} is none.`,
      "Commit there first, or go without a worktree.",
    );
  }
  const [repository, branches, target] = await Promise.all([
    repositoryOf(source),
    git(source, ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/relaygent"]),
    origin.target ?? branchOf(source),
  ]);
  const placeFor = (count: number): Pick<Worktree, "path" | "branch"> => {
    const label = count > 1 ? `${name}.${count}` : name;
    const place = { path: join(realpathSync(home.root), "worktrees", label), branch: `relaygent/${label}` };
    return existsSync(place.path) || branches.split("\n").includes(place.branch) ? placeFor(count + 1) : place;
  };
  const { path, branch } = placeFor(1);
  const sql = "INSERT OR REPLACE INTO worktrees VALUES (?, ?, ?, ?, ?, ?, ?)";
  db.durably(() => db.run(sql, path, id, repository, branch, base, source, target));
  await git(source, ["worktree", "add", "--no-track", "-b", branch, path, base]);
  const within = resolve(path, origin.folder ?? relative(source, cwd));
  return { path, member: id, repository, branch, base, source, target: target ?? null, cwd: within };
}

/** Makes a new worktree ready to build, or says why it is not. */
export async function prepareWorktree(
  services: Confined & Pick<Services, "db" | "secrets">,
  { path, source, cwd }: Worktree & { cwd: string },
): Promise<void> {
  if (!existsSync(cwd) || !isInside(path, realpathSync(cwd))) {
    throw new RelayError(
      `${relative(path, cwd)} is not in the last commit, so a worktree lacks it.`,
      "Commit it first.",
    );
  }
  if (source) await copyIncluded(source, path);
  if (!setupHookOf(services.home)) return;
  const brought = await uncommittedIn(path);
  const failure = await runSetupHook(services, cwd, setupMarkOf(path));
  if (failure) throw new RelayError(services.secrets.mask(failure));
  const made = [...(await uncommittedIn(path)).keys()].filter((file) => !brought.has(file));
  services.db.remember("set-up-files", made, path);
}

export function worktreeOf(db: Database, member: number): Worktree | undefined {
  return db.get<Worktree>("SELECT * FROM worktrees WHERE member = ?", member);
}

export function listWorktrees(db: Database): Worktree[] {
  return db.all<Worktree>("SELECT * FROM worktrees ORDER BY member");
}

/** Takes back the worktree of an agent that never ran. */
export async function discardWorktree(db: Database, member: number): Promise<void> {
  const made = worktreeOf(db, member);
  if (!made) return;
  await endMarked(setupMarkOf(made.path));
  await removeWorktree(db, made, ["--force", "--force"]);
}

export async function removeWorktree(
  db: Database,
  { path, repository, branch }: Worktree,
  flags: string[],
): Promise<void> {
  const isKnown = (await git(repository, ["worktree", "list", "--porcelain"])).includes(`worktree ${path}\n`);
  if (isKnown) await git(repository, ["worktree", "remove", ...flags, path]);
  if (await git(repository, ["for-each-ref", `refs/heads/${branch}`])) await git(repository, ["branch", "-D", branch]);
  db.remember("set-up-files", undefined, path);
  db.run("DELETE FROM worktrees WHERE path = ?", path);
}

/** The same for all worktrees of one repository. */
export function repositoryOf(folder: string): Promise<string> {
  return git(folder, ["rev-parse", "--path-format=absolute", "--git-common-dir"]);
}

/** Undefined on a detached HEAD. */
export async function branchOf(folder: string): Promise<string | undefined> {
  return (await git(folder, ["branch", "--show-current"])) || undefined;
}

function setupMarkOf(path: string): string {
  return `setup-${createHash("sha1").update(path).digest("hex").slice(0, 12)}`;
}
