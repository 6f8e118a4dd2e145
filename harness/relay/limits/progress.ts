import type { WorkspaceReader } from "../../work/survey.ts";
import type { Session } from "../lifecycle/agent.ts";
import type { RunnerWith } from "../session/live.ts";

type Uses = RunnerWith<"inbox">;

/** Tells whether a turn did work, or only talked and read. */
export class Progress {
  readonly #runner: Uses;
  readonly #workspaceReader: WorkspaceReader;
  /** The files as they were when the finished agent was last at rest. */
  #finished: string | undefined;

  constructor(runner: Uses, workspaceReader: WorkspaceReader) {
    this.#runner = runner;
    this.#workspaceReader = workspaceReader;
  }

  /** What others have changed up to now does not reopen the work. */
  async markFinished(): Promise<void> {
    this.#finished = await this.#workspaceReader.fingerprintNow();
  }

  async hasChanged(session: Session): Promise<boolean> {
    const { agent, policy, services } = this.#runner;
    if (!agent.earlierFinish) {
      return !agent.rest && !agent.handoff && policy.keepGoing && this.#workspaceReader.hasChanged(session);
    }
    if (!agent.earlierFinish.steps) return false;
    const hasNewIntent = services.inbox.held(agent.name).some(({ sender }) => sender === "intent");
    return hasNewIntent || this.#finished !== (await this.#workspaceReader.fingerprintNow());
  }
}
