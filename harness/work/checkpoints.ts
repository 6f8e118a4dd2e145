import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { RelayError } from "../lib/errors.ts";
import { git } from "../lib/git.ts";
import type { Database } from "../store/database.ts";
import type { Workspace } from "./workspace.ts";

/** Untracked files beyond these limits are data or dependencies, and would swell the user's repository. */
const MAX_NEW_FILE_BYTES = 20 << 20;
const MAX_NEW_FILES = 20_000;
const KEEP_ALL = 50;

/** Copies of the working tree under private refs. Checkpoint N is the tree as generation N left it. */
export class Checkpoints {
  readonly #cwd: string;
  readonly #scratch: string;
  readonly #namespace: string;

  constructor(db: Database, cwd: string, scratch: string) {
    this.#cwd = cwd;
    this.#scratch = scratch;
    // Worktrees share their refs, and each may have a home of its own.
    if (!db.recall("home-id")) db.remember("home-id", randomBytes(4).toString("hex"));
    this.#namespace = `refs/relaygent/${db.recall<string>("home-id")}`;
  }

  /** Stores the files through a copy of the index, and returns their tree with the paths that were left out. */
  async snapshot({ top, files }: Workspace): Promise<{ tree: string; skipped: string[] } | undefined> {
    if (!top) return undefined;
    const index = join(this.#scratch, `index-${randomBytes(4).toString("hex")}`);
    const real = resolve(top, await git(top, ["rev-parse", "--git-path", "index"]));
    const tooMany = files.filter(({ status }) => status === "??").length > MAX_NEW_FILES;
    const unfit = files.filter(
      ({ status, path, size }) => status === "??" && (tooMany || size > MAX_NEW_FILE_BYTES || path.endsWith("/")),
    );
    const skipped = new Set(unfit.map(({ path }) => path));
    const input = files.map(({ path }) => (skipped.has(path) ? "" : `${path}\0`)).join("");
    try {
      if (existsSync(real)) await cp(real, index, { preserveTimestamps: true });
      if (input) await git(top, ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { index, input });
      return { tree: await git(top, ["write-tree"], { index }), skipped: [...skipped] };
    } finally {
      await rm(index, { force: true });
    }
  }

  async save(agent: string, generation: number, tree: string): Promise<void> {
    const head = await git(this.#cwd, ["rev-parse", "--verify", "HEAD"]).catch(() => undefined);
    const message = `Checkpoint ${generation} of ${agent}`;
    const commit = await git(this.#cwd, [
      "commit-tree",
      "--no-gpg-sign",
      tree,
      ...(head ? ["-p", head] : []),
      "-m",
      message,
    ]);
    const stale = (await this.list(agent)).filter((older) => !isKept(older, generation));
    const deletions = stale.map((older) => `delete ${this.#ref(agent, older)}\n`).join("");
    await git(this.#cwd, ["update-ref", "--stdin"], {
      input: `update ${this.#ref(agent, generation)} ${commit}\n${deletions}`,
    });
  }

  async list(agent: string): Promise<number[]> {
    const names = await git(this.#cwd, [
      "for-each-ref",
      "--format=%(refname:lstrip=-1)",
      `${this.#namespace}/${agent}/`,
    ]);
    return names
      .split("\n")
      .filter(Boolean)
      .map(Number)
      .sort((a, b) => a - b);
  }

  /** What `generation` changed, or with `tree` what it has changed so far. `since` says where the diff starts. */
  async diff(
    agent: string,
    generation: number,
    format: string,
    tree?: string,
  ): Promise<{ since: number; diff: string }> {
    const saved = await this.#require(agent, tree ? undefined : generation);
    const since = saved.findLast((older) => older < generation);
    if (since === undefined) {
      throw new RelayError(`There is no checkpoint before generation ${generation} to compare with.`);
    }
    const range = [this.#ref(agent, since), tree ?? this.#ref(agent, generation)];
    return { since, diff: await git(this.#cwd, ["diff", "--no-ext-diff", "--no-color", format, ...range, "--"]) };
  }

  /** Checks the checkpoint out as a new worktree. */
  async restore(agent: string, generation: number, folder: string): Promise<void> {
    await this.#require(agent, generation);
    if (existsSync(folder)) throw new RelayError(`${folder} already exists.`, "Name a new folder with --to.");
    await git(this.#cwd, ["worktree", "add", "--detach", folder, this.#ref(agent, generation)]);
  }

  async #require(agent: string, generation: number | undefined): Promise<number[]> {
    const saved = await this.list(agent).catch(() => {
      throw new RelayError(`${this.#cwd} is not a git repository, so it has no checkpoints.`, "Run `git init` there.");
    });
    if (generation === undefined || saved.includes(generation)) return saved;
    throw new RelayError(
      `There is no checkpoint of generation ${generation}.`,
      `There are: ${saved.join(", ") || "none yet"}.`,
    );
  }

  #ref(agent: string, generation: number): string {
    return `${this.#namespace}/${agent}/${generation}`;
  }
}

/** The last 50 stay, then every 10th of the last 500, then every 100th. */
export function isKept(generation: number, newest: number): boolean {
  const age = newest - generation;
  return age < KEEP_ALL || generation % (age < 10 * KEEP_ALL ? 10 : 100) === 0;
}
