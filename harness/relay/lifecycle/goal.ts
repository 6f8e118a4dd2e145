import type { Draft } from "./draft.ts";
import { beginHandoff, giveUpOnLetter } from "./draft.ts";
import type { JudgeEvent } from "./events.ts";

/** The owner has set another goal. The last one's conversation ends, and no letter of it is needed. */
export function considerGoal(draft: Draft): void {
  const { agent, goal } = draft;
  const isOld = agent.generation < goal.firstGeneration;
  if (agent.rest && (isOld || agent.rest.since < goal.startedAt)) agent.rest = null;
  if (agent.earlierFinish && agent.earlierFinish.since < goal.startedAt) agent.earlierFinish = null;
  if (!isOld || agent.stopped) return;
  beginHandoff(draft, "owner");
  giveUpOnLetter(draft, "the owner set another goal");
}

export function reactToJudge({ agent }: Draft, event: JudgeEvent): void {
  const finished = agent.rest?.kind === "finished" ? agent.rest : agent.earlierFinish;
  if (!finished || (event.type !== "judge-again" && !finished.pending)) return;
  if (event.type === "reopened") Object.assign(agent, { rest: null, earlierFinish: null, continuations: 0 });
  else {
    Object.assign(finished, {
      pending: event.type === "judge-again",
      verdict: "verdict" in event ? event.verdict : undefined,
    });
  }
}
