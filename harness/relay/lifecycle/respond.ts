import type { Session } from "./agent.ts";
import { cancelHandoff, type Draft, endRest, enterStage, giveUpOnLetter } from "./draft.ts";
import type { Heard, Notice, Refusal, SessionEvent } from "./events.ts";
import { thresholdsOf } from "./policy.ts";

const MAX_REFUSALS = 2;
export const MAX_CONTINUATIONS = 3;

/** Decides the reply to the hook of a prompt, a step or the end of a turn. */
export function respond(draft: Draft, heard: Heard): void {
  const { agent } = draft;
  const session = agent.current;
  if (!session) return;
  if (heard.type === "turn-end") {
    endTurn(draft, session, heard);
    // A hook of the user's, or `/goal`, can send the turn on with no step at which to stop it.
    const mustEnd = heard.before === "idle" || reasonToPause(draft, session);
    if (mustEnd && session.stage === "idle") draft.effects.push({ type: "halt" });
    return;
  }
  if (heard.type === "subagent-step") {
    const reason = reasonToPause(draft, session);
    if (reason) draft.effects.push({ type: "refuse", reason });
    return;
  }
  const queued = heard.type === "prompt" && heard.before === "busy";
  const reason = reasonToHalt(draft, session, heard);
  if (reason) {
    draft.effects.push({ type: "refuse", reason });
    if (!queued) enterStage(draft, session, "idle");
    return;
  }
  if (heard.type === "prompt" && heard.from !== "relay") endRest(draft);
  // What is said to a queued prompt arrives at some later time; the next step is the surer way.
  if (queued) return;
  if (agent.handoff) return void askForLetter(draft);
  if (!agent.fill.nudged && (agent.fill.tokens ?? 0) >= thresholdsOf(agent, draft.policy).converge) {
    agent.fill.nudged = true;
    say(draft, { kind: "converge" });
  }
  if (draft.unread) {
    endRest(draft);
    say(draft, { kind: "messages" });
  } else if (heard.type === "prompt" && heard.from === "relay" && session.steps) {
    say(draft, { kind: "continue" });
  } else if (heard.type === "step" && agent.rest?.repeated) {
    draft.effects.push({ type: "refuse", reason: "Relaygent: asleep." });
    endTurn(draft, session, { type: "turn-end", hooked: false, changed: false });
    enterStage(draft, session, "idle");
  }
}

/** Returns whether the agent may try again. A veto is free as long as the agent works on it. */
export function refuseLetter(draft: Draft, session: Session, { problem, veto }: Refusal): boolean {
  const { handoff } = draft.agent;
  if (handoff?.letter !== "asking") return false;
  if (!veto || session.steps === handoff.refusedAtStep) handoff.refusals++;
  handoff.refusedAtStep = session.steps;
  if (handoff.refusals <= MAX_REFUSALS) return true;
  if (veto && handoff.reason !== "context") {
    // No context is at stake, so the owner's hook has the last word.
    cancelHandoff(draft);
    draft.effects.push({ type: "handoff-vetoed", problem });
  } else {
    giveUpOnLetter(draft, "the agent wrote no usable letter when asked");
  }
  return false;
}

function reasonToPause({ agent, unwatched }: Draft, session: Session): string | undefined {
  if (unwatched) return `Relaygent: paused, because ${unwatched}.`;
  return agent.pause && !session.byPerson ? "Relaygent: paused. `relaygent resume` goes on." : undefined;
}

function reasonToHalt(draft: Draft, session: Session, heard: Heard): string | undefined {
  const { agent, unread, unwatched } = draft;
  if (agent.handoff && agent.handoff.letter !== "asking") return "Relaygent: handing off; the successor takes over.";
  // A paused agent may still write the letter that it was asked for.
  const paused = (unwatched || !agent.handoff) && reasonToPause(draft, session);
  if (paused) return paused;
  if (heard.type !== "prompt" || heard.from !== "relay") return undefined;
  const needless = heard.before === "busy" || (agent.rest && !unread && !agent.handoff);
  return needless ? "Relaygent: nothing new after all." : undefined;
}

function endTurn(draft: Draft, session: Session, heard: Extract<SessionEvent, { type: "turn-end" }>): void {
  const { agent, policy, now } = draft;
  const goOn = (notice: Notice): void => {
    if (!heard.hooked) return;
    say(draft, notice);
    enterStage(draft, session, "busy");
  };
  if (agent.rest) Object.assign(agent.rest, { steps: 0, repeated: false });
  if (agent.handoff && (agent.handoff.letter !== "asking" || agent.handoff.toldAt !== null)) {
    draft.effects.push({ type: "maybe-answered" });
    if (!heard.refusal || !refuseLetter(draft, session, heard.refusal)) return;
    if (heard.hooked && !draft.unwatched) goOn({ kind: "refusal", problem: heard.refusal.problem });
    else agent.handoff.toldAt = null;
    return;
  }
  draft.effects.push({ type: "answered" });
  const { earlierFinish } = agent;
  agent.earlierFinish = null;
  if (heard.changed) agent.continuations = 0;
  // An agent that has answered, and sleeps with nothing to wait for, is as finished as it was.
  const isIdle = !agent.rest || (agent.rest.kind === "sleep" && !agent.rest.until);
  if (earlierFinish && !heard.changed && isIdle) agent.rest = { ...earlierFinish, steps: 0 };
  if (!policy.keepGoing) agent.rest ??= { kind: "sleep", reason: "its turn ended", since: now, steps: 0 };
  if (agent.handoff) {
    if (heard.hooked && !draft.unwatched && askForLetter(draft)) enterStage(draft, session, "busy");
  } else if (!agent.rest && !agent.pause && !draft.unread) {
    if (agent.continuations++ >= MAX_CONTINUATIONS) {
      const reason = `${MAX_CONTINUATIONS} continuations in a row changed nothing`;
      agent.rest = { kind: "stalled", reason, since: now, steps: 0 };
    } else if (!session.tasks.some(({ kind }) => kind === "subagent")) {
      goOn({ kind: "continue" });
    }
  }
}

function askForLetter(draft: Draft): boolean {
  const { handoff, fill } = draft.agent;
  if (!handoff || handoff.toldAt !== null) return false;
  Object.assign(handoff, { toldAt: fill.tokens ?? 0, deadline: draft.now + draft.policy.letterMs });
  say(draft, { kind: "letter" });
  return true;
}

function say({ effects }: Draft, notice: Notice): void {
  effects.push({ type: "say", notice });
}
