import { existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import type { Home } from "../home/layout.ts";
import { RelayError } from "../lib/errors.ts";
import { isInside, writeAtomic } from "../lib/files.ts";
import type { GitOptions } from "../lib/git.ts";
import { findRepository, git, gitBytes, gitEntries, timeToStore } from "../lib/git.ts";
import { turns } from "../lib/turns.ts";
import { mapInSlices, readFolder, statsOf } from "./workspace.ts";

/** Larger files are data, and are left out unless they are asked for by name. */
const MAX_FILE_BYTES = 20 << 20;
const MAX_FILES = 200_000;
/** What tools make, and make again. */
const MADE = /^(\.git|node_modules|__pycache__|\.?venv|\.\w*cache|\.DS_Store|target)$/;
const MAX_READ_BYTES = 2 << 20;

export interface FileChange {
  path: string;
  /** Its name before, where it was renamed. */
  from: string;
  /** Git's ids of its content; undefined on the side where it does not exist. */
  before?: string;
  after?: string;
}

/**
 * States of a folder, kept in a repository of our own. The project's index, filters and history are the agent's to
 * change, so none of them decides what a file is taken to hold. The folder need not be a repository.
 */
export class Trees {
  readonly #store: string;
  readonly #home: string;
  readonly #inTurn = turns();

  constructor({ trees, root }: Pick<Home, "trees" | "root">) {
    this.#store = trees;
    this.#home = root;
  }

  /** Stores the files that git does not ignore, those that `also` matches, and those that `name` had before. */
  take(name: string, folder: string, also: string[] = []): Promise<string> {
    return this.#inTurn(async () => {
      await this.#create();
      const options = this.#options(folder, `index-${name}`);
      // Only a killed daemon leaves it, since nobody else writes here.
      rmSync(join(this.#store, `index-${name}.lock`), { force: true });
      const [known, listed, asked] = await Promise.all([
        gitEntries(folder, ["ls-files", "-z"], options),
        filesIn(folder),
        also.length ? gitEntries(folder, ["ls-files", "-z", "--others", "--", ...pathspecs(also)], options) : [],
      ]);
      const named = asked.filter((path) => !path.split("/").some((part) => MADE.test(part)));
      const always = new Set([...known, ...named]);
      const home = isInside(folder, realpathSync(this.#home)) && `${relative(folder, realpathSync(this.#home))}/`;
      const paths = [...new Set([...always, ...listed])].filter((path) => !home || !path.startsWith(home));
      if (paths.length > MAX_FILES) {
        throw new RelayError(`${folder} has more than ${MAX_FILES} files.`, "Add some to .gitignore.");
      }
      const files = await mapInSlices(paths, (path) => ({ path, stats: statsOf(join(folder, path)) }));
      const isKept = ({ path, stats }: (typeof files)[number]): boolean =>
        !!stats && (stats.isSymbolicLink() || (stats.isFile() && (stats.size <= MAX_FILE_BYTES || always.has(path))));
      const update = async (flags: string[], some: typeof files): Promise<void> => {
        const input = some.map(({ path }) => `${path}\0`).join("");
        const timeoutMs = timeToStore(some.map(({ stats }) => ({ size: stats?.size ?? 0 })));
        if (input) {
          await git(folder, ["update-index", "--verbose", ...flags, "-z", "--stdin"], { ...options, input, timeoutMs });
        }
      };
      await update(
        ["--force-remove"],
        files.filter((file) => !isKept(file) && always.has(file.path)),
      );
      await update(["--add", "--remove", "--replace"], files.filter(isKept));
      return git(folder, ["write-tree"], options);
    });
  }

  /** With `patterns`, only the files that they match, and a rename counts as two changes. */
  async changes(from: string, to: string, patterns?: string[]): Promise<FileChange[]> {
    const args = [
      "diff-tree",
      "-r",
      "-z",
      patterns ? "--no-renames" : "--find-renames",
      from,
      to,
      "--",
      ...pathspecs(patterns ?? []),
    ];
    const entries = await gitEntries(this.#store, args, this.#options());
    const changes: FileChange[] = [];
    for (let at = 0; at < entries.length; ) {
      const [, , before = "", after = "", status = ""] = (entries[at++] ?? "").split(" ");
      const source = entries[at++] ?? "";
      const path = status.startsWith("R") ? (entries[at++] ?? "") : source;
      changes.push({
        path,
        from: source,
        before: status === "A" ? undefined : before,
        after: status === "D" ? undefined : after,
      });
    }
    return changes;
  }

  async hasAny(tree: string, patterns: string[]): Promise<boolean> {
    const empty = await git(this.#store, ["mktree"], this.#options());
    return (await this.changes(empty, tree, patterns)).length > 0;
  }

  diff(from: string, to: string, format: "--patch" | "--stat" | "--shortstat"): Promise<string> {
    return git(this.#store, ["diff-tree", "-r", "--find-renames", format, from, to], this.#options());
  }

  /** The texts of ids or of `tree:path`, in their order; undefined for what is no file, or too large to be source. */
  async read(names: string[]): Promise<(string | undefined)[]> {
    if (!names.length) return [];
    const ask = (flag: string, lines: string[]): Promise<Buffer> =>
      gitBytes(this.#store, ["cat-file", flag], { ...this.#options(), input: `${lines.join("\n")}\n` });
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
    return this.#inTurn(async () => {
      mkdirSync(folder, { recursive: true });
      rmSync(join(this.#store, "index.lock"), { force: true });
      const options = { ...this.#options(folder), timeoutMs: 600_000 };
      await git(folder, ["read-tree", tree], options);
      const input = paths?.map((path) => `${path}\0`).join("");
      await git(folder, ["checkout-index", "--force", ...(paths ? ["-z", "--stdin"] : ["--all"])], {
        ...options,
        input,
      });
    });
  }

  async #create(): Promise<void> {
    const attributes = join(this.#store, "info/attributes");
    if (existsSync(attributes)) return;
    mkdirSync(this.#store, { recursive: true, mode: 0o700 });
    await git(this.#store, ["init", "--bare"], { scope: "own" });
    // These outrank the folder's own, so that bytes go in and come out unchanged.
    writeAtomic(attributes, "* -text -ident -filter !working-tree-encoding !diff\n");
  }

  #options(folder?: string, index = "index"): GitOptions {
    const env = { GIT_DIR: this.#store, GIT_INDEX_FILE: join(this.#store, index) };
    return { scope: "own", env: folder ? { ...env, GIT_WORK_TREE: folder } : env };
  }
}

/** A star may stay within a folder or reach below it, and a pattern holds for either reading. */
function pathspecs(patterns: string[]): string[] {
  return patterns.flatMap((pattern) => {
    const path = pattern.replace(/^\.?\//, "");
    return [`:(glob)${path}`, `:(top)${path}`];
  });
}

/** With the files of the repositories within it. */
async function filesIn(folder: string): Promise<string[]> {
  if (!(await findRepository(folder))) return (await readFolder(folder, MADE)).files.map(({ path }) => path);
  const [tracked, others] = await Promise.all([
    gitEntries(folder, ["ls-files", "-z", "--stage"]),
    gitEntries(folder, ["ls-files", "-z", "--others", "--exclude-standard"]),
  ]);
  const named = tracked.map((line) => line.slice(line.indexOf("\t") + 1) + (line.startsWith("160000 ") ? "/" : ""));
  const files: string[][] = [];
  for (const path of [...named, ...others]) {
    if (!path.endsWith("/")) files.push([path]);
    else if (existsSync(join(folder, path, ".git")) && !path.startsWith(".claude/worktrees/")) {
      files.push((await filesIn(join(folder, path))).map((inner) => path + inner));
    }
  }
  return files.flat();
}
