import type { ApiError, Call, Engine } from "../../engines/engine.ts";
import type { Rules } from "../../engines/permissions/rules.ts";
import type { Latch } from "../../lib/waiting.ts";
import type { Origin } from "../../store/events.ts";
import type { Pane } from "../../tmux/tmux.ts";
import type { Agent } from "../lifecycle/agent.ts";
import type { AgentEvent, Effect } from "../lifecycle/events.ts";
import type { Policy } from "../lifecycle/policy.ts";
import type { SessionRow } from "../record/session-rows.ts";
import type { Services } from "../services.ts";
import type { Meter } from "./meter.ts";

/** A session as this daemon knows it. All of it can be rebuilt after a restart. */
export interface LiveSession extends SessionRow {
  engine: Engine;
  folder: string;
  pane: Pane | undefined;
  /** Where its shell last was. */
  cwd?: string;
  /** Settles when the launch has succeeded or failed. */
  opened: Promise<void>;
  /** Set once its end has been noticed. */
  closing?: Promise<void>;
  letGo(): void;
  /** The replies for its start hooks. */
  parts: Latch<string[]>;
  /** The same after `/clear` or a compaction, shared by the hooks of one event. */
  fresher?: { at: number; parts: Promise<string[]> };
  /** When it first listed our tools. */
  toolsListed: Latch<number>;
  meter: Meter;
  lastHookAt: number;
  lastGrowthAt: number;
  lastReplyAt: number;
  lastSaid: string;
  subagents: Set<string>;
  /** Calls that the transcript shows without a result. */
  openCalls: Map<string, Call & { at: number }>;
  /** How the last turn ended, if not well, until the lifecycle has been told. */
  turnFailure?: ApiError | "interrupted" | "unanswered";
  /** A packet was sent that the transcript has not shown yet. */
  packetPending?: boolean;
  /** Its turn was to end, in an engine that can only be asked to end it. */
  halted?: string;
  /** The permissions that it was launched with, where we are the ones to hold it to them. */
  rules?: Rules;
}

/** What the parts of an agent's runner share, with the services that a part names. */
export interface RunnerWith<Service extends keyof Services = never> {
  readonly services: Pick<Services, Service>;
  readonly agent: Agent;
  readonly policy: Policy;
  /** The engine of the current conversation. */
  readonly engine: Engine;
  dispatch(event: AgentEvent): Effect[];
}

export function originOf({ name, generation }: Agent): Origin {
  return { agent: name, generation };
}
