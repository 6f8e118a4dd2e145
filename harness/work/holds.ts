import { setTimeout as delay } from "node:timers/promises";
import { repositoryAround } from "../home/layout.ts";
import { RelayError } from "../lib/errors.ts";
import { isInside } from "../lib/files.ts";
import { orAfter, within } from "../lib/waiting.ts";
import { type Agent, isActing } from "../relay/lifecycle/agent.ts";
import type { Timeline } from "./timeline.ts";

/** A hook gives up after a minute, which ends the turn. */
const HOOK_MS = 40_000;
/** How long one agent is held while the next in the same folder ends its step. */
const OTHERS_MS = 15_000;

/** `wanted` fires when the agent needs its folder back. */
type Work<Result> = (wanted: AbortSignal) => Promise<Result>;

/** Lets others change an agent's folder, only ever between its steps. */
export class FolderHolds {
  readonly #runner: { agent: Agent; timeline: Timeline };
  readonly #waiting = new Set<Work<void>>();
  #running: { done: Promise<void>; wanted: AbortController } | undefined;
  /** The hooks and tools of ours that the agent is waiting in. */
  #standing = 0;

  constructor(runner: { agent: Agent; timeline: Timeline }) {
    this.#runner = runner;
  }

  /** Nothing of the agent's, and no check of its goal, runs in the folder. */
  isStill(): boolean {
    const { agent } = this.#runner;
    const { current, rest, stopped } = agent;
    if (current?.checking || (rest?.pending && !stopped)) return false;
    return this.#standing ? !current?.tasks.some(({ kind }) => kind === "subagent") : !isActing(agent);
  }

  /** Runs `work` at the next such moment, and keeps it so. Gives undefined if `giveUp` fires before that. */
  hold<Result>(work: Work<Result>, giveUp: AbortSignal): Promise<{ result: Result } | undefined> {
    return new Promise((resolve, reject) => {
      const start: Work<void> = (wanted) =>
        this.#runner.timeline.aside(() => work(wanted)).then((result) => resolve({ result }), reject);
      if (giveUp.aborted) return resolve(undefined);
      giveUp.addEventListener("abort", () => this.#waiting.delete(start) && resolve(undefined), { once: true });
      this.#waiting.add(start);
      this.look();
    });
  }

  /** For a hook between two steps: lets what waits have its turn, and resolves when the folder is the agent's again. */
  async pass(): Promise<void> {
    if (this.#running || this.#waiting.size) await this.during(() => Promise.resolve());
  }

  /** For a tool of ours in which the agent waits, and so changes nothing. */
  async during<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#standing++;
    try {
      this.look();
      return await work();
    } finally {
      for (const end = Date.now() + HOOK_MS; this.#running && Date.now() < end; ) {
        this.#running.wanted.abort();
        await within(end - Date.now(), this.#running.done);
      }
      this.#standing--;
    }
  }

  /** Starts the next hold, if its moment has come. */
  look(): void {
    const [next] = this.#waiting;
    if (!next || this.#running || !this.isStill()) return;
    this.#waiting.delete(next);
    const wanted = new AbortController();
    const done = next(wanted.signal).finally(() => {
      this.#running = undefined;
      this.look();
    });
    this.#running = { done, wanted };
  }
}

interface Occupant {
  agent: Agent;
  holds: FolderHolds;
}

/** Runs brief `work` when all of these agents are between steps at once. */
export async function betweenSteps<Result>(
  occupants: Occupant[],
  giveUp: AbortSignal,
  work: () => Promise<Result>,
): Promise<Result> {
  const holdAll = async ([first, ...rest]: Occupant[], signal: AbortSignal): Promise<{ result: Result } | undefined> =>
    first
      ? (await first.holds.hold(() => holdAll(rest, orAfter(giveUp, OTHERS_MS)), signal))?.result
      : { result: await work() };
  while (!giveUp.aborted) {
    const busyFirst = occupants.toSorted((a, b) => Number(a.holds.isStill()) - Number(b.holds.isStill()));
    const held = await holdAll(busyFirst, giveUp);
    if (held) return held.result;
    // The agent that was held goes on first.
    await delay(100);
  }
  const busy = occupants.filter(({ holds }) => !holds.isStill()).map(({ agent }) => agent.name);
  throw new RelayError(
    `${busy.join(", ") || "An agent"} stayed in the middle of a step, so nothing was changed.`,
    "Try again, or pause it first.",
  );
}

/** The agents that work in `folder` or below it. An agent's own worktree inside it is another place. */
export function occupantsOf<Runner extends { workspaceReader: { folder(): string } }>(
  runners: Iterable<Runner>,
  folder: string,
): Runner[] {
  const top = repositoryAround(folder);
  return [...runners].filter(({ workspaceReader }) => {
    const theirs = workspaceReader.folder();
    return repositoryAround(theirs) === top && (isInside(folder, theirs) || isInside(theirs, folder));
  });
}
