import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../home/layout.ts";
import { RelayError } from "../lib/errors.ts";
import { git, gitBytes, gitPath, timeToStore } from "../lib/git.ts";
import type { Services } from "../relay/services.ts";
import { MAX_FILE_BYTES } from "./trees.ts";
import { readWorkspace } from "./workspace.ts";

const PACK_MS = 600_000;

type Folders = Pick<Services, "cwd" | "home">;
type Env = Record<"GIT_OBJECT_DIRECTORY" | "GIT_ALTERNATE_OBJECT_DIRECTORIES", string>;

/**
 * A working tree on its way to another machine: a pack with one commit of its files, on top of the commits that
 * `theirTips` lack. Without those it only finds out whether the work can travel.
 */
export async function packParcel(
  folders: Folders,
  theirTips?: string[],
): Promise<{ checkpoint: string; pack: Buffer }> {
  const { top, head, files } = await readWorkspace(folders.cwd);
  if (!top || !head) {
    throw new RelayError(
      `${folders.cwd} is not a git repository with a commit, so its work cannot travel.`,
      "Run `git init` there, and commit.",
    );
  }
  const unfit = files.find(
    ({ status, path, size }) => status === "??" && (size > MAX_FILE_BYTES || /\/$|\ufffd/.test(path)),
  );
  if (unfit) {
    throw new RelayError(`${unfit.path} is untracked and too large to travel.`, "Commit it, or add it to .gitignore.");
  }
  if (!theirTips) return { checkpoint: head.commit, pack: Buffer.alloc(0) };
  return apart(folders, async (objects) => {
    const env = { ...objects, GIT_INDEX_FILE: join(objects.GIT_OBJECT_DIRECTORY, "index") };
    cpSync(await gitPath(top, "index"), env.GIT_INDEX_FILE, { preserveTimestamps: true });
    const input = files.map(({ path }) => `${path}\0`).join("");
    const update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
    await git(top, update, { env, input, timeoutMs: timeToStore(files) });
    const commit = ["commit-tree", "--no-gpg-sign", "-m", "A move", "-p", head.commit];
    const checkpoint = await git(top, [...commit, await git(top, ["write-tree"], { env })], { env });
    return { checkpoint, pack: await packOf(top, checkpoint, theirTips, env) };
  });
}

/** Takes the commits of a received parcel into the repository, and returns the one that its files were at. */
export function takeCommits(folders: Folders, checkpoint: string): Promise<string> {
  const { cwd } = folders;
  return unpacked(folders, checkpoint, async (env) => {
    const base = await git(cwd, ["rev-parse", `${checkpoint}^`], { env });
    const tips = await git(cwd, ["for-each-ref", "--format=%(objectname)"]);
    const input = await packOf(cwd, base, tips.split("\n"), env);
    await git(cwd, ["index-pack", "--stdin"], { input, timeoutMs: PACK_MS });
    return base;
  });
}

/** Writes its files into the worktree `cwd`. What was uncommitted there is uncommitted here. */
export function takeFiles(folders: Folders, checkpoint: string): Promise<void> {
  return unpacked(folders, checkpoint, async (env) => {
    await git(folders.cwd, ["read-tree", "-u", "--reset", checkpoint], { env });
    await git(folders.cwd, ["reset", "--quiet"], { env });
  });
}

export function parcelFile({ run }: Home, checkpoint: string): string {
  return join(run, `${checkpoint}.incoming`);
}

async function packOf(cwd: string, commit: string, tips: string[], env: Env): Promise<Buffer> {
  const known = await git(cwd, ["cat-file", "--batch-check=%(objectname) %(objecttype)"], { input: tips.join("\n") });
  const shared = known.split("\n").flatMap((line) => (line.endsWith(" commit") ? `^${line.split(" ")[0]}` : []));
  const input = `${[commit, ...shared].join("\n")}\n`;
  return gitBytes(cwd, ["pack-objects", "--revs", "--quiet", "--stdout"], { env, input, timeoutMs: PACK_MS });
}

function unpacked<Result>(folders: Folders, checkpoint: string, work: (env: Env) => Promise<Result>): Promise<Result> {
  const file = parcelFile(folders.home, checkpoint);
  if (!existsSync(file)) throw new RelayError("The work has not arrived.", "Move it again.");
  return apart(folders, async (env) => {
    await git(folders.cwd, ["index-pack", "--stdin"], { env, input: readFileSync(file), timeoutMs: PACK_MS });
    return work(env);
  });
}

/** Git reads the repository's objects and writes new ones elsewhere, so that no untracked file enters it. */
async function apart<Result>({ cwd, home }: Folders, work: (env: Env) => Promise<Result>): Promise<Result> {
  const theirs = JSON.stringify(await gitPath(cwd, "objects"));
  mkdirSync(home.run, { recursive: true });
  const objects = mkdtempSync(join(home.run, "parcel-"));
  try {
    return await work({ GIT_OBJECT_DIRECTORY: objects, GIT_ALTERNATE_OBJECT_DIRECTORIES: theirs });
  } finally {
    rmSync(objects, { recursive: true, force: true });
  }
}
