import type { Surveyor } from "../../work/survey.ts";
import type { Session } from "../lifecycle/agent.ts";
import type { Host } from "../session/live.ts";

type Uses = Host<"inbox">;

/** Tells whether a turn did work, or only talked and read. */
export class Progress {
  readonly #host: Uses;
  readonly #surveyor: Surveyor;
  /** The files as they were when the finished agent was last at rest. */
  #finished: string | undefined;

  constructor(host: Uses, surveyor: Surveyor) {
    this.#host = host;
    this.#surveyor = surveyor;
  }

  /** What others have changed up to now does not reopen the work. */
  async markFinished(): Promise<void> {
    this.#finished = await this.#surveyor.fingerprintNow();
  }

  async hasChanged(session: Session): Promise<boolean> {
    const { agent, policy, services } = this.#host;
    if (!agent.interlude) return !agent.handoff && policy.keepGoing && this.#surveyor.hasChanged(session);
    if (!session.turnSteps) return false;
    const hasNewIntent = services.inbox.held(agent.name).some(({ sender }) => sender === "intent");
    return hasNewIntent || this.#finished !== (await this.#surveyor.fingerprintNow());
  }
}
