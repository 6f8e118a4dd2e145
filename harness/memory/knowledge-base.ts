import { cpSync, existsSync, lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Secrets } from "../home/secrets.ts";
import type { Alerts } from "../inbox/alerts.ts";
import { messageOf } from "../lib/errors.ts";
import { git } from "../lib/git.ts";
import { oneLine } from "../lib/text.ts";
import { turns } from "../lib/turns.ts";

const RETRY_MS = 60_000;
/** A larger file stays out of the history. */
const MAX_COMMITTED_BYTES = 20 << 20;
/** The user's own hooks and signing are for their repositories, and could prompt. */
const OPTIONS = ["core.hooksPath=/dev/null", "commit.gpgSign=false", "core.autocrlf=false", "gc.autoDetach=false"];
/** Editors' scratch files, and Obsidian's window layout. */
const SCRATCH = /(\.tmp|\.sw[a-p]|~|(^|\/)\.DS_Store|^\.obsidian\/workspace.*)$/;

export interface Commit {
  hash: string;
  date: string;
  message: string;
}

/** Where the history is pushed, and under which refspec. */
interface Remote {
  url: string;
  ref: string;
}

export function createKnowledgeBase(folder: string, template: string): void {
  cpSync(template, folder, { recursive: true, force: false });
}

/** The knowledge base's history. This is its one writer; a failure is an alert and never an error. */
export class KnowledgeBase {
  readonly #folder: string;
  readonly #alerts: Alerts;
  readonly #secrets: Secrets;
  readonly #remote: () => Remote | undefined;
  readonly #pushes = turns();
  /** Runs work while no commit does. */
  readonly alone = turns();
  #retry: NodeJS.Timeout | undefined;
  #pushed = "";

  constructor(folder: string, alerts: Alerts, secrets: Secrets, remote: () => Remote | undefined) {
    this.#folder = folder;
    this.#alerts = alerts;
    this.#secrets = secrets;
    this.#remote = remote;
  }

  commit(message: string): Promise<void> {
    return this.alone(async () => {
      await this.#reporting("kb:commit", "The knowledge base could not be committed", this.#commit(message));
      void this.#pushes(() =>
        this.#reporting("kb:push", "The knowledge base could not be pushed to memory.remote", this.#push()),
      );
    });
  }

  log(limit: number, path?: string): Promise<Commit[]> {
    return this.alone(async () => {
      if (!existsSync(join(this.#folder, ".git"))) return [];
      const only = path ? ["--follow", "--", path] : [];
      const listing = await git(this.#folder, [
        "log",
        `-${limit}`,
        "--no-show-signature",
        "--format=%H %aI %s",
        ...only,
      ]);
      return [...listing.matchAll(/^(\S+) (\S+) (.*)/gm)].map(([, hash = "", date = "", message = ""]) => ({
        hash,
        date,
        message,
      }));
    });
  }

  async #commit(message: string): Promise<void> {
    if (!existsSync(join(this.#folder, ".git"))) await git(this.#folder, ["init", "--quiet", "--initial-branch=main"]);
    const listing = await git(this.#folder, ["ls-files", "-z", "--modified", "--others", "--exclude-standard"]);
    this.#secrets.refresh();
    let plain = "";
    for (const path of new Set(listing.split("\0"))) {
      if (!path || path.endsWith("/") || SCRATCH.test(path)) continue;
      const stats = lstatSync(join(this.#folder, path), { throwIfNoEntry: false });
      if (stats && stats.size > MAX_COMMITTED_BYTES) continue;
      const text = stats?.isFile() ? readFileSync(join(this.#folder, path), "utf8") : "";
      const masked = this.#secrets.mask(text);
      if (masked === text) plain += `${path}\0`;
      else await this.#stageAs(path, masked);
    }
    if (plain) {
      await git(this.#folder, ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { input: plain });
    }
    if (await git(this.#folder, ["diff", "--cached", "--name-only"])) {
      await git(this.#folder, ["commit", "--quiet", "-m", message], { config: OPTIONS });
    }
  }

  /** The file keeps its secret; only the history gets the masked text. */
  async #stageAs(path: string, text: string): Promise<void> {
    const blob = await git(this.#folder, ["hash-object", "-w", "--stdin"], { input: text });
    await git(this.#folder, ["update-index", "--add", "--cacheinfo", "100644", blob, path]);
  }

  async #push(): Promise<void> {
    const remote = this.#remote();
    const state = remote && `${remote.url} ${remote.ref} ${await git(this.#folder, ["rev-parse", "HEAD"])}`;
    if (!state || state === this.#pushed) return;
    await git(this.#folder, ["push", "--quiet", "--no-verify", remote.url, remote.ref]);
    this.#pushed = state;
  }

  async #reporting(key: string, problem: string, work: Promise<void>): Promise<void> {
    try {
      await work;
      this.#alerts.clear(key);
    } catch (error) {
      this.#alerts.raise(key, `${problem}: ${oneLine(messageOf(error), 300)}`);
      clearTimeout(this.#retry);
      this.#retry = setTimeout(() => void this.commit("Update notes"), RETRY_MS).unref();
    }
  }
}
