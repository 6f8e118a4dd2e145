import type { ApiError } from "../../engines/engine.ts";
import type { Handoff } from "./agent.ts";
import { emptyFill, isWaiting, type Rest, type Session, sessionsOf } from "./agent.ts";
import { backOff, beginHandoff, cancelHandoff, type Draft, endSession, enterStage, giveUpOnLetter } from "./draft.ts";
import { changeEngine } from "./engine-choice.ts";
import type { AgentEvent, FillReading, SessionEvent } from "./events.ts";
import { reactToJudge } from "./goal.ts";
import { thresholdsOf } from "./policy.ts";
import { callsForRenewal } from "./renewal.ts";
import { refuseLetter } from "./respond.ts";

const LARGEST_WINDOW = 1_000_000;
/** A session that got this far was not part of a run of failures. */
const HEALTHY = { steps: 3, ms: 60_000 };
const FREE_RESTARTS = 2;
const STEPS_AFTER_REST = 5;

/** Updates the facts. */
export function react(draft: Draft, event: AgentEvent): void {
  const { agent, now, policy } = draft;
  switch (event.type) {
    case "booted":
      return adopt(draft, event.alive);
    case "tick":
      return;
    case "stop":
      agent.stopped = true;
      return;
    case "pause":
      if (agent.pause?.by !== "owner") agent.pause = event.pause;
      if (agent.current) agent.current.byPerson = false;
      return;
    case "quota-reached": {
      // Once in each period, so that the owner's `resume` overrides it for the rest.
      const { quota, period, reason, until } = event;
      if (agent.pausedIn?.[quota] === period) return;
      agent.pausedIn = { ...agent.pausedIn, [quota]: period };
      return react(draft, { type: "pause", pause: { by: "guard", reason, until, forQuota: true } });
    }
    case "resume":
      // After a pause the agent goes back to what it did, sleep included. Otherwise this is a call to work.
      if (!agent.pause || agent.rest?.kind === "person") agent.rest = null;
      if (agent.block) agent.block.retryAt = null;
      if (agent.pause?.budget) agent.waived = [...(agent.waived ?? []), agent.pause.budget];
      Object.assign(agent, { pause: null, continuations: 0 });
      return;
    case "judged":
    case "reopened":
    case "judge-again":
      return reactToJudge(draft, event);
    case "visit":
      agent.parked = false;
      return;
    case "handoff":
      return requestHandoff(draft, event);
    case "letter-stored":
      if (event.generation !== agent.generation || !agent.handoff || agent.handoff.letter === "stored") return;
      Object.assign(agent.handoff, { letter: "stored", deadline: now + policy.drainMs });
      return;
  }
  const session = sessionsOf(agent).find(({ id }) => id === event.session);
  if (!session) return;
  if (event.type === "exited") return exited(draft, session, event.detail);
  if (session.stage === "ending") return;
  if (event.type === "stuck") {
    const { retryAt = null, since = now } = agent.block ?? {};
    const { cause, detail, silentSince } = event;
    agent.block = { cause, detail, retryAt, since, silentSince, engine: session.engine };
  } else if (event.type === "held") {
    if (session.stage !== "launching") return;
    enterStage(draft, session, "held");
    // One that keeps exiting has a next try, and is not well until it has replied.
    if (agent.block?.cause === "dialog" || (agent.block?.cause === "start" && !agent.block.retryAt)) agent.block = null;
  } else if (event.type === "found") {
    if (callsForRenewal(agent, session, event.fact)) endSession(draft, session);
  } else if (session.stage !== "launching" && session.stage !== "held") {
    return observe(draft, session, event);
  }
}

