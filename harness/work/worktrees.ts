import { existsSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import type { Member } from "../fleet/members.ts";
import { messageOf, RelayError } from "../lib/errors.ts";
import { isInside } from "../lib/files.ts";
import { findRepository, git, gitStatus, resolveRevision } from "../lib/git.ts";
import { plural } from "../lib/text.ts";
import type { Services } from "../relay/services.ts";

export interface Worktree {
  path: string;
  member: number;
  repository: string;
  branch: string;
  /** The commit that the branch began at. */
  base: string;
}

export interface Pruned {
  removed: Worktree[];
  kept: (Worktree & { why: string })[];
}

/** Ignored folders that a tool can make again. Any other ignored file may be somebody's only copy. */
const REBUILT = /(^|\/)(node_modules|__pycache__|\.?venv|target|dist|build|coverage|\.(\w+_)?cache|\.next|\.gradle)\/$/;

/** Branches from the commit that `member.cwd` is at, or from what the agent has brought. Returns the same folder within the new worktree. */
export async function addWorktree(
  { db, home }: Pick<Services, "db" | "home">,
  { id, name, cwd }: Member,
  brought?: { checkpoint: string; folder: string },
): Promise<Worktree & { cwd: string }> {
  const top = await findRepository(cwd);
  const base = top && (await resolveRevision(top, brought ? `${brought.checkpoint}^` : "HEAD"));
  if (!top || !base) {
    throw new RelayError(
      `A worktree needs a git repository with a commit, and ${cwd} is none.`,
      "Commit there first, or spawn without a worktree.",
    );
  }
  const common = await git(top, ["rev-parse", "--path-format=absolute", "--git-common-dir"]);
  const branches = await git(top, ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/relaygent"]);
  const placeFor = (count: number): Pick<Worktree, "path" | "branch"> => {
    const label = count > 1 ? `${name}.${count}` : name;
    const place = { path: join(realpathSync(home.root), "worktrees", label), branch: `relaygent/${label}` };
    return existsSync(place.path) || branches.split("\n").includes(place.branch) ? placeFor(count + 1) : place;
  };
  const { path, branch } = placeFor(1);
  db.durably(() => db.run("INSERT OR REPLACE INTO worktrees VALUES (?, ?, ?, ?, ?)", path, id, common, branch, base));
  await git(top, ["worktree", "add", "--no-track", "-b", branch, path, base]);
  if (brought) {
    // What was uncommitted there is uncommitted here.
    await git(path, ["read-tree", "-u", "--reset", brought.checkpoint]);
    await git(path, ["reset", "--quiet"]);
  }
  const within = resolve(path, brought?.folder ?? relative(top, cwd));
  if (!existsSync(within) || !isInside(path, realpathSync(within))) {
    throw new RelayError(`${cwd} is not in the last commit, so a worktree lacks it.`, "Commit it first.");
  }
  return { path, member: id, repository: common, branch, base, cwd: within };
}

/** Takes back the worktree of an agent that never ran. */
export async function discardWorktree({ db }: Pick<Services, "db">, member: Pick<Member, "id">): Promise<void> {
  const made = db.get<Worktree>("SELECT * FROM worktrees WHERE member = ?", member.id);
  if (made) await remove(db, made, ["--force", "--force"]);
}

/** Removes each worktree that no agent uses and that holds nothing which exists only there. */
export async function prune({ db }: Pick<Services, "db">, living: Member[]): Promise<Pruned> {
  const pruned: Pruned = { removed: [], kept: [] };
  for (const worktree of db.all<Worktree>("SELECT * FROM worktrees ORDER BY member")) {
    const user = living.find(({ id, cwd }) => id === worktree.member || isInside(worktree.path, cwd));
    try {
      const why = user ? `${user.name} has not been ended` : await valuables(worktree);
      if (!why) await remove(db, worktree, []);
      if (why) pruned.kept.push({ ...worktree, why });
      else pruned.removed.push(worktree);
    } catch (error) {
      pruned.kept.push({ ...worktree, why: messageOf(error) });
    }
  }
  return pruned;
}

async function valuables({ path, repository, branch }: Worktree): Promise<string> {
  const present = existsSync(path);
  const files = present ? (await gitStatus(path, ["--ignored", "--untracked-files=normal"])).changes : [];
  const changed = files.filter(({ status }) => status !== "!!");
  const ignored = files.filter((file) => file.status === "!!" && !REBUILT.test(file.path));
  // The agent may have left its branch, so its last commit counts too.
  const tips = [`refs/heads/${branch}`, ...(present ? [await git(path, ["rev-parse", "HEAD"])] : [])];
  const elsewhere = ["--not", "--exclude=relaygent/*", "--branches", "--exclude=*/relaygent/*", "--remotes"];
  const unmerged = Number(await git(repository, ["rev-list", "--count", "--ignore-missing", ...tips, ...elsewhere]));
  return [
    changed.length && plural(changed.length, "uncommitted change"),
    unmerged && plural(unmerged, "unmerged commit"),
    ignored.length && `ignored files such as ${ignored[0]?.path}`,
  ]
    .filter(Boolean)
    .join(", ");
}

async function remove(db: Services["db"], { path, repository, branch }: Worktree, flags: string[]): Promise<void> {
  const isKnown = (await git(repository, ["worktree", "list", "--porcelain"])).includes(`worktree ${path}\n`);
  if (isKnown) await git(repository, ["worktree", "remove", ...flags, path]);
  if (await git(repository, ["for-each-ref", `refs/heads/${branch}`])) await git(repository, ["branch", "-D", branch]);
  db.run("DELETE FROM worktrees WHERE path = ?", path);
}
