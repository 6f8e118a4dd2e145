import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { RelayError } from "../lib/errors.ts";
import { git, requireRepository, timeToStore } from "../lib/git.ts";
import type { Database } from "../store/database.ts";
import type { Change, Workspace } from "./workspace.ts";

/** Untracked files beyond these limits are data or dependencies, and would swell the user's repository. */
const MAX_NEW_FILE_BYTES = 20 << 20;
const MAX_NEW_FILES = 20_000;
const KEEP_ALL = 50;

export interface Snapshot {
  /** The repository's root. */
  top: string;
  tree: string;
  /** The commit that the files were at. */
  parent: string | undefined;
  /** The paths that were left out. */
  skipped: string[];
}

/** Copies of the working tree under private refs. Checkpoint N is the tree as generation N left it. */
export class Checkpoints {
  readonly #scratch: string;
  readonly #namespace: string;

  constructor(db: Database, scratch: string) {
    this.#scratch = scratch;
    // Worktrees share their refs, and each may have a home of its own.
    if (!db.recall("home-id")) db.remember("home-id", randomBytes(4).toString("hex"));
    this.#namespace = `refs/relaygent/${db.recall("home-id")}`;
  }

  /** Stores the files through a copy of the index. Undefined outside a repository. */
  async snapshot({ top, head, files }: Workspace): Promise<Snapshot | undefined> {
    if (!top) return undefined;
    const index = join(this.#scratch, `index-${randomBytes(4).toString("hex")}`);
    const real = resolve(top, await git(top, ["rev-parse", "--git-path", "index"]));
    const tooMany = files.filter(({ status }) => status === "??").length > MAX_NEW_FILES;
    const isUnfit = ({ status, path, size }: Change): boolean =>
      status === "??" && (tooMany || size > MAX_NEW_FILE_BYTES || /\/$|\ufffd/.test(path));
    const stored = files.filter((file) => !isUnfit(file));
    const input = stored.map(({ path }) => `${path}\0`).join("");
    const env = { GIT_INDEX_FILE: index };
    try {
      if (existsSync(real)) await cp(real, index, { preserveTimestamps: true });
      // simple-git waits 50 ms after a command that prints nothing, and a successor may be waiting for this one.
      const update = ["update-index", "--verbose", "--add", "--remove", "--replace", "-z", "--stdin"];
      if (input) await git(top, update, { env, input, timeoutMs: timeToStore(stored) });
      const tree = await git(top, ["write-tree"], { env });
      return { top, tree, parent: head?.commit, skipped: files.filter(isUnfit).map(({ path }) => path) };
    } finally {
      for (const file of [index, `${index}.lock`]) await rm(file, { force: true });
    }
  }

  async save(agent: string, generation: number, snapshot: Snapshot): Promise<void> {
    const commit = await commitSnapshot(snapshot, `Checkpoint ${generation} of ${agent}`);
    const stale = (await this.#list(snapshot.top, agent)).filter((older) => !isKept(older, generation));
    const deletions = stale.map((older) => `delete ${this.#ref(agent, older)}\n`).join("");
    await git(snapshot.top, ["update-ref", "--stdin"], {
      input: `update ${this.#ref(agent, generation)} ${commit}\n${deletions}`,
    });
  }

  /** What `generation` changed, or with `tree` what it has changed so far. `since` says where the diff starts. */
  async diff(
    folder: string,
    agent: string,
    generation: number,
    format: string,
    tree?: string,
  ): Promise<{ since: number; diff: string }> {
    const { top, saved } = await this.#require(folder, agent, tree ? undefined : generation);
    const since = saved.findLast((older) => older < generation);
    if (since === undefined) {
      throw new RelayError(`There is no checkpoint before generation ${generation} to compare with.`);
    }
    const range = [this.#ref(agent, since), tree ?? this.#ref(agent, generation)];
    // Unlike `git diff`, this has one form whatever the user's settings say.
    return { since, diff: await git(top, ["diff-tree", "-r", "--find-renames", format, ...range, "--"]) };
  }

  /** Checks the checkpoint out as a new worktree in `target`. */
  async restore(folder: string, agent: string, generation: number, target: string): Promise<void> {
    const { top } = await this.#require(folder, agent, generation);
    if (existsSync(target)) throw new RelayError(`${target} already exists.`, "Name a new folder with --to.");
    await git(top, ["worktree", "add", "--detach", target, this.#ref(agent, generation)]);
  }

  async #list(top: string, agent: string): Promise<number[]> {
    const names = await git(top, ["for-each-ref", "--format=%(refname:lstrip=-1)", `${this.#namespace}/${agent}/`]);
    return names
      .split("\n")
      .filter(Boolean)
      .map(Number)
      .sort((a, b) => a - b);
  }

  async #require(folder: string, agent: string, generation?: number): Promise<{ top: string; saved: number[] }> {
    const top = await requireRepository(folder, "it has no checkpoints");
    const saved = await this.#list(top, agent);
    if (generation === undefined || saved.includes(generation)) return { top, saved };
    throw new RelayError(
      `There is no checkpoint of generation ${generation}.`,
      `There are: ${saved.join(", ") || "none yet"}.`,
    );
  }

  #ref(agent: string, generation: number): string {
    return `${this.#namespace}/${agent}/${generation}`;
  }
}

export function commitSnapshot({ top, tree, parent }: Snapshot, message: string): Promise<string> {
  return git(top, ["commit-tree", "--no-gpg-sign", tree, ...(parent ? ["-p", parent] : [])], { input: `${message}\n` });
}

/** The last 50 stay, then every 10th of the last 500, then every 100th. */
export function isKept(generation: number, newest: number): boolean {
  const age = newest - generation;
  return age < KEEP_ALL || generation % (age < 10 * KEEP_ALL ? 10 : 100) === 0;
}
