import { existsSync, realpathSync } from "node:fs";
import { messageOf } from "../lib/errors.ts";
import type { Services } from "../relay/services.ts";
import { Fingerprints } from "./fingerprint.ts";
import { OneAtATime } from "./one-at-a-time.ts";
import { readFolder, readWorkspace, type Workspace } from "./workspace.ts";

const NOT_NOTES = /^(\..*|letters|handoff\.md)$/;

/** The state of the agent's folder, or why it is not known. */
export type Survey = Workspace | { folder: string; problem: string };

type Needs = Pick<Services, "cwd" | "home" | "alerts">;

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

  /** Reads the folder again. */
  refresh(): Promise<Survey> {
    void this.#surveys.again();
    return this.latest();
  }

  async latest(): Promise<Survey> {
    return (await this.#surveys.promptly()) ?? { folder: this.folder(), problem: "Git did not answer in time." };
  }

  /** Differs whenever the content of the project or of a note has. Letters do not count. Undefined if it takes too long. */
  async fingerprint(): Promise<string | undefined> {
    await this.latest();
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

  async #hash(): Promise<string | undefined> {
    try {
      const survey = await this.latest();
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
