import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Secrets } from "../home/secrets.ts";
import { messageOf, RelayError } from "../lib/errors.ts";
import { statsOf } from "../lib/files.ts";
import { type GitOptions, git, gitEntries, resolveRevision, timeToStore } from "../lib/git.ts";
import { isNoteName } from "./notes.ts";
import { awaitReadiness } from "./readiness.ts";

export const OWN: GitOptions = { scope: "own" };
/** A larger file stays out of the history. */
const MAX_COMMITTED_BYTES = 20 << 20;
/** Editors' scratch files, and Obsidian's window layout. */
const SCRATCH = /(\.tmp|\.sw[a-p]|~|(^|\/)\.DS_Store|^\.obsidian\/workspace.*)$/;
/** A letter may quote a conflict in the project, and is never edited afterwards. */
const LETTER = /^(letters\/|handoff\.md$)/;
const UPDATE_INDEX = ["update-index", "--verbose", "--add", "--remove", "--replace", "-z", "--stdin"];

type Masking = Pick<Secrets, "maskBytes">;

/**
 * Commits the texts that were overwritten meanwhile, and then the files as they are. Returns why any file was left out.
 * It never runs `git commit`, which would conclude a merge that the owner has begun this very moment.
 */
export async function commitNotes(
  folder: string,
  secrets: Masking,
  message: string,
  overwritten: Map<string, Buffer[]>,
): Promise<string[]> {
  if (!existsSync(join(folder, ".git"))) await git(folder, ["init", "--initial-branch=main"], OWN);
  await awaitReadiness(folder);
  const head = await resolveRevision(folder, "HEAD", OWN);
  const earlier = await commitOverwritten(folder, secrets, head, overwritten);
  const leftOut = await stageChanges(folder, secrets);
  const tree = await git(folder, ["write-tree"], OWN);
  const commit = await commitTree(folder, tree, earlier, message);
  if (commit && commit !== head) await git(folder, ["update-ref", "-m", message, "HEAD", commit, head ?? ""], OWN);
  return leftOut;
}

async function stageChanges(folder: string, secrets: Masking): Promise<string[]> {
  const status = ["status", "--porcelain", "-z", "--branch", "--no-renames", "--untracked-files=all"];
  // Git would run in a repository among the notes, with the settings of whoever put it there.
  const [, ...changes] = await gitEntries(folder, [...status, "--ignore-submodules=dirty"], OWN);
  // `git stash pop` leaves no other sign of its conflicts.
  const unmerged = changes.find((line) => /^(U.|.U|AA|DD)/.test(line));
  if (unmerged) {
    throw new RelayError(`${unmerged.slice(3)} has a conflict in ${folder}.`, "Resolve it, and `git add` it.");
  }
  const plain: { path: string; size: number }[] = [];
  const masked = new Map<string, Buffer>();
  const leftOut: string[] = [];
  for (const line of changes) {
    const path = line.slice(3);
    if (path.endsWith("/") || SCRATCH.test(path)) continue;
    // What the owner has staged is committed as it is.
    if (line[1] === " ") {
      if (!statsOf(join(folder, path))?.isFile() || !hasConflict(path, readFileSync(join(folder, path)))) continue;
      throw new RelayError(`${path} is staged with conflict markers in ${folder}.`, "Take them out.");
    }
    try {
      const stats = statsOf(join(folder, path));
      if (stats && stats.size > MAX_COMMITTED_BYTES) continue;
      if (!stats && path.includes("\ufffd")) throw new RelayError("its name is not UTF-8");
      if (stats?.isFIFO() || stats?.isSocket()) throw new RelayError("it is not a plain file");
      const content = stats?.isFile() ? readFileSync(join(folder, path)) : Buffer.alloc(0);
      if (hasConflict(path, content)) throw new RelayError("it has conflict markers outside a code block");
      const safe = secrets.maskBytes(content);
      if (safe.equals(content)) plain.push({ path, size: content.length });
      // The file keeps its secret; only the history gets the masked text.
      else masked.set(path, safe);
    } catch (error) {
      leftOut.push(`${join(folder, path)} (${messageOf(error)})`);
    }
  }
  const input = plain.map(({ path }) => `${path}\0`).join("");
  if (input) await git(folder, UPDATE_INDEX, { ...OWN, input, timeoutMs: timeToStore(plain) });
  await stageTexts(folder, masked);
  return leftOut;
}

