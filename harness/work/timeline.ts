import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { repositoryAround } from "../home/layout.ts";
import { messageOf } from "../lib/errors.ts";
import { IF_GIT_HANGS, resolveRevision } from "../lib/git.ts";
import { firstLines, plural } from "../lib/text.ts";
import { turns } from "../lib/turns.ts";
import { within } from "../lib/waiting.ts";
import { type Agent, isActing } from "../relay/lifecycle/agent.ts";
import type { Services } from "../relay/services.ts";
import { CLOCK_SLACK_MS, changedAt } from "./authorship.ts";
import { addCheckpoint, closeCheckpoint, lastWorkOf, noteOthers } from "./checkpoints.ts";
import { OneAtATime, PATIENCE_MS } from "./one-at-a-time.ts";
import { MAX_FILE_BYTES, type Snapshot } from "./trees.ts";
import { uncommittedIn } from "./workspace.ts";

type Needs = Pick<Services, "db" | "config" | "trees" | "alerts" | "assignment" | "archive" | "log">;

export interface FolderState extends Snapshot {
  folder: string;
  head: string | null;
}

/** A handoff that is this quick has one checkpoint for both of its sides. */
const SAME_MOMENT_MS = 10_000;

/**
 * Keeps the agent's files on each side of every stretch in which it acts, so that its work can be told from
 * everyone else's. A failure is an alert, and holds up no session for long.
 */
export class Timeline {
  readonly member: number;
  readonly #services: Needs;
  readonly #agent: string;
  readonly #folder: () => string;
  readonly #states = new OneAtATime(() => this.#takeOrAlert());
  readonly #inTurn = turns();
  #open: { generation: number; folder: string } | undefined;
  #endedAt = 0;
  /** The folder that was last asked for. */
  #taken = "";
  /** When the files were taken for a session that is about to act. */
  #preparedAt = 0;
  #isAside = false;
  /** A step may have changed files since they were last taken. */
  #isBehind = false;
  /** The session is being ended, and had nothing running then. Taking its files again would only delay a successor. */
  #endsAtRest: boolean | undefined;

  constructor(services: Needs, agent: string, folder: () => string) {
    this.#services = services;
    this.#agent = agent;
    this.#folder = folder;
    this.member = services.assignment?.id ?? 0;
    const last = lastWorkOf(services.db, this.member);
    if (last?.after === null) this.#open = last;
    this.#isBehind = !!this.#open;
  }

  /** Names the store's index for a folder of this agent's. */
  indexOf(folder: string): string {
    return `work-${this.member}-${createHash("sha1").update(folder).digest("hex").slice(0, 8)}`;
  }

  /** The files as they are now. Undefined outside a repository. */
  async take(folder = this.#folder()): Promise<FolderState | undefined> {
    const { trees, archive } = this.#services;
    await archive.ready();
    if (!repositoryAround(folder)) return undefined;
    const [snapshot, head = null] = await Promise.all([
      trees.take(this.indexOf(folder), folder),
      resolveRevision(folder, "HEAD"),
    ]);
    return { ...snapshot, folder, head };
  }

  /** Takes the files ahead of the need, so that nobody waits for them later. */
  refresh(folder = this.#open?.folder): void {
    this.#taken = folder && existsSync(folder) ? folder : this.#folder();
    this.#isBehind = false;
    void this.#states.again();
  }

