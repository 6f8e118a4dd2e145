import type { EngineName } from "../../config/sections/relay.ts";
import { type Block, type Handoff, isWaiting } from "./agent.ts";
import { beginHandoff, type Draft, giveUpOnLetter, isDue } from "./draft.ts";

/** An engine that names no reset is tried again after this long. */
const UNKNOWN_RESET_MS = 1_800_000;

/** The engine for a new conversation: the owner's, or else the first fallback that can be used. */
export function engineFor(draft: Draft): EngineName {
  return firstAvailable(draft) ?? usualEngine(draft);
}

/** A new conversation begins on `engine`. */
export function moveTo(draft: Draft, engine: EngineName): void {
  const { agent } = draft;
  if (engine !== usualEngine(draft)) agent.fallbackStage = "away";
  else if (agent.fallbackStage === "away") agent.fallbackStage = "back";
  if (engine === agent.fill.engine) return;
  // What held up one engine says nothing about another.
  if (agent.fill.engine) Object.assign(agent, { block: null, failures: 0 });
  Object.assign(agent.fill, { engine, window: null });
}

/** The owner has named the engine of the successors. */
export function changeEngine(draft: Draft, handoff: Handoff, engine: EngineName): void {
  const { agent } = draft;
  if (engine !== usualEngine(draft)) Object.assign(handoff, { engine, model: null });
  delete agent.unavailable[engine];
  if (agent.pause?.forQuota && engine !== agent.fill.engine) agent.pause = null;
  const { block } = agent;
  if (!block || isWaiting(block) || engine === (block.engine ?? agent.fill.engine)) return;
  leave(draft, block);
}

/** Moves the work to another engine when this one is at its limit, or has failed for long enough. */
export function considerFallback(draft: Draft): void {
  const { agent, policy } = draft;
  const { block, pause, fill } = agent;
  if (!policy.fallback.length || agent.stopped || (agent.rest && !draft.unread)) return;
  const engine = (!pause && block?.engine) || fill.engine;
  const until = pause ? pause.forQuota && pause.until : block && engine && lostUntil(draft, block, engine);
  if (!engine || !until || until <= draft.now || !firstAvailable(draft, engine)) return;
  agent.unavailable[engine] = until;
  agent.pause = null;
  beginHandoff(draft, "fallback");
  if (block && !pause) leave(draft, block);
}

/** Until when the engine is given up for lost, if it is. */
function lostUntil(draft: Draft, { cause, atReset, retryAt, since }: Block, engine: EngineName): number | undefined {
  const { now, policy } = draft;
  // An empty account does not fill by waiting.
  if (cause === "account") return now + UNKNOWN_RESET_MS;
  const isVendors = cause === "limit" || cause === "overload" || cause === "cloud-login";
  // A fallback that cannot start or sign in must not keep the work from an engine that can.
  const isLetDown = engine !== usualEngine(draft) && cause !== "approval" && cause !== "stall";
  if (!isVendors && !isLetDown) return undefined;
  const lostAt = (since ?? now) + policy.fallbackMs;
  if (atReset && retryAt) return retryAt >= lostAt ? retryAt : undefined;
  return isDue(draft, lostAt) ? now + UNKNOWN_RESET_MS : undefined;
}

/** A blocked session can write no letter, and its waits are not its successor's. */
function leave(draft: Draft, block: Block): void {
  const { agent } = draft;
  if ((block.engine ?? agent.fill.engine) === agent.fill.engine) giveUpOnLetter(draft, "its engine could not go on");
  Object.assign(agent, { block: null, failures: 0 });
}

function usualEngine({ agent, policy }: Draft): EngineName {
  return agent.handoff?.engine ?? agent.engine ?? policy.engine;
}

function firstAvailable(draft: Draft, except?: EngineName): EngineName | undefined {
  const order = [usualEngine(draft), ...draft.policy.fallback];
  return order.find((engine) => engine !== except && isDue(draft, draft.agent.unavailable[engine] ?? 0));
}
