import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { repositoryAround } from "../home/layout.ts";
import { isInside, pathsIn, readText, statsOf } from "../lib/files.ts";
import type { Limits } from "./limits.ts";

export interface Repository {
  top: string;
  /** Git's folder for this checkout, and the one that all of the repository's checkouts share. */
  own: string;
  common: string;
}

/**
 * The repository around a folder. An agent could make a `.git` that names any other, so git is not asked: a checkout
 * counts only where its repository names it back.
 */
export function repositoryOf(folder: string): Repository | undefined {
  const top = repositoryAround(folder);
  if (!top) return undefined;
  const link = join(top, ".git");
  const stats = statsOf(link);
  if (stats?.isDirectory()) return { top, own: link, common: link };
  const named = stats?.isFile() && /^gitdir: (.+)$/m.exec(readText(link) ?? "")?.[1];
  if (!named || !existsSync(resolve(top, named))) return undefined;
  const own = realpathSync(resolve(top, named));
  const isLinked = basename(dirname(own)) === "worktrees";
  const common = isLinked ? dirname(dirname(own)) : own;
  const back = isLinked
    ? dirname(readText(join(own, "gitdir"))?.trim() ?? "")
    : /^\s*worktree = (.+)$/m.exec(readText(join(own, "config")) ?? "")?.[1];
  return back && resolve(own, back) === top && existsSync(join(common, "objects")) ? { top, own, common } : undefined;
}

/** Enough to commit, and nothing that makes git run a program. */
export function repositoryLimits({ top, own, common }: Repository): Pick<Limits, "write" | "guard" | "show"> {
  mkdirSync(join(common, "hooks"), { recursive: true });
  const modules = pathsIn(join(common, "modules"));
  const settings = [common, ...modules].flatMap((folder) => [join(folder, "config"), join(folder, "hooks")]);
  const links = own === join(top, ".git") ? [] : [join(top, ".git"), join(own, "commondir"), join(own, "gitdir")];
  // A folder that is mounted by itself cannot be renamed, to make room for one with other settings.
  const write = [common, own, ...(modules.length ? [join(common, "modules"), ...modules] : [])].filter(isFolder);
  return { write, guard: [...settings, ...links, join(own, "config.worktree")], show: [top] };
}

/** For a worktree of ours: the owner's branches and checkout move only by a landing. */
export function branchLimits({ own, common }: Repository): Pick<Limits, "write" | "guard"> {
  const ours = join(common, "refs/heads/relaygent");
  mkdirSync(ours, { recursive: true });
  const others = pathsIn(join(common, "worktrees")).filter((entry) => !isInside(entry, own));
  return { write: [dirname(dirname(ours)), ours].filter(isFolder), guard: [dirname(ours), ...others] };
}

/** Not a link, by which an agent could have any folder mounted. */
export function isFolder(path: string): boolean {
  return !!statsOf(path)?.isDirectory() && realpathSync(path) === path;
}
