import { existsSync, mkdirSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import type { Home } from "../home/layout.ts";
import { RelayError } from "../lib/errors.ts";
import { isInside, statsOf } from "../lib/files.ts";
import type { FileChange } from "../lib/git.ts";
import { changesBetween, git, gitBytes, gitEntries, resolveRevision, timeToStore } from "../lib/git.ts";
import { filesIn, MADE, pathspecs } from "./project-files.ts";
import { TreeStore } from "./tree-store.ts";
import { mapInSlices } from "./workspace.ts";

/** Larger files are data, and are left out unless they are asked for by name. */
export const MAX_FILE_BYTES = 20 << 20;
const MAX_FILES = 500_000;
/** From this many files on, copying the project's pack is quicker than storing each. */
const MANY_FILES = 2000;
const MAX_READ_BYTES = 2 << 20;

export interface Snapshot {
  tree: string;
  /** Files that are too large, or are not named in UTF-8. */
  leftOut: string[];
}

/** From one state of a folder to another. */
export interface Edit {
  before: string;
  after: string;
}

/**
 * States of a folder, kept in a repository of our own. The project's index, filters and history are the agent's to
 * change, so none of them decides what a file is taken to hold. The folder need not be a repository.
 */
export class Trees {
  readonly store: TreeStore;
  readonly #home: string;
  /** By index, the tree that it holds. */
  readonly #held = new Map<string, string>();

  #version: string | undefined;

  constructor({ trees, root }: Pick<Home, "trees" | "root">) {
    this.store = new TreeStore(trees);
    this.#home = root;
  }

  /** Stores the files that git does not ignore, those that `also` matches, and those that `name` had before. */
  take(name: string, folder: string, also: string[] = []): Promise<Snapshot> {
    const index = `index-${name}`;
    return this.store.write(index, async () => {
      const options = this.store.options(folder, index);
      const [own, listed, asked] = await Promise.all([
        existsSync(join(this.store.path, index))
          ? gitEntries(folder, ["ls-files", "-z", "-t", "--cached", "--modified"], options)
          : [],
        filesIn(folder),
        also.length
          ? gitEntries(folder, ["ls-files", "-z", "--cached", "--others", "--", ...pathspecs(also)], options)
          : [],
      ]);
      if (listed.length > MAX_FILES) {
        throw new RelayError(`${folder} has more than ${MAX_FILES} files.`, "Add some to .gitignore.");
      }
      const named = new Set(asked.filter((path) => !path.split("/").some((part) => MADE.test(part))));
      const known = new Set(own.map((line) => line.slice(2)));
      const modified = own.flatMap((line) => (line.startsWith("C") ? line.slice(2) : []));
      const home = isInside(folder, realpathSync(this.#home)) && `${relative(folder, realpathSync(this.#home))}/`;
      const fresh = [...listed, ...named].filter((path) => !known.has(path) && (!home || !path.startsWith(home)));
      const files = await mapInSlices([...new Set([...modified, ...fresh])], (path) => {
        const stats = statsOf(join(folder, path));
        const isHuge = !!stats?.isFile() && stats.size > MAX_FILE_BYTES && !named.has(path);
        const isKept = !isHuge && (!!stats?.isFile() || !!stats?.isSymbolicLink());
        return { path, size: stats?.size ?? 0, isKept, isLeftOut: isHuge || (!stats && path.includes("\ufffd")) };
      });
      const update = async (flags: string[], some: typeof files): Promise<void> => {
        if (!some.length) return;
        this.#held.delete(index);
        const input = some.map(({ path }) => `${path}\0`).join("");
        // simple-git waits 50 ms after a command that prints nothing, and a session may be waiting for this one.
        const args = ["update-index", "--verbose", ...flags, "-z", "--stdin"];
        await git(folder, args, { ...options, input, timeoutMs: timeToStore(some) });
      };
      if (files.length > MANY_FILES) await this.#seed(folder);
      await update(
        ["--force-remove"],
        files.filter(({ isKept, path }) => !isKept && known.has(path)),
      );
      await update(
        ["--add", "--remove", "--replace"],
        files.filter(({ isKept }) => isKept),
      );
      const tree = this.#held.get(index) ?? (await git(folder, ["write-tree"], options));
      this.#held.set(index, tree);
      return { tree, leftOut: files.filter(({ isLeftOut }) => isLeftOut).map(({ path }) => path) };
    });
  }

  /** With `patterns`, only the files that they match, and a rename counts as two changes. */
  async changes(from: string, to: string, patterns?: string[]): Promise<FileChange[]> {
    if (from === to) return [];
    const renames = patterns ? "--no-renames" : "--find-renames";
    return changesBetween(this.store.path, [from, to], [renames], pathspecs(patterns ?? []), this.store.options());
  }

  async hasAny(tree: string, patterns: string[]): Promise<boolean> {
    const empty = await git(this.store.path, ["mktree"], this.store.options());
    return (await this.changes(empty, tree, patterns)).length > 0;
  }

  /** `within` goes before each name in a patch. */
  diff(from: string, to: string, format: "--patch" | "--stat" | "--shortstat", within = ""): Promise<string> {
    const names = [`--src-prefix=a/${within}`, `--dst-prefix=b/${within}`];
    return git(
      this.store.path,
      ["diff-tree", "-r", "--find-renames", format, ...names, from, to],
      this.store.options(),
    );
  }

  /** One file's patch. A file that was renamed has two paths. */
  patchOf({ before, after }: Edit, paths: string[]): Promise<string> {
    const args = ["diff-tree", "-r", "--find-renames", "--patch", before, after, "--"];
    return git(this.store.path, [...args, ...paths.map((path) => `:(literal)${path}`)], this.store.options());
  }

  /** The texts of ids or of `tree:path`, in their order; undefined for what is no file, or too large to be source. */
  async read(names: string[]): Promise<(string | undefined)[]> {
    if (!names.length) return [];
    const ask = (flag: string, lines: string[]): Promise<Buffer> =>
      gitBytes(this.store.path, ["cat-file", flag], { ...this.store.options(), input: `${lines.join("\n")}\n` });
    const found = (await ask("--batch-check", names))
      .toString()
      .split("\n")
      .slice(0, names.length)
      .map((line) => line.split(" "));
    const blobs = found.filter(([, type, size]) => type === "blob" && Number(size) <= MAX_READ_BYTES);
    const bytes = blobs.length
      ? await ask(
          "--batch",
          blobs.map(([id = ""]) => id),
        )
      : Buffer.alloc(0);
    const texts = new Map<string | undefined, string>();
    let at = 0;
    for (const [id, , size] of blobs) {
      const start = bytes.indexOf("\n", at) + 1;
      at = start + Number(size) + 1;
      texts.set(id, bytes.toString("utf8", start, at - 1));
    }
    return found.map(([id]) => texts.get(id));
  }

  /** Writes the files of a tree into a folder, all of them or the given ones. */
  writeOut(tree: string, folder: string, paths?: string[]): Promise<void> {
    return this.store.write("index", async () => {
      mkdirSync(folder, { recursive: true });
      const options = { ...this.store.options(folder), timeoutMs: 600_000 };
      await git(folder, ["read-tree", tree], options);
      const input = paths?.map((path) => `${path}\0`).join("");
      await git(folder, ["checkout-index", "--force", ...(paths ? ["-z", "--stdin"] : ["--all"])], {
        ...options,
        input,
      });
    });
  }

  /** Makes a folder that `name` last took as `before` into `after`. If a file has changed since, nothing is touched. */
  apply(name: string, folder: string, { before, after }: Edit): Promise<void> {
    const index = `index-${name}`;
    return this.store.write(index, async () => {
      this.#held.delete(index);
      const options = this.store.options(folder, index);
      // To git, a file that was only touched would be one that has changed.
      await git(folder, ["update-index", "--refresh"], { ...options, mayFindNothing: true });
      await git(folder, ["read-tree", "-m", "-u", before, after], options);
    });
  }

  /** `tree` with the given changes taken back, each file whole. */
  without(tree: string, changes: FileChange[]): Promise<string> {
    return this.store.write("index", async () => {
      const { path } = this.store;
      const lines = changes.map(({ modeBefore, before, after, from }) => `${modeBefore} ${before ?? after}\t${from}\0`);
      await git(path, ["read-tree", tree], this.store.options());
      await git(path, ["update-index", "-z", "--index-info"], { ...this.store.options(), input: lines.join("") });
      return git(path, ["write-tree"], this.store.options());
    });
  }

  /** `tree` without an edit, and with all that came after it, through renames too. Or the files where that cannot be. */
  async revert({ before, after }: Edit, tree: string): Promise<{ tree: string } | { conflicts: string[] }> {
    if (after === tree) return { tree: before };
    if (!(await this.canMerge())) throw new RelayError("Keeping the later changes takes git 2.38.", "Update git.");
    return this.store.write("index", async () => {
      const [{ path }, options] = [this.store, this.store.options()];
      const commit = (...args: string[]): Promise<string> => git(path, ["commit-tree", "-m", "-", ...args], options);
      const base = await commit(after);
      const sides = await Promise.all([commit("-p", base, tree), commit("-p", base, before)]);
      const args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ...sides];
      const [merged = "", ...conflicts] = await gitEntries(path, args, { ...options, mayFindNothing: true });
      return conflicts.length ? { conflicts: [...new Set(conflicts)] } : { tree: merged };
    });
  }

  /** Whether git can merge with no folder to do it in. */
  async canMerge(): Promise<boolean> {
    this.#version ??= (await git(this.store.path, ["version"], { scope: "own" })).replace(/^\D+/, "");
    return this.#version.localeCompare("2.38", "en", { numeric: true }) >= 0;
  }

  /** Drops what is known of a folder that will not be taken again. */
  forget(name: string): void {
    this.#held.delete(`index-${name}`);
    rmSync(join(this.store.path, `index-${name}`), { force: true });
  }

  async #seed(folder: string): Promise<void> {
    if (readdirSync(join(this.store.path, "objects/pack")).length) return;
    // It only saves time, and fails outside a repository or in a partial clone.
    const tree = await resolveRevision(folder, "HEAD:./").catch(() => undefined);
    if (tree) await this.store.copyFrom(folder, [tree]).catch(() => undefined);
  }
}
