import { resolveLevel } from "../../lib/units.ts";
import { emptyFill, type Handoff, type Session, sessionsOf } from "./agent.ts";
import {
  backOff,
  beginHandoff,
  type Draft,
  endRest,
  endSession,
  enterStage,
  giveUpOnLetter,
  hasWork,
  isDue,
} from "./draft.ts";
import { engineFor, moveTo } from "./engine-choice.ts";
import { thresholdsOf } from "./policy.ts";

/** How long a prompt may take to show in its hook, and how many routes there are to try. */
const WAKE_MS = 5000;
const WAKE_ROUTES = 2;
/** Putting the packet together may wait for git. */
const RELEASE_MS = 60_000;
/** The letter is asked for this long before the prompt cache runs out. */
const CACHE_MARGIN_MS = 90_000;
/** How long a step that is under way may take to end, once the letter is stored. */
const LAST_STEP_MS = 5000;
/** Time for a finished session to write the end of its transcript. */
const LINGER_MS = 2000;
/** The least of that, where a verdict waits. */
const FLUSH_MS = 300;

export function considerHandoff(draft: Draft): void {
  const { agent, policy } = draft;
  const { current, fill, rest } = agent;
  if (agent.stopped || !fill.tokens) return;
  const thresholds = thresholdsOf(agent, policy);
  const active = current?.stage === "busy" ? !rest && (!agent.pause || current.byPerson) : hasWork(draft);
  if (active && fill.tokens >= thresholds.handoff) beginHandoff(draft, "context");
  if (agent.handoff && fill.tokens >= thresholds.force) giveUpOnLetter(draft, "the context was nearly full");

  const asleep = rest && rest.kind !== "person" && !rest.pending && !agent.pause && !draft.unread;
  const large =
    fill.tokens >= Math.max(resolveLevel(policy.sleepHandoff, thresholds.limit), (fill.baseline ?? 0) * 1.5);
  if (asleep && large && current?.stage === "idle" && !current.tasks.length && (fill.warmUntil ?? 0) > draft.now) {
    const cold = fill.warmUntil ?? 0;
    const outlastsCache = rest.until ? rest.until > cold : isDue(draft, cold - CACHE_MARGIN_MS);
    if (outlastsCache) beginHandoff(draft, "sleep");
  }
}

/** Derives from the facts whatever must happen next. */
export function settle(draft: Draft): void {
  const { agent } = draft;
  if (agent.stopped) return sessionsOf(agent).forEach((session) => endSession(draft, session));

  if (agent.rest?.kind === "person") agent.rest.forgotten = isDue(draft, agent.rest.since + draft.policy.stallMs);
  if (agent.handoff) handOff(draft, agent.handoff);
  else endSession(draft, agent.next);
  const session = agent.current;
  const wakeMs = WAKE_MS + draft.policy.postDelayMs;
  if (!session) {
    const wanted = hasWork(draft) || (!agent.parked && !agent.rest?.pending);
    if (wanted && !agent.handoff && !agent.next && mayTry(draft)) launch(draft, "current");
  } else if (session.stage === "held") {
    // The packet carries the unread messages.
    if (session.prompted && draft.unread) endRest(draft);
    draft.effects.push({ type: "release", session: session.id });
    enterStage(draft, session, session.prompted ? "waking" : "idle");
    if (!session.prompted) session.fresh = false;
    settle(draft);
  } else if (
    session.stage === "waking" &&
    !session.checking &&
    isDue(draft, session.since + (session.released ? wakeMs : RELEASE_MS))
  ) {
    enterStage(draft, session, "idle");
    if (session.wakes >= WAKE_ROUTES) backOff(draft, "unresponsive", "The session does not take a prompt.");
    settle(draft);
  } else if (session.stage === "idle" && isDone(draft, session)) {
    agent.parked = true;
    endSession(draft, session);
  } else if (session.stage === "idle" && needsWaking(draft, session)) {
    const afterLimit = !!agent.block?.atReset && !session.wakes && !session.fresh;
    draft.effects.push({ type: "wake", session: session.id, attempt: session.wakes++, afterLimit });
    enterStage(draft, session, "waking");
    isDue(draft, draft.now + wakeMs);
  }
}

