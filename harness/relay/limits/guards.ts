import { createHash } from "node:crypto";
import type { FinishedCall } from "../../engines/engine.ts";
import type { Host } from "../session/live.ts";

/** Pauses an agent that spends tokens and gets nowhere. */
export class Guards {
  readonly #host: Host;
  /** By subagent; the main thread is "". */
  readonly #streaks = new Map<string, { digest: string; count: number }>();

  constructor(host: Host) {
    this.#host = host;
  }

  /** Returns a warning for the agent half way to the limit. */
  afterStep(calls: Pick<FinishedCall, "tool" | "input" | "label" | "result">[], thread = ""): string | undefined {
    const limit = this.#host.services.config.guards.repeats;
    if (!limit) return undefined;
    const hash = createHash("sha1");
    // A model varies the description of a command that it repeats.
    for (const { tool, input, result } of calls) {
      hash.update(JSON.stringify([tool, { ...input, description: "" }])).update(result);
    }
    const digest = hash.digest("hex");
    const last = this.#streaks.get(thread);
    const count = last?.digest === digest ? last.count + 1 : 1;
    this.#streaks.set(thread, { digest, count: count < limit ? count : 0 });
    if (count >= limit) this.#pause(`one call gave the same result ${count} times in a row (${calls[0]?.label})`);
    if (count < 3 || count !== Math.ceil(limit / 2)) return undefined;
    return `This call gave the same result ${count} times; at ${limit} you are paused. To wait, use \`sleep\` or \`job\`.`;
  }

  /** `fingerprint` covers the project and the knowledge base as a generation left them, letters aside. */
  afterGeneration(fingerprint: string): void {
    const { services, agent } = this.#host;
    const key = `idle-generations:${agent.name}`;
    const last = services.db.recall<{ fingerprint: string; count: number }>(key);
    const count = last?.fingerprint === fingerprint ? last.count + 1 : 0;
    const limit = services.config.guards.idle_generations;
    const reached = limit > 0 && count >= limit;
    services.db.remember(key, { fingerprint, count: reached ? 0 : count });
    if (reached) this.#pause(`${count} generations in a row changed no file`);
  }

  /** The same call is no loop when it answers something new, as `sleep` does after each reminder. */
  heardNews(): void {
    this.#streaks.delete("");
  }

  forgetThreads(): void {
    this.#streaks.clear();
  }

  #pause(reason: string): void {
    this.#host.dispatch({ type: "pause", pause: { by: "guard", reason } });
  }
}
