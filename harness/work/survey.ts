import { existsSync, realpathSync } from "node:fs";
import { messageOf } from "../lib/errors.ts";
import { IF_GIT_HANGS } from "../lib/git.ts";
import { within } from "../lib/waiting.ts";
import type { Services } from "../relay/services.ts";
import type { Snapshot } from "./checkpoints.ts";
import { Fingerprints } from "./fingerprint.ts";
import { readFolder, readWorkspace, type Workspace } from "./workspace.ts";

/** How long one piece of git's work may hold up a session or a stop. The work goes on to git's own deadline. */
const PATIENCE_MS = 10_000;
const NOT_NOTES = /^(\..*|letters|handoff\.md)$/;

/** The state of the agent's folder, or why it is not known. */
export type Survey = Workspace | { folder: string; problem: string };

type Needs = Pick<Services, "cwd" | "home" | "config" | "checkpoints" | "alerts">;

/**
 * The project's state for a handoff. It is read while the agent writes its letter, and again only after a step
 * that may have changed it, so that the successor does not wait for git. A failure is an alert and never an error.
 */
export class WorkspaceReader {
  readonly #services: Needs;
  readonly #agent: string;
  readonly #folder: () => string;
  readonly #fingerprints: Fingerprints;
  readonly #surveys = new OneAtATime(() => this.#readWorkspace());
  readonly #snapshots = new OneAtATime(() => this.#snapshot());
  readonly #hashes = new OneAtATime(() => this.#hash());
  #lastAsked: { step: string; fingerprint: string | undefined } | undefined;
  #lastReadFailed = false;
  /** From the last survey that finished. */
  branch = "";

  constructor(services: Needs, agent: string, folder: () => string) {
    this.#services = services;
    this.#agent = agent;
    this.#folder = folder;
    this.#fingerprints = new Fingerprints(realpathSync(services.home.root));
  }

  /** Where the agent works now. A worktree that it entered may have been removed since. */
  folder(): string {
    const folder = this.#folder();
    return existsSync(folder) ? folder : this.#services.cwd;
  }

  /** Reads the folder again, and stores its files for a checkpoint. */
  refresh(): Promise<Survey> {
    void this.#surveys.again();
    void this.#snapshots.again();
    return this.latest();
  }

  /** Waits for the files to be stored too, so that a successor's work is not among them. */
  async latest(): Promise<Survey> {
    const [survey] = await Promise.all([this.#latestSurvey(), this.#snapshots.promptly()]);
    return survey;
  }

  /** Reads the folder again, and stores nothing. */
  look(): Promise<Survey> {
    void this.#surveys.again();
    return this.#latestSurvey();
  }

  /** Keeps the latest files as the checkpoint of `generation`. If git is slow, the owner is told and it is kept later. */
  async saveCheckpoint(generation: number): Promise<void> {
    const { checkpoints, config } = this.#services;
    const saving = this.#snapshots.latest().then(async (snapshot) => {
      if (!snapshot) return;
      await checkpoints.save(this.#agent, generation, snapshot);
      this.#alert(leftOut(snapshot));
    });
    const saved = saving.catch((error: unknown) => this.#alertOfFailure(error)).then(() => true);
    if ((await within(2 * PATIENCE_MS, saved)) || !config.memory.checkpoints) return;
    this.#alert(
      `Checkpoint ${generation} of ${this.#agent} is not made: git is slow in ${this.folder()}. ${IF_GIT_HANGS}`,
    );
  }

  /** Differs whenever the content of the project or of a note has. Letters do not count. Undefined if it takes too long. */
  async fingerprint(): Promise<string | undefined> {
    await this.#latestSurvey();
    void this.#hashes.again();
    return this.#hashes.promptly();
  }

  /** The same, from a new reading of the folder. */
  fingerprintNow(): Promise<string | undefined> {
    void this.#surveys.again();
    return this.fingerprint();
  }

  /** Whether the session has changed a file since this was last asked. Without a step, a change is not its work. */
  async hasChanged({ id, steps }: { id: string; steps: number }): Promise<boolean> {
    const last = this.#lastAsked;
    if (last?.step === `${id} ${steps}`) return false;
    const fingerprint = await this.fingerprintNow();
    this.#lastAsked = { step: `${id} ${steps}`, fingerprint };
    return steps > 0 && (!fingerprint || fingerprint !== last?.fingerprint);
  }

  async #latestSurvey(): Promise<Survey> {
    return (await this.#surveys.promptly()) ?? { folder: this.folder(), problem: "Git did not answer in time." };
  }

  async #readWorkspace(): Promise<Survey> {
    const folder = this.folder();
    // Before each agent had its own, all shared this key.
    this.#services.alerts.clear("checkpoint");
    try {
      const workspace = await readWorkspace(folder);
      this.branch = workspace.branch ?? "";
      if (this.#lastReadFailed) this.#alert(undefined);
      this.#lastReadFailed = false;
      return workspace;
    } catch (error) {
      this.#lastReadFailed = true;
      this.#alertOfFailure(error);
      return { folder, problem: messageOf(error) };
    }
  }

  async #snapshot(): Promise<Snapshot | undefined> {
    const { config, checkpoints } = this.#services;
    const survey = await this.#surveys.latest();
    if ("problem" in survey) return undefined;
    try {
      const snapshot = config.memory.checkpoints ? await checkpoints.snapshot(survey) : undefined;
      this.#alert(snapshot && leftOut(snapshot));
      return snapshot;
    } catch (error) {
      this.#alertOfFailure(error);
      return undefined;
    }
  }