function handOff(draft: Draft, handoff: Handoff): void {
  const { agent } = draft;
  if (!agent.current) giveUpOnLetter(draft, "the session ended before it wrote one");
  if (handoff.letter === "asking" && isDue(draft, handoff.deadline)) {
    giveUpOnLetter(draft, "the agent wrote none in time");
  }
  const continues = hasWork(draft);
  if (agent.next && agent.next.engine !== engineFor(draft)) endSession(draft, agent.next);
  if (continues && !agent.next && mayTry(draft)) launch(draft, "next");
  if (handoff.letter !== "stored") return;

  const { current, next } = agent;
  if (current) {
    const storedAt = handoff.deadline - draft.policy.drainMs;
    const quiet = current.stage !== "busy" || isDue(draft, Math.min(handoff.deadline, storedAt + LAST_STEP_MS));
    const drained = !current.tasks.length || isDue(draft, handoff.deadline);
    if (quiet && drained && (!continues || next?.stage === "held")) endSession(draft, current);
    return;
  }
  // A successor that is no longer needed, or was launched for another model, must be gone first.
  if (!continues) endSession(draft, next);
  if (next?.stage === "ending") return;
  draft.effects.push({ type: "handed-off", from: agent.generation, reason: handoff.reason, note: handoff.note });
  agent.fill = emptyFill(handoff.model ? { ...agent.fill, window: null } : agent.fill);
  agent.model = handoff.model ?? (handoff.engine ? null : agent.model);
  if (handoff.engine) agent.engine = handoff.engine === draft.policy.engine ? null : handoff.engine;
  if (handoff.engine || agent.fallbackStage === "back") agent.fallbackStage = null;
  agent.generation++;
  Object.assign(agent, { current: next, next: null, handoff: null, parked: !continues, continuations: 0 });
  if (next) moveTo(draft, next.engine);
}

/** A session that was launched for a person's visit has taken no prompt, and stays. */
function isDone(draft: Draft, session: Session): boolean {
  const { agent, policy } = draft;
  if (agent.rest?.kind !== "finished" || agent.handoff || hasWork(draft)) return false;
  // Nothing of the agent's may run while its goal is judged.
  if (agent.rest.pending) return isDue(draft, session.since + FLUSH_MS);
  if (!policy.parksWhenFinished) return false;
  return session.prompted && !session.byPerson && !session.tasks.length && isDue(draft, session.since + LINGER_MS);
}

function needsWaking(draft: Draft, session: Session): boolean {
  const { agent, unread, policy } = draft;
  if (draft.unwatched) return false;
  // The successor's trouble is no reason to hold up the letter.
  if (agent.handoff) return agent.handoff.letter === "asking" && (agent.block?.cause === "start" || mayTry(draft));
  // A subagent wakes the session itself when it is done.
  const waits = !unread && !agent.block && session.tasks.some(({ kind }) => kind === "subagent");
  return hasWork(draft) && (!waits || isDue(draft, session.since + policy.stallMs)) && mayTry(draft);
}

function mayTry(draft: Draft): boolean {
  return isDue(draft, draft.agent.block?.retryAt ?? 0);
}

function launch(draft: Draft, slot: "current" | "next"): void {
  const { agent, now, policy } = draft;
  const id = `${agent.name}-${++agent.launches}`;
  const resumes = slot === "current" && agent.fill.begun;
  const timing = { since: now, launchedAt: now };
  const progress = { wakes: 0, steps: 0, byPerson: false, released: false, fresh: true, tasks: [] };
  const engine = (resumes && agent.fill.engine) || engineFor(draft);
  if (slot === "current" && !resumes) moveTo(draft, engine);
  agent[slot] = {
    id,
    engine,
    stage: "launching",
    resumes,
    prompted: hasWork(draft),
    limit: policy.limit,
    ...timing,
    ...progress,
  };
  agent.parked = false;
  draft.effects.push({ type: "launch", session: id });
}
