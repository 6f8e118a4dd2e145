import { messageOf } from "../lib/errors.ts";
import type { Session } from "../relay/lifecycle/agent.ts";
import type { Services } from "../relay/services.ts";
import { fingerprintOf, readWorkspace, type Workspace, walk } from "./workspace.ts";

export interface Survey extends Workspace {
  /** The git tree of the files, for a checkpoint. */
  tree?: string;
}

/**
 * The project's state for a handoff. It is read while the agent writes its letter, and again only after a step
 * that may have changed it, so that the successor does not wait for git.
 */
export class Surveyor {
  readonly #services: Services;
  #latest: Promise<Survey> | undefined;
  #queued = false;
  #lastAsked: { step: string; fingerprint: string } | undefined;
  /** From the last survey that finished. */
  branch = "";

  constructor(services: Services) {
    this.#services = services;
  }

  refresh(): Promise<Survey> {
    if (this.#latest && this.#queued) return this.#latest;
    this.#queued = true;
    const previous = this.#latest;
    this.#latest = (async (): Promise<Survey> => {
      await previous;
      this.#queued = false;
      return this.#take();
    })();
    return this.#latest;
  }

  latest(): Promise<Survey> {
    return this.#latest ?? this.refresh();
  }

  /** Differs whenever the project or a note has changed. Letters do not count. */
  async fingerprint(project?: Workspace): Promise<string> {
    const { cwd, home } = this.#services;
    const [workspace, notes] = await Promise.all([
      project ?? readWorkspace(cwd),
      walk(home.kb, /^(\..*|letters|handoff\.md)$/),
    ]);
    return fingerprintOf(notes, workspace.fingerprint);
  }

  /** Whether the session has changed a file since this was last asked. Without a step, a change is not its work. */
  async hasChanged({ id, steps }: Session): Promise<boolean> {
    const last = this.#lastAsked;
    if (last?.step === `${id} ${steps}`) return false;
    this.#lastAsked = { step: `${id} ${steps}`, fingerprint: await this.fingerprint() };
    return steps > 0 && this.#lastAsked.fingerprint !== last?.fingerprint;
  }

  async #take(): Promise<Survey> {
    const { cwd, config, checkpoints, alerts } = this.#services;
    const workspace = await readWorkspace(cwd);
    this.branch = workspace.branch ?? "";
    try {
      const snapshot = config.memory.checkpoints ? await checkpoints.snapshot(workspace) : undefined;
      const skipped = snapshot?.skipped.filter((path) => !path.endsWith("/")) ?? [];
      const advice = "Add them to .gitignore, or to git.";
      alerts.set(
        "checkpoint",
        skipped.length > 0 &&
          `Checkpoints leave out ${skipped.length} untracked files, too large or too many, such as ${skipped[0]}. ${advice}`,
      );
      return { ...workspace, tree: snapshot?.tree };
    } catch (error) {
      alerts.raise("checkpoint", `No checkpoint could be made: ${messageOf(error)}`);
      return workspace;
    }
  }
}
