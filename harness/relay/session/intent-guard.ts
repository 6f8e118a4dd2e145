import { statSync } from "node:fs";
import type { Call, Entry, FinishedCall } from "../../engines/engine.ts";
import { isIntent, mayReachIntent } from "../../memory/intent-reach.ts";
import { CLOCK_SLACK_MS, DETACHES } from "../../work/authorship.ts";
import type { LiveSession, RunnerWith } from "./live.ts";

const REMEMBERED = 50;

/** A call that can write, and when and where it ran. */
interface Span {
  from: number;
  to: number;
  /** The files that an editing tool was given. Any other call has `command`. */
  files?: string[];
  command: string;
  folders: string[];
  task?: boolean;
}

type GuardNeeds = RunnerWith<"intent" | "report" | "home" | "cwd"> & {
  readonly sessions: { get(id: string | undefined): LiveSession | undefined };
};

/** Knows when an agent's calls were running. What they could reach is worked out only once the intent has changed. */
export class IntentGuard {
  readonly #runner: GuardNeeds;
  readonly #spans = new Map<string, Span>();
  #lastStepFolder: string | undefined;

  constructor(runner: GuardNeeds) {
    this.#runner = runner;
  }

  /** A hook tells of calls only when they have ended, so they count from the hook before. */
  sawStep(calls: FinishedCall[], since: number): void {
    for (const [index, call] of calls.entries()) {
      if (!call.writes) continue;
      const { startedTask } = call;
      const span = this.#open(startedTask?.id ?? `step ${since} ${index} ${call.id}`, call, since);
      if (startedTask) span.task = true;
      else close(span, Date.now());
    }
    this.#lastStepFolder = this.#folder();
  }

  /** The transcript also shows calls that are still running, and those made while the daemon was down. */
  sawEntry(entry: Entry): void {
    if (entry.kind === "call" && entry.call.writes) this.#open(entry.id, entry.call, entry.at);
    const span = entry.kind === "result" && this.#spans.get(entry.id);
    if (span) close(span, entry.at);
  }

  /** Ends the spans of background tasks that are gone, and with the session all others. */
  update(sessionEnded = false): void {
    const { agent, services } = this.#runner;
    const tasks = agent.current?.tasks ?? [];
    for (const [id, span] of this.#spans) {
      if (sessionEnded || (span.task && !tasks.some((task) => task.id === id))) span.to = Math.min(span.to, Date.now());
    }
    if (!sessionEnded) return;
    this.#lastStepFolder = undefined;
    try {
      // The agent may be ending for good, and then nobody asks this guard again.
      services.intent.review();
    } catch (error) {
      services.report(error);
    }
  }

  /** Whether a call that could reach the intent was running at that time. */
  covers(at: number): boolean {
    const { home } = this.#runner.services;
    const reaches = ({ files, command, folders }: Span): boolean =>
      folders.some((cwd) => files?.some((file) => isIntent(home, file, cwd)) ?? mayReachIntent(home, command, cwd));
    return [...this.#spans.values()].some((span) => ranAt(span, at) && reaches(span));
  }

  #open(id: string, { file, input }: Call, from: number): Span {
    if (this.#spans.size >= REMEMBERED) this.#forgetHarmless();
    const files = file ? [file] : input.patch ? (input.files as string[] | undefined) : undefined;
    const command = files ? "" : textsIn({ ...input, description: undefined }).join("\n");
    // A hook reports the folder that a step ended in, and the step began where the last one ended.
    const folders = [...new Set([this.#lastStepFolder ?? this.#folder(), this.#folder()])];
    const span = { from, to: Infinity, files, command, folders };
    this.#spans.set(id, span);
    return span;
  }

  /** A call that is over matters only if the file's last change fell within it. */
  #forgetHarmless(): void {
    const changedAt = statSync(this.#runner.services.home.intent, { throwIfNoEntry: false })?.ctimeMs ?? 0;
    for (const [id, span] of this.#spans) if (span.to < Infinity && !ranAt(span, changedAt)) this.#spans.delete(id);
  }

  #folder(): string {
    const { sessions, agent, services } = this.#runner;
    return sessions.get(agent.current?.id)?.cwd ?? services.cwd;
  }
}

function close(span: Span, at: number): void {
  if (!DETACHES.test(span.command)) span.to = at;
}

function ranAt({ from, to }: Span, at: number): boolean {
  return at >= from - CLOCK_SLACK_MS && at <= to + 1;
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(textsIn) : [];
}
