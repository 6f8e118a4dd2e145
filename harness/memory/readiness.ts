import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { readdir, readFile, readlink } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { execa } from "execa";
import { RelayError } from "../lib/errors.ts";
import { isInside } from "../lib/files.ts";
import { git } from "../lib/git.ts";

/** Git holds a lock for a moment, so a younger one is taken to be live. */
const LOCK_MS = 10_000;
const UNFINISHED = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  MERGE_HEAD: "merge",
  SQUASH_MSG: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  sequencer: "cherry-pick or revert",
  BISECT_LOG: "bisect",
};

/** Resolves when a repository of ours may be written: nobody holds a lock there, or has work of their own under way. */
export async function awaitReadiness(folder: string): Promise<void> {
  const gitFolder = await git(folder, ["rev-parse", "--absolute-git-dir"], { scope: "own" });
  await outwaitLocks(folder, gitFolder);
  const unfinished = Object.entries(UNFINISHED).find(([file]) => existsSync(join(gitFolder, file)))?.[1];
  if (unfinished) {
    throw new RelayError(`A ${unfinished} is in progress in ${folder}.`, "Finish or abort it, and commits go on.");
  }
}

async function outwaitLocks(folder: string, gitFolder: string): Promise<void> {
  const refs = readdirSync(join(gitFolder, "refs"), { recursive: true, encoding: "utf8" }).map((ref) => `refs/${ref}`);
  const locks = [...readdirSync(gitFolder), ...refs].filter((name) => name.endsWith(".lock"));
  const deadline = Date.now() + LOCK_MS;
  for (const lock of locks.map((name) => join(gitFolder, name))) {
    const takenAt = (): number | undefined => statSync(lock, { throwIfNoEntry: false })?.mtimeMs;
    while (Date.now() < Math.min(deadline, (takenAt() ?? 0) + LOCK_MS)) await delay(100);
    const seen = takenAt();
    if (seen === undefined) continue;
    if (Math.abs(Date.now() - seen) < LOCK_MS || (await isInUse(folder, lock)) || (takenAt() ?? seen) !== seen) {
      throw new RelayError(`${lock} is held by a running program.`, "Commits go on when that has ended.");
    }
    rmSync(lock, { force: true });
  }
}

/** Git closes its lock while it waits for an editor, so any git at work in the folder counts as its holder. */
async function isInUse(folder: string, lock: string): Promise<boolean> {
  const top = await git(folder, ["rev-parse", "--show-toplevel"], { scope: "own" });
  if (process.platform !== "linux") {
    const list = async (...args: string[]): Promise<string> => {
      const { stdout, exitCode, shortMessage } = await execa("lsof", args, { reject: false, timeout: LOCK_MS });
      if (exitCode === undefined) throw new RelayError(`${lock} may be stale (${shortMessage}).`, "If so, remove it.");
      return stdout;
    };
    return !!(await list("-t", lock)) || !!(await list("-t", "-a", "-c", "git", "-d", "cwd", top));
  }
  // A process that has just ended, or is another user's, cannot be read.
  const unreadable = (): string => "";
  for (const pid of (await readdir("/proc")).filter((name) => /^\d+$/.test(name))) {
    const isGit = /^git\b/.test(await readFile(`/proc/${pid}/comm`, "utf8").catch(unreadable));
    const cwd = isGit && (await readlink(`/proc/${pid}/cwd`).catch(unreadable));
    if (cwd && isInside(top, cwd)) return true;
    const descriptors = await readdir(`/proc/${pid}/fd`).catch(() => []);
    const files = await Promise.all(descriptors.map((each) => readlink(`/proc/${pid}/fd/${each}`).catch(unreadable)));
    if (files.includes(lock)) return true;
  }
  return false;
}
