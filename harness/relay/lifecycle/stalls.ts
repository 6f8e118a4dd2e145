import type { Agent, Session } from "./agent.ts";
import type { Policy } from "./policy.ts";

/** In multiples of `relay.stall_after`. */
const RESTART_SILENT = 3;
const REPORT_LONG_CALL = 12;

/** What a busy session's silence calls for. A call may take long, and is never cut off. */
export function judgeSilence({ stallMs }: Policy, silentMs: number, inCall: boolean): "wait" | "report" | "renew" {
  if (silentMs < stallMs * (inCall ? REPORT_LONG_CALL : 1)) return "wait";
  return !inCall && silentMs > stallMs * RESTART_SILENT ? "renew" : "report";
}

/** A paused agent may only write its letter, or work for a person at its terminal. */
export function worksThroughPause({ pause, handoff }: Agent, { stage, byPerson }: Session): boolean {
  return !!pause && !handoff && !byPerson && stage === "busy";
}