/** Returns the last of the commits, which no ref names yet. The nth holds the nth text of every note. */
async function commitOverwritten(
  folder: string,
  secrets: Masking,
  head: string | undefined,
  texts: Map<string, Buffer[]>,
): Promise<string | undefined> {
  if (!texts.size) return head;
  const input = [...texts.keys()].map((path) => `./${path}\0`).join("");
  const ignored = await gitEntries(folder, ["check-ignore", "-z", "--stdin"], { ...OWN, input, mayFindNothing: true });
  for (const path of ignored) texts.delete(path.slice(2));
  const all = [...texts].flatMap(([path, contents]) =>
    contents.flatMap((each) => (hasConflict(path, each) ? [] : { path, content: secrets.maskBytes(each) })),
  );
  // What git has already was written by git itself, as during a rebase, or committed by hand.
  const ids = all.map(({ content }) =>
    createHash("sha1").update(`blob ${content.length}\0`).update(content).digest("hex"),
  );
  const stored = (await git(folder, ["cat-file", "--batch-check"], { ...OWN, input: ids.join("\n") })).split("\n");
  const rounds: Map<string, Buffer>[] = [];
  for (const { path, content } of all.filter((_, at) => stored[at]?.endsWith(" missing"))) {
    if (rounds.every((round) => round.has(path))) rounds.push(new Map());
    rounds.find((round) => !round.has(path))?.set(path, content);
  }
  if (!rounds.length) return head;
  return inScratch(folder, async (scratch) => {
    const env = { GIT_INDEX_FILE: join(scratch, "index") };
    if (head) await git(folder, ["read-tree", head], { ...OWN, env });
    let commit = head;
    for (const round of rounds) {
      await stageTexts(folder, round, env);
      const tree = await git(folder, ["write-tree"], { ...OWN, env });
      commit = await commitTree(folder, tree, commit, "Keep notes as they were before they were overwritten");
    }
    return commit;
  });
}

/** Stages texts other than the files' own, in one call however many they are. */
async function stageTexts(folder: string, texts: Map<string, Buffer>, env = {}): Promise<void> {
  if (!texts.size) return;
  await inScratch(folder, (scratch) => {
    for (const [path, content] of texts) {
      mkdirSync(dirname(join(scratch, path)), { recursive: true });
      writeFileSync(join(scratch, path), content);
    }
    const input = [...texts.keys()].join("\0");
    return git(folder, UPDATE_INDEX, { ...OWN, input, env: { ...env, GIT_WORK_TREE: scratch } });
  });
}

export async function inScratch<Result>(folder: string, work: (scratch: string) => Promise<Result>): Promise<Result> {
  const scratch = mkdtempSync(join(await git(folder, ["rev-parse", "--absolute-git-dir"], OWN), "relaygent-"));
  try {
    return await work(scratch);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Returns `parent` if it has the same tree. */
async function commitTree(
  folder: string,
  tree: string,
  parent: string | undefined,
  message: string,
): Promise<string | undefined> {
  if (parent && tree === (await resolveRevision(folder, `${parent}^{tree}`, OWN))) return parent;
  return git(folder, ["commit-tree", "--no-gpg-sign", tree, ...(parent ? ["-p", parent] : []), "-m", message], OWN);
}

function hasConflict(path: string, content: Buffer): boolean {
  if (!isNoteName(path) || LETTER.test(path) || !content.includes("<<<<<<< ")) return false;
  let [inCode, opened] = [false, false];
  for (const line of content.toString().split("\n")) {
    if (opened && line.startsWith(">>>>>>> ")) return true;
    if (/^\s*(```|~~~)/.test(line)) inCode = !inCode;
    opened ||= !inCode && line.startsWith("<<<<<<< ");
  }
  return false;
}
