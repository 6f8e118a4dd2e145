import type { Config } from "../../config/schema.ts";
import type { EngineName } from "../../config/sections/relay.ts";
import type { Engine } from "../../engines/engine.ts";
import { parseDuration, parseTokens, resolveLevel } from "../../lib/units.ts";
import type { Agent } from "./agent.ts";

/** The settings that the lifecycle follows. */
export interface Policy {
  limit: number;
  converge: string;
  handoff: string;
  sleepHandoff: string;
  letterMs: number;
  drainMs: number;
  stallMs: number;
  keepGoing: boolean;
  /** A spawned agent that has finished gives up its process, and is resumed if it is needed again. */
  parksWhenFinished?: boolean;
  engine: EngineName;
  fallback: EngineName[];
  fallbackMs: number;
  /** Of the engine that the conversation runs on. */
  compactionPoint: Engine["compactionPoint"];
  postDelayMs: number;
}

export interface Thresholds {
  /** 100%. */
  limit: number;
  converge: number;
  handoff: number;
  /** Past this, the letter is written from the record without waiting. */
  force: number;
  /** The session began so full that its handoff was put off. */
  crowded: boolean;
}

const LETTER_ROOM = 15_000;
const LAST_MOMENT = 3000;
/** A session grows by at least this share of its threshold before it hands off, so that handoffs cannot loop. */
const REAL_GROWTH = 0.25;

export function policyOf({ relay, agent }: Config, { compactionPoint, postDelayMs }: Engine): Policy {
  return {
    limit: parseTokens(relay.limit),
    converge: relay.converge,
    handoff: relay.handoff,
    sleepHandoff: relay.sleep_handoff,
    letterMs: parseDuration(relay.letter_timeout),
    drainMs: parseDuration(relay.drain_timeout),
    stallMs: parseDuration(relay.stall_after),
    keepGoing: relay.keep_going,
    engine: agent.engine,
    fallback: agent.fallback,
    fallbackMs: parseDuration(agent.fallback_after),
    compactionPoint,
    postDelayMs,
  };
}

export function thresholdsOf({ fill, current, handoff }: Agent, policy: Policy): Thresholds {
  const compaction = fill.window ? policy.compactionPoint(current?.limit ?? policy.limit, fill.window) : Infinity;
  const limit = Math.min(policy.limit, compaction);
  const converge = resolveLevel(policy.converge, limit);
  const baseline = fill.baseline ?? 0;
  const latest = compaction - LETTER_ROOM;
  // With no room to work in at all, only compaction can help.
  if (policy.handoff === "off" || baseline > latest - LAST_MOMENT) {
    return { limit, converge, handoff: Infinity, force: Infinity, crowded: policy.handoff !== "off" };
  }
  const wanted = Math.min(resolveLevel(policy.handoff, limit), latest);
  const grown = Math.min(Math.max(wanted, baseline + Math.round(wanted * REAL_GROWTH)), latest);
  const ignored = Math.max(limit, (handoff?.toldAt ?? Infinity) + LETTER_ROOM);
  const force = Math.min(compaction - LAST_MOMENT, ignored);
  return { limit, converge: converge + grown - wanted, handoff: grown, force, crowded: grown > wanted };
}

/** Null until the fill is known. */
export function percentOf(agent: Agent, policy: Policy, tokens = agent.fill.tokens): number | null {
  return tokens && Math.round((100 * tokens) / thresholdsOf(agent, policy).limit);
}
