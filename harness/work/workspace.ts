import { createHash } from "node:crypto";
import { lstat, readdir } from "node:fs/promises";
import { join } from "node:path";
import { git } from "../lib/git.ts";

/** Outside a repository nothing says which files matter, so the walk is bounded. */
const MAX_FILES = 50_000;
const SKIPPED = /^(\..*|node_modules|__pycache__)$/;

export interface Change {
  /** Git's two status letters. */
  status: string;
  path: string;
  size: number;
  modifiedAt: number;
}

export interface Workspace {
  /** The repository's root, to which the paths are relative. Undefined outside a repository. */
  top?: string;
  branch?: string;
  commits: string[];
  /** Uncommitted changes; outside a repository, every file. */
  files: Change[];
  /** Differs whenever a file or the last commit does. */
  fingerprint: string;
}

export async function readWorkspace(cwd: string): Promise<Workspace> {
  const [top, status, log] = await Promise.all([
    git(cwd, ["rev-parse", "--show-toplevel"]).catch(() => undefined),
    git(cwd, ["status", "--porcelain", "-z", "--branch", "--untracked-files=all", "--no-renames", "."]).catch(() => ""),
    git(cwd, ["log", "-10", "--no-show-signature", "--format=%h %<(100,trunc)%s"]).catch(() => ""),
  ]);
  if (!top) {
    const files = await walk(cwd, SKIPPED);
    return { commits: [], files, fingerprint: fingerprintOf(files) };
  }
  const [heading = "", ...lines] = status.split("\0").filter(Boolean);
  const files: Change[] = [];
  for (const line of lines) files.push(await describe(top, line.slice(3), line.slice(0, 2)));
  const commits = log
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  const branch = heading.replace(/^## (No commits yet on )?/, "").replace(/\.\.\..*/, "");
  return { top, branch, commits, files, fingerprint: fingerprintOf(files, commits[0]) };
}

/** The files below `root`, nearest first, without those whose name or folder matches `skipped`. */
export async function walk(root: string, skipped: RegExp): Promise<Change[]> {
  const files: Change[] = [];
  for (const folders = [""]; folders.length && files.length < MAX_FILES; ) {
    const folder = folders.shift() ?? "";
    const entries = await readdir(join(root, folder), { withFileTypes: true }).catch(() => []);
    for (const entry of entries.filter(({ name }) => !skipped.test(name))) {
      if (entry.isDirectory()) folders.push(join(folder, entry.name));
      else files.push(await describe(root, join(folder, entry.name), "  "));
    }
  }
  return files;
}

export function fingerprintOf(files: Change[], commit = ""): string {
  const hash = createHash("sha1").update(commit);
  for (const { path, size, modifiedAt } of files) hash.update(`${path}\0${size} ${modifiedAt}\0`);
  return hash.digest("hex");
}

async function describe(root: string, path: string, status: string): Promise<Change> {
  const stats = await lstat(join(root, path)).catch(() => undefined);
  return { status, path, size: stats?.size ?? 0, modifiedAt: stats?.mtimeMs ?? 0 };
}