  async #hash(): Promise<string | undefined> {
    try {
      const survey = await this.#latestSurvey();
      // While git fails, the files themselves still show whether there is progress.
      const project = "problem" in survey ? await readFolder(survey.folder) : survey;
      return await this.#fingerprints.of(project, await readFolder(this.#services.home.kb, NOT_NOTES));
    } catch (error) {
      this.#alertOfFailure(error);
      return undefined;
    }
  }

  #alertOfFailure(error: unknown): void {
    const remedy = `No checkpoint of ${this.#agent} can be made until git works in ${this.folder()}.`;
    this.#alert(`${messageOf(error)}\n${remedy}`);
  }

  #alert(text: string | undefined): void {
    this.#services.alerts.set(`checkpoint:${this.#agent}`, text);
  }
}

function leftOut(snapshot: Snapshot): string | undefined {
  const skipped = snapshot.skipped.filter((path) => !path.endsWith("/"));
  if (!skipped.length) return undefined;
  return `Checkpoints leave out ${skipped.length} untracked files, too large, too many or not named in UTF-8, such as ${skipped[0]}. Add them to .gitignore, or to git.`;
}

/** Runs work that never fails. All who ask for it during one run share the next. */
class OneAtATime<Value> {
  readonly #work: () => Promise<Value>;
  #latest: Promise<Value> | undefined;
  #queued = false;
  #unfinished = 0;
  #busySince = 0;

  constructor(work: () => Promise<Value>) {
    this.#work = work;
  }

  again(): Promise<Value> {
    if (this.#latest && this.#queued) return this.#latest;
    this.#queued = true;
    if (!this.#unfinished++) this.#busySince = Date.now();
    this.#latest = Promise.resolve(this.#latest).then(async () => {
      this.#queued = false;
      const startedAt = Date.now();
      const value = await this.#work();
      this.#unfinished--;
      if (Date.now() - startedAt < PATIENCE_MS) this.#busySince = Date.now();
      return value;
    });
    return this.#latest;
  }

  latest(): Promise<Value> {
    return this.#latest ?? this.again();
  }

  /** Undefined if it takes too long. Patience counts from the run's start, so one hang is waited for only once. */
  promptly(): Promise<Value | undefined> {
    const latest = this.latest();
    return within(Math.max(0, this.#busySince + PATIENCE_MS - Date.now()), latest);
  }
}