  /** Resolves when the files that the agent's steps have left are stored, or git takes too long. */
  async catchUp(): Promise<void> {
    if (this.#isBehind) this.refresh();
    if (this.#taken) await this.#states.promptly();
  }

  /** With `mayBeLast`, the agent is about to rest or hand off. */
  async afterStep(writes: boolean, mayBeLast: boolean): Promise<void> {
    this.#isBehind ||= writes;
    if (this.#open && this.#open.folder !== this.#folder()) await this.aside(() => Promise.resolve());
    else if (mayBeLast && this.#isBehind) this.refresh();
  }

  /** For a new session. With `atOnce`, nothing has run in the folder since its predecessor. */
  prepare(atOnce: boolean): Promise<void> {
    const isCurrent = atOnce && Date.now() - this.#endedAt < SAME_MOMENT_MS && this.#taken === this.#folder();
    if (!isCurrent) this.refresh();
    this.#preparedAt = Date.now();
    return this.catchUp();
  }

  /** Follows the lifecycle. `byHook` says that no call of the agent's was running. */
  follow(agent: Agent, byHook: boolean): void {
    const { generation, current } = agent;
    const isOver = !isActing(agent) && current?.stage !== "ending";
    const wasAtRest = this.#endsAtRest ?? byHook;
    this.#endsAtRest = current?.stage === "ending" ? wasAtRest && !current.tasks.length : undefined;
    if (this.#open && (isOver || this.#open.generation !== generation)) {
      if (!wasAtRest || this.#isBehind) this.refresh();
      this.#open = undefined;
      this.#endedAt = Date.now();
      this.#record((state) => this.#close(state));
    }
    if (this.#open || !isActing(agent)) return;
    this.#open = { generation, folder: this.#folder() };
    if (Date.now() - this.#preparedAt > SAME_MOMENT_MS) this.refresh();
    this.#preparedAt = 0;
    if (!this.#isAside) this.#start(generation);
  }

  /** What `work` changes is not the agent's doing. */
  async aside<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#isAside = true;
    try {
      if (this.#open) this.refresh();
      if (this.#open) this.#record((state) => this.#close(state));
      await this.saved();
      return await work();
    } finally {
      this.#isAside = false;
      this.#preparedAt = 0;
      if (this.#open) {
        this.refresh(this.#folder());
        this.#start(this.#open.generation);
        await this.catchUp();
      }
    }
  }

  /** Resolves when all that has happened is on record. If git is slow, the owner is told and it is recorded later. */
  async saved(): Promise<void> {
    if (
      await within(
        2 * PATIENCE_MS,
        this.#inTurn(() => Promise.resolve(true)),
      )
    ) {
      return;
    }
    this.#alert(`A checkpoint of ${this.#agent} is not made: git is slow in ${this.#folder()}. ${IF_GIT_HANGS}`);
  }

  #start(generation: number): void {
    this.#open = { generation, folder: this.#folder() };
    const at = Date.now();
    this.#record((state) => {
      const { db } = this.#services;
      const last = lastWorkOf(db, this.member);
      // One whose end could not be taken runs on into this one.
      this.#close(state);
      if (!state) return;
      const { folder, tree, head } = state;
      const work = { kind: "work", member: this.member, generation, at, folder, head, headBefore: head } as const;
      const id = addCheckpoint(db, { ...work, before: tree, after: null, others: [] });
      // The project's filters may hang this, which must not cost the checkpoint.
      this.#othersEdits(state, last?.after)
        .then((others) => others.length && noteOthers(db, id, others))
        .catch((error: unknown) => this.#services.log.warn(`Uncommitted edits are not known: ${messageOf(error)}`));
    });
  }

  #close(state: FolderState | undefined): void {
    const { db } = this.#services;
    const last = lastWorkOf(db, this.member);
    if (!state || last?.after !== null) return;
    // What it did in a folder that is gone has gone with it.
    if (state.folder === last.folder) closeCheckpoint(db, last.id, state.tree, state.head);
    else closeCheckpoint(db, last.id, last.before, last.head);
  }

  #record(work: (state: FolderState | undefined) => void): void {
    if (!this.#taken) this.refresh();
    const state = this.#states.latest();
    this.#inTurn(async () => work(await state)).catch((error: unknown) => this.#alertOfFailure(error));
  }

  /** The uncommitted files that have changed since the agent last acted. */
  async #othersEdits({ folder, tree }: FolderState, left: string | null | undefined): Promise<string[]> {
    if (left === tree || left === null) return [];
    const now = Date.now();
    const [uncommitted, changes] = await Promise.all([
      uncommittedIn(folder),
      left && this.#services.trees.changes(left, tree, []),
    ]);
    if (changes) return changes.map(({ path }) => path).filter((path) => uncommitted.has(path));
    // By now the agent may have made some itself.
    return [...uncommitted.keys()].filter((path) => (changedAt(join(folder, path)) ?? 0) < now - CLOCK_SLACK_MS);
  }

  async #takeOrAlert(): Promise<FolderState | undefined> {
    if (!this.#services.config.memory.checkpoints) return undefined;
    try {
      const state = await this.take(this.#taken);
      this.#alert(state && leftOutText(state.leftOut));
      return state;
    } catch (error) {
      this.#alertOfFailure(error);
      return undefined;
    }
  }

  #alertOfFailure(error: unknown): void {
    this.#alert(
      `${messageOf(error)}\nNo checkpoint of ${this.#agent} can be made until git works in ${this.#folder()}.`,
    );
  }

  #alert(text: string | undefined): void {
    this.#services.alerts.set(`checkpoint:${this.#agent}`, text);
  }
}

function leftOutText(paths: string[]): string | undefined {
  if (!paths.length) return undefined;
  const why = `over ${MAX_FILE_BYTES >> 20} MB or not named in UTF-8`;
  return `Checkpoints leave out ${plural(paths.length, "file")} ${why}: ${firstLines(paths, 10).join(", ")}. Add them to .gitignore.`;
}