function observe(draft: Draft, session: Session, event: SessionEvent): void {
  const { agent, now } = draft;
  const restBecause = (reason: string): Rest => ({ kind: "person", reason, since: now, steps: 0 });
  switch (event.type) {
    case "prompt": {
      const before = session.adopted && session.stage === "busy" ? "waking" : session.stage;
      session.adopted = false;
      session.tasks = session.tasks.filter(({ id }) => !event.finishedTasks.includes(id));
      if (before !== "busy") Object.assign(session, { byPerson: false, fresh: false, wakes: 0 });
      if (event.from === "person") session.byPerson = true;
      if (agent.block?.cause === "unresponsive") agent.block = null;
      enterStage(draft, session, "busy");
      draft.heard = { ...event, before };
      return;
    }
    case "step":
      if (session.stage !== "busy") enterStage(draft, session, "busy");
      session.tasks = [...session.tasks.filter(({ id }) => !event.stopped.includes(id)), ...event.started];
      if (event.reading) applyReading(draft, event.reading);
      session.steps++;
      session.adopted = false;
      if (agent.earlierFinish) agent.earlierFinish.steps++;
      if (agent.rest && ++agent.rest.steps > STEPS_AFTER_REST) agent.rest = null;
      replied(draft, session);
      draft.heard = event;
      return;
    case "turn-end":
      draft.heard = { ...event, before: session.stage };
      enterStage(draft, session, "idle");
      session.tasks = event.tasks ?? session.tasks;
      if (event.hooked) replied(draft, session);
      if (event.hooked) agent.failures = 0;
      return;
    case "subagent-step":
      draft.heard = event;
      return;
    case "model-chosen":
      // A fallback's model means nothing to the engine that the work returns to.
      if (session.engine !== (agent.engine ?? draft.policy.engine)) return;
      agent.model = event.model;
      if (agent.handoff && !agent.handoff.engine) setSuccessorsModel(draft, agent.handoff, event.model);
      return;
    case "checking":
      session.checking = true;
      return;
    case "released":
      Object.assign(session, {
        released: true,
        checking: false,
        since: session.stage === "waking" ? now : session.since,
      });
      return;
    case "reading":
      return applyReading(draft, event.reading);
    case "rest":
      // A second call in one turn means that the agent will not end the turn by itself.
      agent.rest = { ...event.rest, since: now, steps: 0, repeated: !!agent.rest?.steps };
      return;
    case "letter-refused":
      refuseLetter(draft, session, event.refusal);
      return;
    case "interrupted":
      agent.rest = restBecause("interrupted at the terminal");
      enterStage(draft, session, "idle");
      return cancelHandoff(draft);
    case "unanswered":
      enterStage(draft, session, "idle");
      if (agent.handoff?.letter === "asking") agent.handoff.toldAt = null;
      // Only a finished agent had nothing left to say. Any other is woken, and what it was sent stays unanswered.
      if (agent.rest?.kind !== "finished") agent.rest = null;
      else draft.heard = { type: "turn-end", hooked: false, changed: false, before: "busy" };
      return;
    case "cleared":
      Object.assign(agent, { rest: restBecause("cleared at the terminal"), fill: emptyFill(agent.fill) });
      enterStage(draft, session, "idle");
      return cancelHandoff(draft);
    case "leaving":
      Object.assign(agent, { rest: restBecause("exited at the terminal"), parked: true });
      return endSession(draft, session);
    case "compacting":
      return compacting(draft, event);
    case "api-error":
      enterStage(draft, session, "idle");
      return apiError(draft, event.error);
    case "unstuck":
      if (event.replied) replied(draft, session);
      else if (isWaiting(agent.block)) agent.block = null;
      return;
    default:
      return;
  }
}

/** The effects that the last daemon may not have carried out are asked for again; each is safe to repeat. */
function adopt(draft: Draft, alive: string[]): void {
  const { agent, effects, now, policy } = draft;
  const { handoff } = agent;
  if (agent.stopped) Object.assign(agent, { stopped: false, block: null, failures: 0 });
  // What kept a session from starting may have been the last daemon's own surroundings.
  if (agent.block?.cause === "start" && !sessionsOf(agent).length) agent.block = null;
  if (handoff?.letter === "writing") effects.push({ type: "write-letter", why: "the agent wrote none in time" });
  if (handoff?.letter === "asking") Object.assign(handoff, { toldAt: null, deadline: now + policy.letterMs });
  for (const session of sessionsOf(agent)) {
    session.adopted = true;
    if (!alive.includes(session.id)) exited(draft, session, "The session ended while the daemon was down.");
    else if (session.stage === "ending") effects.push({ type: "end", session: session.id });
    else if (!session.released && session.stage !== "launching") enterStage(draft, session, "held");
    else if (session.stage === "waking" && !session.fresh) enterStage(draft, session, "idle");
  }
}

function requestHandoff(draft: Draft, { reason, model, engine, note }: Extract<AgentEvent, { type: "handoff" }>): void {
  const { agent } = draft;
  beginHandoff(draft, reason);
  if (!agent.handoff) return;
  if (reason === "agent") agent.handoff.toldAt ??= agent.fill.tokens ?? 0;
  if (reason === "owner") agent.rest = null;
  if (reason === "owner" && agent.handoff.reason === "sleep") agent.handoff.reason = reason;
  if (note) Object.assign(agent.handoff, { note: [agent.handoff.note, note].join("\n").trim(), toldAt: null });
  if (engine) changeEngine(draft, agent.handoff, engine);
  if (model) setSuccessorsModel(draft, agent.handoff, model);
}

