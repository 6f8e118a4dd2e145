import { type Dirent, readdirSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as yieldToEvents } from "node:timers/promises";

import { statsOf, withinReach } from "../lib/files.ts";
import { findRepository, git, gitLog, gitStatus, resolveRevision } from "../lib/git.ts";
import { clip } from "../lib/text.ts";

/** Outside a repository nothing says which files matter, so the walk is bounded. */
const MAX_FILES = 100_000;
const SKIPPED = /^(\..*|node_modules|__pycache__)$/;
const SLICE_MS = 5;

export interface Change {
  /** Git's two status letters. */
  status: string;
  path: string;
  size: number;
  modifiedAt: number;
}

export interface Workspace {
  folder: string;
  /** The repository's root, to which the paths are relative. Undefined outside a repository. */
  top?: string;
  branch?: string;
  /** Undefined before the first commit. */
  head?: { commit: string; tree: string };
  commits: string[];
  /** Uncommitted changes; outside a repository, every file. */
  files: Change[];
  /** Outside a repository, those below the folder. */
  repositories?: string[];
}

/** Fails when git does: a tree that cannot be read is not a clean one. */
export async function readWorkspace(folder: string): Promise<Workspace> {
  const top = await findRepository(folder);
  if (!top) return readFolder(folder);
  const format = { commit: "%H", tree: "%T", short: "%h", subject: "%s" };
  const [{ branch, changes }, log] = await Promise.all([
    gitStatus(folder, ["--untracked-files=all", "."]),
    resolveRevision(top, "HEAD").then((head) => (head ? gitLog(top, format, ["--max-count=10", head]) : [])),
  ]);
  const files = await mapInSlices(changes, ({ path, status }) => describe(top, path, status));
  const commits = log.map(({ short, subject }) => `${short} ${clip(subject, 100)}`.trim());
  return { folder, top, branch, head: log[0], commits, files };
}

/** Their status letters, by their paths within `folder`. */
export async function uncommittedIn(folder: string, flags: string[] = []): Promise<Map<string, string>> {
  const [{ changes }, within] = await Promise.all([
    gitStatus(folder, ["--untracked-files=all", ...flags, "."]),
    git(folder, ["rev-parse", "--show-prefix"]),
  ]);
  return new Map(changes.map(({ path, status }) => [path.slice(within.length), status]));
}

/** The files below `folder`, nearest first, without git and without those whose name or folder matches `skipped`. */
export async function readFolder(folder: string, skipped = SKIPPED): Promise<Workspace> {
  const [paths, repositories, folders]: [string[], string[], string[]] = [[], [], [""]];
  await mapInSlices(folders, (inner) => {
    for (const entry of paths.length < MAX_FILES ? entriesOf(join(folder, inner)) : []) {
      if (entry.name === ".git" && inner) repositories.push(inner);
      if (skipped.test(entry.name)) continue;
      (entry.isDirectory() ? folders : paths).push(inner ? `${inner}/${entry.name}` : entry.name);
    }
  });
  return { folder, commits: [], files: await mapInSlices(paths, (path) => describe(folder, path, "  ")), repositories };
}

export function entriesOf(folder: string): Dirent[] {
  return withinReach(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

/** Synchronous file calls are several times faster, and the pauses let hooks be answered. `items` may grow meanwhile. */
export async function mapInSlices<Item, Result>(items: Item[], work: (item: Item) => Result): Promise<Result[]> {
  const results: Result[] = [];
  let sliceStart = performance.now();
  for (const item of items) {
    results.push(work(item));
    if (performance.now() - sliceStart < SLICE_MS) continue;
    await yieldToEvents();
    sliceStart = performance.now();
  }
  return results;
}

function describe(root: string, path: string, status: string): Change {
  const stats = statsOf(`${root}/${path}`);
  return { status, path, size: stats?.size ?? 0, modifiedAt: stats?.mtimeMs ?? 0 };
}
