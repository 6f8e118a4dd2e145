import type { Pause } from "./agent.ts";
import { beginHandoff, type Draft, giveUpOnLetter, isDue } from "./draft.ts";

/** Enough to write a letter and correct it. An agent that takes more is going on with what it was paused for. */
const STEPS_FOR_A_LETTER = 5;

/** A spent budget, or a loss of oversight, holds the agent for just as long as it lasts. */
export function considerLimits(draft: Draft): void {
  const { agent, spent } = draft;
  const { pause: before, current } = agent;
  if (before?.until && isDue(draft, before.until)) agent.pause = null;
  agent.waived = agent.waived?.filter((budget) => spent.some((each) => each.budget === budget));
  if (!agent.pause || agent.pause.budget || agent.pause.unwatched) agent.pause = limitInForce(draft) ?? null;
  const { pause } = agent;
  if (pause?.until) isDue(draft, pause.until);
  // A sleeper is not woken to spend more.
  if (pause?.budget && !before?.budget && !agent.rest && current && agent.fill.begun) beginHandoff(draft, "budget");
  const { handoff } = agent;
  if (pause?.by !== "guard" || !handoff || draft.heard?.type !== "step") return;
  handoff.pausedSteps = (handoff.pausedSteps ?? 0) + 1;
  if (handoff.pausedSteps > STEPS_FOR_A_LETTER) giveUpOnLetter(draft, "the agent worked on while it was paused");
}

function limitInForce({ agent, spent, unwatched, unread, now }: Draft): Pause | undefined {
  const spendsNothing = !unread && !agent.current?.tasks.some(({ kind }) => kind === "subagent");
  if (agent.stopped || (agent.rest?.kind === "finished" && spendsNothing)) return undefined;
  if (unwatched) return { by: "guard", reason: unwatched, unwatched: true };
  return spent.find(({ budget = "", until = Infinity }) => until > now && !agent.waived?.includes(budget));
}
