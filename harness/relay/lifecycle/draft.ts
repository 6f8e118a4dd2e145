import { backoffMs } from "../../lib/backoff.ts";
import type { Agent, Block, BlockCause, HandoffReason, Pause, Session, Stage } from "./agent.ts";
import type { Effect, Heard } from "./events.ts";
import type { Policy } from "./policy.ts";

export interface GoalStart {
  firstGeneration: number;
  startedAt: number;
}

export interface World {
  goal: GoalStart;
  now: number;
  policy: Policy;
  /** The inbox holds something that no session was given. */
  unread: boolean;
  /** The pauses that spent budgets call for. */
  spent: Pause[];
  /** Why the agent's requests cannot be recorded or stopped, if so. */
  unwatched?: string;
}

/** One call of `advance` at work: a private copy of the agent, and what has been decided so far. */
export interface Draft extends World {
  agent: Agent;
  effects: Effect[];
  wakeAt: number;
  heard?: Heard;
}

/** The first and the longest wait before another try. */
const BACKOFF_MS: Partial<Record<BlockCause, [number, number]>> = {
  overload: [2000, 600_000],
  limit: [30_000, 1_800_000],
  login: [60_000, 1_800_000],
  "cloud-login": [60_000, 1_800_000],
  account: [60_000, 1_800_000],
  model: [30_000, 1_800_000],
  rejected: [30_000, 1_800_000],
};

/** Whether `at` has come. If it has not, the agent is looked at again when it does. */
export function isDue(draft: Draft, at: number): boolean {
  if (at > draft.now) draft.wakeAt = Math.min(draft.wakeAt, at);
  return at <= draft.now;
}

export function enterStage({ now }: Draft, session: Session, stage: Stage): void {
  session.stage = stage;
  session.since = now;
}

export function endSession(draft: Draft, session: Session | null): void {
  if (!session || session.stage === "ending") return;
  enterStage(draft, session, "ending");
  draft.effects.push({ type: "end", session: session.id });
}

/** Counts a failure and waits longer after each. It never gives up. */
export function backOff({ agent, now }: Draft, cause: BlockCause, detail: string, resetAt?: number): Block {
  const [first, longest] = BACKOFF_MS[cause] ?? [500, 300_000];
  const retryAt = resetAt ?? now + backoffMs(agent.failures, first, longest);
  agent.block = { cause, detail, retryAt, atReset: !!resetAt, since: agent.block?.since ?? now };
  agent.failures++;
  return agent.block;
}

export function hasWork({ agent, unread }: Draft): boolean {
  return !agent.pause && (!agent.rest || unread);
}

export function endRest({ agent }: Draft): void {
  if (agent.rest?.kind === "finished") agent.earlierFinish = agent.rest;
  Object.assign(agent, { rest: null, parked: false, continuations: 0 });
}

export function beginHandoff(draft: Draft, reason: HandoffReason): void {
  if (draft.agent.handoff) return;
  const timing = { requestedAt: draft.now, deadline: draft.now + draft.policy.letterMs };
  const progress = { toldAt: null, refusals: 0, refusedAtStep: -1 };
  draft.agent.handoff = { reason, letter: "asking", ...timing, ...progress, model: null, engine: null, note: "" };
  draft.effects.push({ type: "handoff-begun" });
}

/** Stops waiting for the agent's letter. */
export function giveUpOnLetter({ agent, effects }: Draft, why: string): void {
  if (agent.handoff?.letter !== "asking") return;
  agent.handoff.letter = "writing";
  effects.push({ type: "write-letter", why });
}

/** A handoff can be called off until its letter exists. */
export function cancelHandoff({ agent }: Draft): void {
  if (agent.handoff?.letter === "asking") agent.handoff = null;
}
