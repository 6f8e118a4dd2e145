import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import type { Secrets } from "../home/secrets.ts";
import type { Alerts } from "../inbox/alerts.ts";
import { messageOf } from "../lib/errors.ts";
import { git, gitEntries, gitLog, resolveRevision } from "../lib/git.ts";
import { oneLine } from "../lib/text.ts";
import { turns } from "../lib/turns.ts";
import { within } from "../lib/waiting.ts";
import { commitNotes, OWN } from "./commit-notes.ts";
import { Versions } from "./versions.ts";

const RETRY_MS = { commit: 5000, push: 60_000 };
/** How long a commit may hold up its caller, such as a stop. It goes on to git's own deadline. */
const PATIENCE_MS = 12_000;
const COMMITS_PER_GC = 100;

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
  readonly #versions: Versions;
  /** By message, the commits that have not begun. */
  readonly #queued = new Map<string, Promise<void>>();
  readonly #retries: Partial<Record<keyof typeof RETRY_MS, NodeJS.Timeout>> = {};
  #commits = 0;
  #pushed = "";

  constructor(folder: string, alerts: Alerts, secrets: Secrets, remote: () => Remote | undefined) {
    this.#folder = folder;
    this.#alerts = alerts;
    this.#secrets = secrets;
    this.#remote = remote;
    this.#versions = new Versions(folder);
  }

  /** What the note holds now gets into the history, even if it is overwritten before the next commit. */
  keepVersion(path: string): void {
    this.#versions.see(path);
  }

  async commit(message: string): Promise<void> {
    const committed = this.#queued.get(message) ?? this.alone(() => this.#commitAndPush(message));
    this.#queued.set(message, committed);
    await within(PATIENCE_MS, committed);
  }

  async log(limit: number, file?: string): Promise<Commit[]> {
    if (!existsSync(join(this.#folder, ".git")) || !(await resolveRevision(this.#folder, "HEAD", OWN))) return [];
    const format = { hash: "%H", date: "%aI", message: "%s" };
    const commits = await gitLog(this.#folder, format, [`--max-count=${limit}`], { ...OWN, file });
    return commits.map(({ hash, date, message }) => ({ hash, date, message }));
  }

  /** What one commit changed in one file, as a patch, whatever the file was called then. */
  async change(commit: string, file: string): Promise<string> {
    const follow = ["log", "--follow", "--name-status", "-z", "--format=%H", "--", `:(literal)${file}`];
    const entries = await gitEntries(this.#folder, follow, OWN);
    const at = entries.findIndex((entry) => entry.startsWith(commit));
    const status = at < 0 ? undefined : /^\n([A-Z])/.exec(entries[at + 1] ?? "")?.[1];
    const names = status ? entries.slice(at + 2, at + ("RC".includes(status) ? 4 : 3)) : [file];
    const show = ["show", "--format=", "--find-renames", "--no-ext-diff", "--no-color", commit, "--"];
    return git(this.#folder, [...show, ...names.map((name) => `:(literal)${name}`)], OWN);
  }

  async #commitAndPush(message: string): Promise<void> {
    this.#queued.delete(message);
    await this.#reporting("commit", "The knowledge base could not be committed", async () => {
      await this.#commit(message);
      const problem = "The knowledge base could not be pushed to memory.remote";
      void this.#pushes(() => this.#reporting("push", problem, () => this.#push()));
    });
  }

  async #commit(message: string): Promise<void> {
    this.#secrets.refresh();
    const { texts, forget } = this.#versions.overwritten();
    const leftOut = await commitNotes(this.#folder, this.#secrets, message, texts);
    forget();
    this.#alerts.set(
      "kb:left-out",
      leftOut.length > 0 &&
        `The knowledge base is committed without ${leftOut.slice(0, 5).join(", ")}. Put that right.`,
    );
    if (++this.#commits % COMMITS_PER_GC === 0) await git(this.#folder, ["gc", "--auto", "--quiet"], OWN);
  }

  async #push(): Promise<void> {
    const remote = this.#remote();
    const state = remote && `${remote.url} ${remote.ref} ${await resolveRevision(this.#folder, "HEAD", OWN)}`;
    if (!state || state === this.#pushed) return;
    await git(this.#folder, ["push", "--quiet", "--no-verify", remote.url, remote.ref], { scope: "remote" });
    this.#pushed = state;
  }

  async #reporting(step: keyof typeof RETRY_MS, problem: string, work: () => Promise<void>): Promise<void> {
    clearTimeout(this.#retries[step]);
    try {
      await work();
      this.#alerts.clear(`kb:${step}`);
    } catch (error) {
      this.#alerts.raise(`kb:${step}`, `${problem}: ${oneLine(messageOf(error), 500)}`);
      this.#retries[step] = setTimeout(() => void this.commit("Update notes"), RETRY_MS[step]).unref();
    }
  }
}
