import type { EngineName } from "../../config/sections/relay.ts";
import type { ApiError, Task } from "../../engines/engine.ts";
import type { BlockCause, HandoffReason, Pause, Rest, Stage } from "./agent.ts";

/** What is wrong with a letter. A veto comes from the owner's `pre-handoff` hook. */
export interface Refusal {
  problem: string;
  veto: boolean;
}

export interface FillReading {
  /** With the estimate for results that the transcript does not show yet, and without. */
  tokens: number | null;
  measured: number | null;
  baseline?: number;
  window?: number;
  warmUntil?: number;
}

/** The harness has a verdict on a finished goal, has sent the work back, or is to look at it once more. */
export type JudgeEvent = { type: "judged"; verdict: string } | { type: "reopened" } | { type: "judge-again" };

export type AgentEvent =
  | JudgeEvent
  /** The daemon has started, and found these sessions running. */
  | { type: "booted"; alive: string[] }
  /** Time has passed, or the inbox or the settings have changed. */
  | { type: "tick" }
  | { type: "stop" }
  | { type: "pause"; pause: Pause }
  /** The owner's share of a quota is used up for a period. */
  | { type: "quota-reached"; quota: string; period: string; reason: string; until: number }
  | { type: "resume" }
  /** A person wants the terminal. */
  | { type: "visit" }
  | { type: "handoff"; reason: HandoffReason; model?: string; engine?: EngineName; note?: string }
  | { type: "letter-stored"; generation: number }
  | ({ session: string } & SessionEvent);

export type SessionEvent =
  | { type: "held" }
  | { type: "checking" }
  | { type: "released" }
  | { type: "exited"; detail: string }
  | { type: "leaving" }
  | { type: "prompt"; from: "relay" | "person" | "task"; finishedTasks: string[] }
  | { type: "step"; reading?: FillReading; started: Task[]; stopped: string[] }
  /** `hooked` is false when the end was found afterwards, so that nothing can be said in reply. */
  | { type: "turn-end"; hooked: boolean; changed: boolean; tasks?: Task[]; refusal?: Refusal }
  | { type: "reading"; reading: FillReading }
  | { type: "rest"; rest: Pick<Rest, "kind" | "reason" | "until" | "pending" | "verdict"> }
  /** The `handoff` tool was called with a letter that will not do. */
  | { type: "letter-refused"; refusal: Refusal }
  | { type: "subagent-step" }
  | { type: "model-chosen"; model: string }
  | { type: "interrupted" }
  /** A step's hook reached no daemon, which ended the turn. */
  | { type: "unanswered" }
  | { type: "cleared" }
  | { type: "compacting"; automatic: boolean; mayBeEarly?: boolean }
  | { type: "api-error"; error: ApiError }
  /** `silentSince` is for a stall with no call under way. */
  | { type: "stuck"; cause: BlockCause; detail: string; silentSince?: number }
  /** The session shows life: the model replied, or a dialog closed. */
  | { type: "unstuck"; replied: boolean }
  | { type: "found"; fact: Fact };

/** What no hook reports of a session, and may call for a new process. */
export type Fact =
  /** It works, and its HTTP hooks do not arrive. */
  | "no-hooks"
  /** It started while no daemon could list our tools. */
  | "no-tools"
  /** Its release has failed. */
  | "no-packet"
  /** It was asked to end its turn, and has made another call. */
  | "ignored-halt"
  /** Its calls are denied, which the script form of the hook never hears of. */
  | "unhooked-steps"
  /** Its sandbox is not the one that is now wanted. */
  | "outdated-sandbox"
  /** Nobody is attached, and nobody has left a draft. */
  | "vacant-terminal";

/** An event whose hook waits for a reply. */
export type Heard =
  | (Extract<SessionEvent, { type: "prompt" | "turn-end" }> & { before: Stage })
  | Extract<SessionEvent, { type: "step" | "subagent-step" }>;

export type Notice = { kind: "converge" | "letter" | "continue" | "messages" } | { kind: "refusal"; problem: string };

export type Effect =
  | { type: "launch"; session: string }
  | { type: "release"; session: string }
  | { type: "wake"; session: string; attempt: number; afterLimit: boolean }
  | { type: "end"; session: string }
  | { type: "handoff-begun" }
  | { type: "handoff-vetoed"; problem: string }
  | { type: "write-letter"; why: string }
  | { type: "handed-off"; from: number; reason: HandoffReason; note: string }
  /** The turn ended well, which answers the messages that it received. */
  | { type: "answered" }
  /** The turn ended in a handoff, so its last words may or may not answer them. */
  | { type: "maybe-answered" }
  /** The reply to the hook that brought the event. */
  | { type: "say"; notice: Notice }
  /** The turn is to end, whatever other hooks say. */
  | { type: "halt" }
  | { type: "refuse"; reason: string };