function setSuccessorsModel(draft: Draft, handoff: Handoff, model: string): void {
  if (model === handoff.model) return;
  handoff.model = model;
  endSession(draft, draft.agent.next);
}

function exited(draft: Draft, session: Session, detail: string): void {
  const { agent, now, policy } = draft;
  const wasCurrent = session === agent.current;
  agent[wasCurrent ? "current" : "next"] = null;
  agent.cut.push(...session.tasks.map(({ label }) => label));
  if (isWaiting(agent.block)) agent.block = null;
  if (session.stage === "ending") return;
  if (now - session.launchedAt > HEALTHY.ms) agent.failures = 0;
  if (agent.failures < FREE_RESTARTS) agent.failures++;
  else backOff(draft, "start", detail).engine = session.engine;
  const tooFull = (agent.fill.tokens ?? 0) >= thresholdsOf(agent, policy).handoff;
  const cannotResume = session.resumes && session.stage === "launching" && agent.failures >= FREE_RESTARTS;
  if (wasCurrent && (tooFull || cannotResume)) beginHandoff(draft, "died");
}

function replied({ agent }: Draft, session: Session): void {
  agent.fill.begun = true;
  agent.cut = [];
  session.fresh = false;
  if (session.steps >= HEALTHY.steps) agent.failures = 0;
  // A block of the successor's is not ended by the predecessor's health.
  const successors = agent.handoff && (agent.block?.cause === "start" || agent.next?.stage === "launching");
  if (!successors) agent.block = null;
}

function applyReading({ agent, policy }: Draft, event: FillReading): void {
  const { fill } = agent;
  fill.tokens = event.tokens;
  fill.warmUntil = event.warmUntil ?? fill.warmUntil;
  fill.window = event.window ?? fill.window;
  if (event.measured === null) return;
  if (fill.window && event.measured > fill.window) fill.window = LARGEST_WINDOW;
  fill.begun = true;
  fill.baseline = Math.min(fill.baseline ?? Infinity, event.baseline ?? Infinity, event.measured);
  if ((event.tokens ?? 0) < thresholdsOf(agent, policy).converge * 0.8) fill.nudged = false;
}

function compacting(draft: Draft, { automatic, mayBeEarly }: Extract<SessionEvent, { type: "compacting" }>): void {
  const { agent, policy } = draft;
  const { handoff, force } = thresholdsOf(agent, policy);
  if (automatic && (agent.handoff || handoff < Infinity)) {
    // A summary may be prepared long before it is needed, while there is still room for the letter.
    const hasRoom = mayBeEarly && !!agent.fill.window && (agent.fill.tokens ?? Infinity) < force;
    if (!hasRoom) {
      beginHandoff(draft, "context");
      giveUpOnLetter(draft, "the context was about to be compacted");
    }
    draft.effects.push({ type: "refuse", reason: "Relaygent is handing off instead." });
    return;
  }
  if (agent.handoff?.reason === "context") cancelHandoff(draft);
  agent.fill.tokens = null;
}

function apiError(draft: Draft, { cause, text, resetsAt }: ApiError): void {
  const { agent, now, policy } = draft;
  if (agent.rest?.kind !== "finished") agent.rest = null;
  if (cause === "too-long") {
    beginHandoff(draft, "context");
    giveUpOnLetter(draft, "the context was full");
    // A session that is too long from its first request would otherwise hand off without end.
    if (agent.fill.baseline === null) backOff(draft, "rejected", text);
    return;
  }
  if (agent.rest) return;
  backOff(draft, cause, text, resetsAt && resetsAt > now ? resetsAt + 2000 : undefined);
  // A request that the API refuses again and again is a fault of this conversation, which a successor will not have.
  if (cause === "rejected" && agent.fill.begun && agent.failures > FREE_RESTARTS) {
    beginHandoff(draft, "died");
    giveUpOnLetter(draft, "the API refused this conversation");
  }
  if (agent.handoff?.letter === "asking") {
    Object.assign(agent.handoff, { toldAt: null, deadline: (agent.block?.retryAt ?? now) + policy.letterMs });
  }
}
