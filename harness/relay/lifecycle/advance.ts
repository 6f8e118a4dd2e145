import type { Agent } from "./agent.ts";
import type { Draft, World } from "./draft.ts";
import { considerFallback } from "./engine-choice.ts";
import type { AgentEvent, Effect } from "./events.ts";
import { considerGoal } from "./goal.ts";
import { considerLimits } from "./limits.ts";
import { react } from "./react.ts";
import { considerSilence } from "./renewal.ts";
import { respond } from "./respond.ts";
import { considerHandoff, settle } from "./settle.ts";

export interface Outcome {
  agent: Agent;
  effects: Effect[];
  /** When to send a `tick`; Infinity if nothing waits on time. */
  wakeAt: number;
}

/**
 * The whole lifecycle, with no clock, file or process in it. An event only updates the facts; what to do is then
 * derived from them, so the same rules hold after any event, in any order, and after a crash between any two.
 */
export function advance(agent: Agent, event: AgentEvent, world: World): Outcome {
  const draft: Draft = { ...world, agent: JSON.parse(JSON.stringify(agent)) as Agent, effects: [], wakeAt: Infinity };
  react(draft, event);
  considerGoal(draft);
  considerFallback(draft);
  considerLimits(draft);
  considerHandoff(draft);
  considerSilence(draft);
  if (draft.heard) respond(draft, draft.heard);
  settle(draft);
  return { agent: draft.agent, effects: draft.effects, wakeAt: draft.wakeAt };
}
