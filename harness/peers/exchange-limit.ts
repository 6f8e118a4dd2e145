import type { HomeServices } from "../fleet/services.ts";
import { causeOf } from "../inbox/alert-cause.ts";

/** Two agents that have not written for this long are not keeping each other awake. */
const SILENCE_MS = 3_600_000;

type LimitServices = Pick<HomeServices, "db" | "config" | "alerts" | "inbox">;

/** Counts what two agents say to each other with nobody else's word between, so that they cannot go on for ever. */
export class ExchangeLimit {
  readonly #services: LimitServices;

  constructor(services: LimitServices) {
    this.#services = services;
  }

  /** Counts one message. Returns whether it is past the limit, and so must wake nobody. */
  count(from: string, to: string): boolean {
    const { db, config, alerts } = this.#services;
    const pair = [from, to].sort();
    const key = `chatter:${pair.join(":")}` as const;
    const now = Date.now();
    const known = db.recall("chatter", pair.join(":"));
    const stands =
      known && now - known.last < SILENCE_MS && pair.every((name) => this.#lastHeardOwner(name) < known.since);
    const count = stands ? known.count + 1 : 1;
    db.remember("chatter", { count, since: stands ? known.since : now, last: now }, pair.join(":"));
    const isPast = count > config.mesh.max_exchanges;
    const text = `${pair.join(" and ")} have exchanged ${config.mesh.max_exchanges} messages with no word from you, so these no longer wake them. Any message of yours to either lets them go on.`;
    if (!isPast || !alerts.isOpen(key)) alerts.set(key, isPast && text);
    return isPast;
  }

  /** Once the owner has written to the agent, what was held back may wake it and those that it was talking to. */
  review(agent: string): void {
    const { db, alerts, inbox } = this.#services;
    for (const { key, raisedAt } of alerts.open()) {
      const { kind, agents: pair } = causeOf(key);
      if (kind !== "chatter" || !pair.includes(agent) || this.#lastHeardOwner(agent) < raisedAt) continue;
      db.remember("chatter", undefined, pair.join(":"));
      alerts.clear(key);
      for (const name of pair) inbox.unquiet(name, "peer");
    }
  }

  #lastHeardOwner(agent: string): number {
    return this.#services.inbox.list(agent, 1, "owner")[0]?.storedAt ?? 0;
  }
}
