import type { Call, Entry, FinishedCall } from "../../engines/engine.ts";
import { namesIntent } from "../../memory/intent.ts";
import type { Host } from "./live.ts";

/** File times come from a coarser clock than ours. */
const CLOCK_SLACK_MS = 20;
const REMEMBERED = 50;

/** Knows when one of an agent's calls that name the intent was running. */
export class IntentGuard {
  readonly #host: Host;
  readonly #spans = new Map<string, { from: number; to: number; task?: boolean }>();

  constructor(host: Host) {
    this.#host = host;
    host.services.intent.suspicions.add((at) => this.#covers(at));
  }

  /** A hook tells of calls only when they have ended, so they count from the hook before. */
  sawStep(calls: FinishedCall[], since: number): void {
    for (const { startedTask } of calls.filter(isSuspect)) {
      this.#open(startedTask?.id ?? `step ${since}`, {
        from: since,
        to: startedTask ? Infinity : Date.now(),
        task: !!startedTask,
      });
    }
  }

  /** The transcript also shows calls that are still running, and those made while the daemon was down. */
  sawEntry(entry: Entry): void {
    if (entry.kind === "call" && isSuspect(entry.call)) this.#open(entry.id, { from: entry.at, to: Infinity });
    const span = entry.kind === "result" && this.#spans.get(entry.id);
    if (span) span.to = entry.at;
  }

  /** Ends the spans of background tasks that are gone, and with the session all others. */
  update(sessionEnded = false): void {
    const tasks = this.#host.agent.current?.tasks ?? [];
    for (const [id, span] of this.#spans) {
      if (sessionEnded || (span.task && !tasks.some((task) => task.id === id))) span.to = Math.min(span.to, Date.now());
    }
  }

  #open(id: string, span: { from: number; to: number; task?: boolean }): void {
    this.#spans.set(id, span);
    const oldest = this.#spans.size > REMEMBERED && [...this.#spans].find(([, { to }]) => to < Infinity);
    if (oldest) this.#spans.delete(oldest[0]);
  }

  #covers(at: number): boolean {
    return [...this.#spans.values()].some(({ from, to }) => at >= from - CLOCK_SLACK_MS && at <= to + 1);
  }
}

function isSuspect({ writes, file, input }: Call): boolean {
  return writes && namesIntent(file ?? JSON.stringify(input));
}
