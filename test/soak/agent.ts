import type { ModelRequest, Reply } from "../../harness/demo/model.ts";
import { letterWanted } from "../../harness/demo/worker.ts";
import { seeded } from "../support/random.ts";
import { bash, call } from "../support/rig.ts";
import { DEAR, markOf } from "./bill.ts";

const API_FAULTS = [
  { status: 529, type: "overloaded_error" },
  { status: 500, type: "api_error" },
];

/** The scripted model of the soak. It works a little on each message, and misbehaves when a fault tells it to. */
export class Agent {
  troubled = true;
  /** Who goes round in a cycle of three dear calls. A stubborn agent does so even when asked for its letter. */
  loop: "agent" | "stubborn" | "subagent" | undefined;
  /** Gives the agent's next steps in place of its usual work. */
  errand: ((request: ModelRequest) => Reply | undefined) | undefined;
  readonly #chance: () => number;
  readonly #counts: { apiFaults: number };
  readonly #stepsLeft = new Map<string, number>();
  readonly #leaving = new Set<string>();
  #untilApiFault = 40;
  #subagentSeenAt = -Infinity;

  constructor(seed: number, counts: { apiFaults: number }) {
    this.#chance = seeded(seed);
    this.#counts = counts;
  }

  reply(request: ModelRequest): Reply | undefined {
    if (!this.troubled) return undefined;
    if (--this.#untilApiFault < 0) {
      this.#untilApiFault = this.#chance() * 200;
      return { error: API_FAULTS[this.#counts.apiFaults++ % API_FAULTS.length] };
    }
    const round = {
      ...bash(`echo ${"abc"[request.step % 3]}`, { description: markOf(request) }),
      usage: DEAR,
      delayMs: this.#chance() * 50,
    };
    if (request.subagent) {
      this.#subagentSeenAt = request.at;
      return this.loop === "subagent" ? round : undefined;
    }
    if (this.loop === "stubborn") return round;
    if (letterWanted(request)) this.#leaving.add(request.session);
    if (this.#leaving.has(request.session)) return undefined;
    if (this.loop === "agent") return round;
    if (this.loop === "subagent" && request.at - this.#subagentSeenAt > 3000) {
      this.#subagentSeenAt = request.at;
      return call("Agent", { prompt: "Look around.", description: "look" });
    }
    return this.errand?.(request) ?? this.#work(request);
  }

  #work({ news, session, step, at }: ModelRequest): Reply | undefined {
    if (news.includes("[end of message")) this.#stepsLeft.set(session, 1 + Math.floor(this.#chance() * 3));
    const left = this.#stepsLeft.get(session) ?? 0;
    this.#stepsLeft.set(session, left - 1);
    // Some sessions fill up by themselves before they are asked to hand off.
    const tokens = step > 3 && this.#chance() < 0.02 ? 175_000 : undefined;
    return left > 0
      ? { ...bash(`echo ${at} >> work.txt`), delayMs: this.#chance() * 100, ...(tokens && { tokens }) }
      : undefined;
  }
}
