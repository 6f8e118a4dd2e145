import { lstatSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readText, writeAtomic } from "../lib/files.ts";
import { type GitOptions, gitEntries, git as runGit } from "../lib/git.ts";
import { inScratch, OWN } from "./commit-notes.ts";
import type { KnowledgeBase } from "./knowledge-base.ts";
import { awaitReadiness } from "./readiness.ts";

const BRANCH = "refs/heads/shared";
const BASE = "refs/relaygent/shared-base";
const FETCHED = "refs/relaygent/shared-fetched";
/** These belong to one node's agents, and would be wrong on another. */
const NOT_SHARED = /^(intent\.md|handoff\.md|working-state\.md|tasks\.md|letters\/.*|agents\/.*|(.*\/)?\..*)$/is;
const TEXT = /\.(md|txt)$/i;
const PUSH_TRIES = 5;
const REMOTE: GitOptions = { scope: "remote" };

function git(folder: string, args: string[], options: GitOptions = {}): Promise<string> {
  return runGit(folder, args, { ...OWN, ...options });
}

/**
 * Exchanges notes with the other nodes through one branch of the remote, whose history is a line: each node merges what
 * is there into its files before it adds its own. Returns the commit that both now have. `conflicted` hears of each
 * note that was changed on both sides.
 */
export async function exchangeNotes(
  kb: KnowledgeBase,
  folder: string,
  remote: string,
  node: string,
  conflicted: (path: string) => void,
): Promise<string> {
  const commitOf = (ref: string): Promise<string> => git(folder, ["for-each-ref", "--format=%(objectname)", ref]);
  for (let tries = 1; ; tries++) {
    await kb.commit("Update notes");
    const exists = !!(await git(folder, ["ls-remote", remote, BRANCH], REMOTE));
    const fetch = ["fetch", "--quiet", "--no-tags", "--no-auto-gc", remote, `+${BRANCH}:${FETCHED}`];
    if (exists) await git(folder, fetch, REMOTE);
    const [base, theirs] = [await commitOf(BASE), exists ? await commitOf(FETCHED) : ""];
    if (theirs && theirs !== base) {
      // After a move to another remote, nothing may count as deleted there.
      const isRelated = !!base && (await git(folder, ["merge-base", base, theirs], { mayFindNothing: true })) === base;
      await kb.alone(() => merge(folder, isRelated ? base : "", theirs, node, conflicted));
      await git(folder, ["update-ref", BASE, theirs]);
      await kb.commit("Take in the notes of other nodes");
    }
    const tree = await sharedTree(folder);
    if (theirs && tree === (await git(folder, ["rev-parse", `${theirs}^{tree}`]))) return theirs;
    const commit = await git(folder, [
      "commit-tree",
      "--no-gpg-sign",
      tree,
      ...(theirs ? ["-p", theirs] : []),
      "-m",
      `Notes of ${node}`,
    ]);
    try {
      await git(folder, ["push", "--quiet", "--no-verify", remote, `${commit}:${BRANCH}`], REMOTE);
      await git(folder, ["update-ref", BASE, commit]);
      return commit;
    } catch (error) {
      if (tries === PUSH_TRIES) throw error;
    }
  }
}

async function merge(
  folder: string,
  base: string,
  theirs: string,
  node: string,
  conflicted: (path: string) => void,
): Promise<void> {
  await awaitReadiness(folder);
  const [before, after, ours] = [
    await blobsOf(folder, base),
    await blobsOf(folder, theirs),
    await blobsOf(folder, "HEAD"),
  ];
  // An edit that is not committed yet is a change of ours too.
  const edited = new Set(await gitEntries(folder, ["ls-files", "-z", "--modified", "--others"], OWN));
  const taken: string[] = [];
  for (const path of new Set([...before.keys(), ...after.keys()])) {
    const [was, now, own] = [before.get(path), after.get(path), ours.get(path)];
    const file = join(folder, path);
    if (now === was || now === own) continue;
    const isUntouched = (own === was && !edited.has(path)) || !lstatSync(file, { throwIfNoEntry: false });
    if (!now) {
      if (isUntouched) rmSync(file, { force: true });
    } else if (isUntouched) taken.push(path);
    else if (!TEXT.test(path)) {
      renameSync(file, `${file}.${node}-${Date.now()}`);
      taken.push(path);
      conflicted(path);
    } else if (await mergeText(folder, file, was, now)) conflicted(path);
  }
  if (taken.length) {
    await git(folder, ["--literal-pathspecs", "checkout", theirs, "--pathspec-from-file=-", "--pathspec-file-nul"], {
      input: taken.join("\0"),
    });
  }
}

/** Returns whether both sides changed the same lines, in which case the file now has both texts. */
async function mergeText(folder: string, file: string, base: string | undefined, theirs: string): Promise<boolean> {
  const textOf = async (blob: string | undefined): Promise<string> =>
    blob ? git(folder, ["cat-file", "blob", blob]) : "";
  const [was, now] = [await textOf(base), await textOf(theirs)];
  return inScratch(folder, async (scratch) => {
    const copies = [readText(file) ?? "", was, now].map((text, index) => {
      writeFileSync(join(scratch, String(index)), text && `${text.replace(/\r\n/g, "\n").trimEnd()}\n`);
      return join(scratch, String(index));
    });
    const favouring = (side: string): Promise<string> => git(folder, ["merge-file", "-p", side, ...copies]);
    const [both, own, other] = await Promise.all([favouring("--union"), favouring("--ours"), favouring("--theirs")]);
    writeAtomic(file, both && `${both}\n`);
    return own !== other;
  });
}

/** The plain files of a commit that nodes share, by path. */
async function blobsOf(folder: string, commit: string): Promise<Map<string, string>> {
  const entries = commit ? await gitEntries(folder, ["ls-tree", "-r", "-z", commit], OWN) : [];
  const files = entries.map((entry) => /^100\d+ blob (\w+)\t(.*)$/s.exec(entry) ?? []);
  return new Map(files.flatMap(([, blob, path]) => (blob && path && !NOT_SHARED.test(path) ? [[path, blob]] : [])));
}

async function sharedTree(folder: string): Promise<string> {
  const input = [...(await blobsOf(folder, "HEAD"))].map(([path, blob]) => `100644 ${blob}\t${path}\0`).join("");
  return inScratch(folder, async (scratch) => {
    const env = { GIT_INDEX_FILE: join(scratch, "index") };
    await git(folder, ["update-index", "-z", "--index-info"], { env, input });
    return git(folder, ["write-tree"], { env });
  });
}
