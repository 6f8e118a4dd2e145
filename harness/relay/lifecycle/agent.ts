import type { EngineName } from "../../config/sections/relay.ts";
import type { ApiError, Task } from "../../engines/engine.ts";

/** Everything that the lifecycle knows of one agent. It is stored as JSON before any effect is carried out. */
export interface Agent {
  name: string;
  generation: number;
  /** Numbers the sessions. */
  launches: number;
  /** Set by `handoff --model` or at the terminal, and kept from then on. */
  model: string | null;
  /** Set by `handoff --engine`, and kept in the same way. */
  engine: EngineName | null;
  /** Engines that the work has had to leave, and when each may be used again. */
  unavailable: Partial<Record<EngineName, number>>;
  /** This generation runs on a fallback engine, or is the first after one. */
  fallbackStage: "away" | "back" | null;
  current: Session | null;
  /** The successor, held until `current` has exited. */
  next: Session | null;
  fill: Fill;
  /** Why there is nothing to do. Null while work is open. */
  rest: Rest | null;
  /** The `finished` state to return to if the turn that woke the agent only answers. */
  earlierFinish: Rest | null;
  /** At rest with no process, by choice. */
  parked: boolean;
  pause: Pause | null;
  /** The spent budgets that the owner has overridden. */
  waived?: string[];
  /** By quota, the last period in which it paused the agent. */
  pausedIn?: Record<string, string>;
  stopped: boolean;
  handoff: Handoff | null;
  block: Block | null;
  failures: number;
  /** Continuations in a row that changed nothing. */
  continuations: number;
  /** Background tasks that ended with a session, until another is told of them. */
  cut: string[];
}

/** `waking` means that a prompt is on its way: the first one, or our line. */
export type Stage = "launching" | "held" | "waking" | "busy" | "idle" | "ending";

export interface Session {
  id: string;
  engine: EngineName;
  stage: Stage;
  since: number;
  launchedAt: number;
  resumes: boolean;
  /** Launched with a prompt, so it starts to work when it is released. */
  prompted: boolean;
  /** Its hold has been answered. */
  released: boolean;
  /** Its hold lasts until the goal's checks have run. */
  checking?: boolean;
  /** Has not yet taken a prompt. */
  fresh: boolean;
  /** `relay.limit` at launch, which fixed its compaction point. */
  limit: number;
  wakes: number;
  steps: number;
  /** Nothing has been heard of it since the daemon started, so a prompt may be one that the last daemon had taken. */
  adopted?: boolean;
  /** A person began this turn at the terminal. */
  byPerson: boolean;
  tasks: Task[];
}

/** Belongs to one conversation, so no reading or warning can reach a successor. */
export interface Fill {
  /** Only this engine can resume the conversation. */
  engine: EngineName | null;
  tokens: number | null;
  /** The first reading. */
  baseline: number | null;
  window: number | null;
  /** The model has replied, so there is a conversation to resume. */
  begun: boolean;
  nudged: boolean;
  /** When the prompt cache runs out. */
  warmUntil: number | null;
}

export interface Rest {
  kind: "sleep" | "finished" | "stalled" | "person";
  reason: string;
  since: number;
  /** When a reminder will end it. */
  until?: number;
  /** A person stopped the agent and has not come back. */
  forgotten?: boolean;
  /** It has finished, and the harness has yet to judge the goal. */
  pending?: boolean;
  /** That judgement, in words. */
  verdict?: string;
  /** Declared twice with no end of the turn between. */
  repeated?: boolean;
  /** Steps taken since. An agent that goes on working has not really stopped. */
  steps: number;
}

export interface Pause {
  by: "owner" | "guard";
  reason: string;
  until?: number;
  /** It spares one vendor's quota, so another engine may go on. */
  forQuota?: boolean;
  /** Names a spent budget, with its period and amount. */
  budget?: string;
  /** The agent's requests cannot be recorded or stopped. */
  unwatched?: boolean;
}

export type HandoffReason = "context" | "owner" | "agent" | "sleep" | "budget" | "died" | "fallback";

export interface Handoff {
  reason: HandoffReason;
  /** `asking` the agent, `writing` from the record, or `stored`. */
  letter: "asking" | "writing" | "stored";
  requestedAt: number;
  deadline: number;
  /** The fill when the agent was asked; null until it has been. */
  toldAt: number | null;
  refusals: number;
  /** The session's step count at the last refusal. */
  refusedAtStep: number;
  /** Steps taken while a guard had paused the agent. */
  pausedSteps?: number;
  model: string | null;
  engine: EngineName | null;
  note: string;
}

export type BlockCause =
  "dialog" | "approval" | "start" | "unresponsive" | "stall" | Exclude<ApiError["cause"], "too-long">;

export interface Block {
  cause: BlockCause;
  detail: string;
  retryAt: number | null;
  /** `retryAt` is when a usage limit resets. */
  atReset?: boolean;
  /** Whose block it is, where that may be the successor's. */
  engine?: EngineName;
  /** When this run of failures began. */
  since?: number;
  /** When a stalled session with no call under way last showed life. */
  silentSince?: number;
}

export type State = "starting" | "working" | "asleep" | "handing-off" | "blocked" | "paused" | "finished" | "stopped";

export function newAgent(name: string): Agent {
  return {
    name,
    generation: 1,
    launches: 0,
    model: null,
    engine: null,
    unavailable: {},
    fallbackStage: null,
    current: null,
    next: null,
    fill: emptyFill({ engine: null, window: null }),
    rest: null,
    earlierFinish: null,
    parked: false,
    pause: null,
    stopped: false,
    handoff: null,
    block: null,
    failures: 0,
    continuations: 0,
    cut: [],
  };
}

export function emptyFill({ engine, window }: Pick<Fill, "engine" | "window">): Fill {
  return { engine, tokens: null, baseline: null, window, begun: false, nudged: false, warmUntil: null };
}

/** These end when the session moves on or goes away; the others end with a successful retry. */
export function isWaiting(block: Block | null): boolean {
  return block?.cause === "dialog" || block?.cause === "approval" || block?.cause === "stall";
}

/** Whether it or a subagent may be changing files, or is about to. */
export function isActing({ current }: Agent): boolean {
  if (!current || current.stage === "ending") return false;
  const { stage, released, tasks } = current;
  return stage === "busy" || (stage === "waking" && released) || tasks.some(({ kind }) => kind === "subagent");
}

export function sessionsOf({ current, next }: Agent): Session[] {
  return [current, next].filter((session) => session !== null);
}
