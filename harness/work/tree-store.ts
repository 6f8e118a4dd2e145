import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { readText, writeAtomic } from "../lib/files.ts";
import { type GitOptions, git, gitPath } from "../lib/git.ts";
import { type InTurn, turns } from "../lib/turns.ts";

const SLOW_MS = 600_000;

/** The bare repository in the home that holds states of folders. It shares nothing with the project's own. */
export class TreeStore {
  readonly path: string;
  readonly #turns = new Map<string, InTurn>();
  readonly #running = new Set<Promise<unknown>>();
  #exclusive: Promise<unknown> | undefined;
  #created: Promise<void> | undefined;

  constructor(path: string) {
    this.path = path;
  }

  exists(): boolean {
    return existsSync(join(this.path, "info/attributes"));
  }

  options(folder?: string, index = "index"): GitOptions {
    const env = { GIT_DIR: this.path, GIT_INDEX_FILE: join(this.path, index) };
    return { scope: "own", env: folder ? { ...env, GIT_WORK_TREE: folder } : env };
  }

  /** Work that adds to the store, one piece at a time for each index. */
  write<Result>(index: string, work: () => Promise<Result>): Promise<Result> {
    const inTurn = this.#turns.get(index) ?? turns();
    this.#turns.set(index, inTurn);
    return inTurn(async () => {
      await (this.#created ??= this.#create().finally(() => (this.#created = undefined)));
      while (this.#exclusive) await this.#exclusive;
      // Only a killed daemon leaves it, since nobody else writes here.
      rmSync(join(this.path, `${index}.lock`), { force: true });
      const running = work().finally(() => this.#running.delete(running));
      this.#running.add(running);
      return running;
    });
  }

  /** Copies trees of the repository around `folder`, with their files and none of its history. */
  copyFrom(folder: string, trees: string[]): Promise<void> {
    return this.write("index", async () => {
      const theirs = await gitPath(folder, "objects");
      const { env } = this.options();
      await git(this.path, ["pack-objects", "--revs", "--quiet", join(this.path, "objects/pack/pack")], {
        scope: "own",
        env: { ...env, GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(theirs) },
        input: `${trees.join("\n")}\n`,
        timeoutMs: SLOW_MS,
      });
    });
  }

  async bytes(): Promise<number> {
    if (!this.exists()) return 0;
    const counts = await git(this.path, ["count-objects", "-v"], this.options());
    return [...counts.matchAll(/^size(?:-pack)?: (\d+)/gm)].reduce((sum, [, kib]) => sum + Number(kib) * 1024, 0);
  }

  /** Packs the store, and drops all but the trees that `wanted` names by then and each folder's latest. */
  async keepOnly(wanted: () => string[]): Promise<void> {
    const work = async (): Promise<void> => {
      await Promise.allSettled(this.#running);
      const trees = new Set(wanted());
      for (const index of readdirSync(this.path).filter((name) => /^index-[^.]+$/.test(name))) {
        trees.add(await git(this.path, ["write-tree"], this.options(undefined, index)));
      }
      const input = `${[...trees].join("\n")}\n`;
      const found = await git(this.path, ["cat-file", "--batch-check"], { ...this.options(), input });
      const refs = [...found.matchAll(/^(\w+) tree /gm)].map(([, tree]) => `${tree} refs/kept/${tree}\n`);
      writeAtomic(join(this.path, "packed-refs"), refs.sort().join(""));
      rmSync(join(this.path, "index"), { force: true });
      await git(this.path, ["gc", "--prune=now", "--force"], { ...this.options(), timeoutMs: SLOW_MS });
    };
    while (this.#exclusive) await this.#exclusive;
    const running = work();
    this.#exclusive = Promise.allSettled([running]).then(() => (this.#exclusive = undefined));
    await running;
  }

  async #create(): Promise<void> {
    if (this.exists()) return;
    mkdirSync(this.path, { recursive: true, mode: 0o700 });
    await git(this.path, ["init", "--bare"], { scope: "own" });
    writeAtomic(join(this.path, "config"), `${readText(join(this.path, "config"))}[merge]\ndirectoryRenames = false\n`);
    // These outrank the folder's own, so that bytes go in and come out unchanged.
    writeAtomic(join(this.path, "info/attributes"), "* -text -ident -filter !working-tree-encoding !diff !merge\n");
  }
}
