import { createHash } from "node:crypto";
import type { FinishedCall } from "../../engines/engine.ts";
import type { RunnerWith } from "../session/live.ts";
import { type Cycle, loopLength, Trail } from "./cycles.ts";

type Uses = RunnerWith<"config" | "db">;

/** Polling, and rounds that change files, may go on this many times as long as any other cycle. */
const PATIENCE = 10;
/** A command that waits for a second or more. */
const WAITS = /\bsleep +0*[1-9]/;

type StepCall = Pick<FinishedCall, "tool" | "input" | "label" | "result">;

interface Thread {
  trail: Trail<{ digest: string; label: string; waits: boolean }>;
  /** The files as they were one round before the limit. */
  fingerprint?: string;
}

/** Pauses an agent that spends tokens and gets nowhere. */
export class Guards {
  readonly #runner: Uses;
  readonly #fingerprint: () => Promise<string | undefined>;
  /** By subagent; the main thread is "". */
  readonly #threads = new Map<string, Thread>();

  constructor(runner: Uses, fingerprint: () => Promise<string | undefined>) {
    this.#runner = runner;
    this.#fingerprint = fingerprint;
  }

  /** Returns a warning for the agent half way to the limit. */
  async afterStep(calls: StepCall[], name = ""): Promise<string | undefined> {
    const { repeats } = this.#runner.services.config.guards;
    if (!repeats) return undefined;
    const thread: Thread = this.#threads.get(name) ?? { trail: new Trail() };
    this.#threads.set(name, thread);
    const waits = calls.some(({ tool, input }) => tool === "TaskOutput" || WAITS.test(String(input.command)));
    const cycle = thread.trail.add({ digest: digestOf(calls), label: calls[0]?.label ?? "", waits });
    const round = thread.trail.steps.slice(-cycle.period);
    const usual = loopLength(cycle, repeats);
    const isHonest = round.some((step) => step.waits) || (await this.#changesFiles(thread, cycle, usual));
    const limit = isHonest ? usual * PATIENCE : usual;
    const what = cycle.period === 1 ? "one call gave the same result" : `${cycle.period} calls gave the same results`;
    const times = Math.floor(cycle.steps / cycle.period);
    if (cycle.steps >= limit) {
      this.#threads.delete(name);
      this.#pause(`${what} ${times} times in a row (${round.map(({ label }) => label).join("; ")})`);
    }
    if (cycle.steps < 3 || cycle.steps !== Math.ceil(limit / 2)) return undefined;
    return `Just now ${what} ${times} times; at ${Math.ceil(limit / cycle.period)} you are paused. To wait, use \`sleep\` or \`job\`.`;
  }

  /** `fingerprint` covers the project and the knowledge base as a generation left them, letters aside. */
  afterGeneration(fingerprint: string): void {
    const { services, agent } = this.#runner;
    const last = services.db.recall("idle-generations", agent.name);
    const count = last?.fingerprint === fingerprint ? last.count + 1 : 0;
    const limit = services.config.guards.idle_generations;
    const reached = limit > 0 && count >= limit;
    services.db.remember("idle-generations", { fingerprint, count: reached ? 0 : count }, agent.name);
    if (reached) this.#pause(`${count} generations in a row changed no file`);
  }

  /** The same call is no loop when it answers something new, as `sleep` does after each reminder. */
  heardNews(): void {
    this.#threads.delete("");
  }

  forgetThreads(): void {
    this.#threads.clear();
  }

  /** Compares the files across the last round before the limit, so that edits which undo each other are no change. */
  async #changesFiles(thread: Thread, { period, steps }: Cycle, limit: number): Promise<boolean> {
    if (period === 1) return false;
    if (steps === limit - period) thread.fingerprint = await this.#fingerprint();
    return steps > limit || (steps === limit && thread.fingerprint !== (await this.#fingerprint()));
  }

  #pause(reason: string): void {
    this.#runner.dispatch({ type: "pause", pause: { by: "guard", reason } });
  }
}

function digestOf(calls: StepCall[]): string {
  const hash = createHash("sha1");
  // A model varies the description of a command that it repeats.
  for (const { tool, input, result } of calls) {
    hash.update(JSON.stringify([tool, { ...input, description: "" }])).update(result);
  }
  return hash.digest("hex");
}
