import { mkdirSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { execa } from "execa";
import { selfCommand } from "../home/install.ts";
import { type Home, repositoryAround } from "../home/layout.ts";
import { RelayError } from "../lib/errors.ts";
import { isInside, resolved } from "../lib/files.ts";
import type { GitCall, GitWrapper } from "../lib/git.ts";
import { oneLine } from "../lib/text.ts";
import { joinLimits, type Limits, ruleFor } from "./limits.ts";
import { commonLimits } from "./places.ts";
import { mountable } from "./plan.ts";
import { repositoryLimits, repositoryOf } from "./repository.ts";

const WRITES =
  /^(merge|commit(-tree)?|reset|checkout(-index)?|update-(index|ref)|symbolic-ref|worktree|branch|(read|write)-tree|index-pack)$/;
const KEPT_COMMANDS = 64;

/**
 * Confines our own git in the project, with no network. Git runs what a repository's settings, hooks and attributes
 * name, and an agent can write a repository of its own into its folder.
 */
export class ConfinedGit {
  readonly #root: string;
  readonly #home: Home;
  /** By limits. Making one takes a process. */
  readonly #commands = new Map<string, Promise<string>>();

  constructor(root: string, home: Home) {
    this.#root = root;
    this.#home = home;
  }

  async wrap(call: GitCall): Promise<GitWrapper> {
    const key = JSON.stringify(mountable(this.#limitsOf(call)));
    if (this.#commands.size > KEPT_COMMANDS) this.#commands.clear();
    const command = this.#commands.get(key) ?? this.#make(key);
    this.#commands.set(key, command);
    return { script: join(this.#root, "hooks/git"), env: { RELAYGENT_CONFINED: await command } };
  }

  #limitsOf({ cwd, args: [command = "", action, ...args], env }: GitCall): Limits {
    const common = commonLimits(this.#root, this.#home);
    const folder = resolved(cwd);
    const top = repositoryAround(folder) ?? folder;
    if (ruleFor(common, top, ["hide"]) && !checkoutAround(this.#home, top)) return common;
    const repository = repositoryOf(folder);
    const stores = Object.entries(env).flatMap(([name, path]) => (/_(OBJECT|INDEX)_/.test(name) ? resolved(path) : []));
    const show = [top, ...stores, ...(repository ? [repository.common] : [])];
    if (!WRITES.test(command) || (command === "branch" && action === "--show-current")) {
      return joinLimits(common, { show });
    }
    const target = command === "worktree" ? args.find((word) => isAbsolute(word)) : undefined;
    if (target && action === "add") mkdirSync(target, { recursive: true });
    const named = target ? [resolved(action === "add" ? target : dirname(target))] : [];
    const objects = env.GIT_OBJECT_DIRECTORY ? [resolved(env.GIT_OBJECT_DIRECTORY)] : [];
    return joinLimits(common, repository ? repositoryLimits(repository) : {}, {
      show,
      write: [top, ...named, ...objects],
    });
  }

  async #make(key: string): Promise<string> {
    const [node = "", ...args] = selfCommand(this.#root, "internal", "confine-git");
    const { failed, stdout, stderr } = await execa(node, args, { input: key, reject: false, timeout: 30_000 });
    if (!failed) return stdout;
    this.#commands.delete(key);
    throw new RelayError(`Git cannot be confined: ${oneLine(stderr, 300)}`, "`relaygent doctor` gives the remedy.");
  }
}

/** The worktree or checkout of ours that holds `path`. */
export function checkoutAround({ root }: Home, path: string, kinds = ["worktrees", "checkouts"]): string | undefined {
  const parent = kinds.map((kind) => join(resolved(root), kind)).find((each) => isInside(each, dirname(path)));
  return parent && join(parent, path.slice(parent.length + 1).split("/")[0] ?? "");
}
