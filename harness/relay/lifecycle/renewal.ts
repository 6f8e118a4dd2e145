import type { Agent, Session } from "./agent.ts";
import { type Draft, endSession, isDue } from "./draft.ts";
import type { Fact } from "./events.ts";
import type { Policy } from "./policy.ts";

/** In multiples of `relay.stall_after`. */
const RESTART_SILENT = 3;
const REPORT_LONG_CALL = 12;

/** Whether a busy session's silence is worth an alert. */
export function isStalled({ stallMs }: Policy, silentMs: number, inCall: boolean): boolean {
  return silentMs >= stallMs * (inCall ? REPORT_LONG_CALL : 1);
}

/** A session that stays silent is restarted. A call may take long, and is never cut off. */
export function considerSilence(draft: Draft): void {
  const { block, current } = draft.agent;
  if (block?.silentSince === undefined || current?.stage !== "busy") return;
  if (isDue(draft, block.silentSince + draft.policy.stallMs * RESTART_SILENT)) endSession(draft, current);
}

/** Whether to end the process, so that the conversation is resumed in a new one. */
export function callsForRenewal({ block, pause, handoff }: Agent, { stage, byPerson }: Session, fact: Fact): boolean {
  switch (fact) {
    case "no-hooks":
    case "no-packet":
    case "ignored-halt":
      return true;
    case "outdated-sandbox":
      // A session that is writing its letter is about to end.
      return !handoff;
    case "no-tools":
      // A session at a dialog has not looked for them yet.
      return block?.cause !== "dialog";
    case "unhooked-steps":
      // No hook comes that could hold a paused agent, which may only write its letter or work for a person.
      return !!pause && !handoff && !byPerson && stage === "busy";
    case "vacant-terminal":
      // A new process has no limit menu open, and no continuation of its own that would double ours.
      return !!block?.atReset && stage === "waking";
  }
}
