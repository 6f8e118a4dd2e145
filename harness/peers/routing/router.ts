import { createHash } from "node:crypto";
import { HUMAN } from "../../fleet/names.ts";
import type { HomeServices } from "../../fleet/services.ts";
import { forbidden, messageOf, misuse, RelayError } from "../../lib/errors.ts";
import { clip } from "../../lib/text.ts";
import type { Exchange, Sent } from "../exchange.ts";
import type { Peer, Peers } from "../peers.ts";
import { addTrace } from "../trace.ts";
import { Arms, type Choice, lackOf, viewOf } from "./arms.ts";

const MAX_SHADOWS = 4;
const RECORDED_CHARS = 2000;

export interface Ask {
  text: string;
  to?: string;
  fallback_to?: string;
  key?: string;
}

type RouterServices = Pick<HomeServices, "db" | "config" | "secrets" | "report">;

/** Finds the recipient of an ask. One that is named gets it, or nobody does. */
export class Router {
  readonly #services: RouterServices;
  readonly #peers: Peers;
  readonly #exchange: Exchange;
  readonly #arms = new Arms();
  #asks = 0;
  #shadows = 0;

  constructor(services: RouterServices, peers: Peers, exchange: Exchange) {
    this.#services = services;
    this.#peers = peers;
    this.#exchange = exchange;
  }

  async ask(from: string, ask: Ask): Promise<Sent> {
    const { routing } = this.#services.config;
    if (ask.to !== undefined) return this.#named(from, ask.to, ask);
    const arm = routing.strategy;
    const eligible = (): Peer[] => this.#peers.reachable(from).filter((peer) => this.#isEligible(peer));
    if (arm === "static") {
      throw misuse(
        "An ask needs a name, because routing.strategy is static.",
        `You can reach: ${names(this.#peers.reachable(from))}.`,
      );
    }
    const fallback = ask.fallback_to === undefined ? undefined : this.#peers.resolve(from, ask.fallback_to);
    if (fallback && !this.#isEligible(fallback)) {
      throw forbidden(
        `Routing never delivers to ${fallback.name}.`,
        `Ask it by name, or fall back to one of: ${names(eligible())}.`,
      );
    }
    const at = Date.now();
    const record = this.#snapshot(from, ask.text);
    let choice = await this.#arms.choose(arm, this.#services.secrets.mask(ask.text), eligible(), routing);
    const chosen = "pick" in choice ? choice.pick : undefined;
    const still = (name: string | undefined): Peer | undefined => eligible().find((peer) => peer.name === name);
    if (chosen && !still(chosen)) choice = { reason: "stale_pick" };
    const to = still(chosen) ?? still(fallback?.name);
    const note =
      "pick" in choice
        ? `[Routed to you by ${arm}, score ${choice.score}]`
        : `[Yours as the fallback: ${arm} picked nobody (${choice.reason})]`;
    return this.#recorded({ ...record, arm, ...choice }, at, () => {
      if (to) return this.#exchange.send(from, to, `${note}\n${ask.text}`, { ask: true, key: ask.key });
      throw new RelayError(
        `${arm} picked nobody (${"reason" in choice ? choice.reason : ""}), so nothing was sent.`,
        `Name a peer, or give fallback_to: ${names(eligible())}.`,
      );
    });
  }

  /** What is wrong with the settings. None of it stops the relay. */
  warnings(): string[] {
    const { routing, routingProblem } = this.#services.config;
    const lacks = [routing.strategy, ...routing.shadow_arms].flatMap((arm) => {
      const lack = lackOf(arm, routing);
      return lack ? `The arm ${arm} cannot run: ${lack}.` : [];
    });
    return [
      ...(routingProblem ? [`${routingProblem}\nRouting is static until that is corrected.`] : []),
      ...(routing.shadow_arms.length && !routing.record
        ? ["routing.shadow_arms need routing.record, and do not run."]
        : []),
      ...new Set(lacks),
    ];
  }

  #named(from: string, name: string, { text, key }: Ask): Sent {
    const { routing } = this.#services.config;
    const send = (): Sent => this.#exchange.send(from, this.#peers.resolve(from, name), text, { ask: true, key });
    if (!routing.record) return send();
    const peers = this.#peers.reachable(from);
    const count = this.#asks++;
    const sampled = routing.shadow_arms.filter((arm) => count % (routing.sample_every[arm] ?? 1) === 0);
    const saturated = sampled.splice(Math.max(0, MAX_SHADOWS - this.#shadows));
    const record = { ...this.#snapshot(from, text), arm: "explicit", named: clip(name, 100), saturated };
    const sent = this.#recorded(record, Date.now(), send);
    for (const arm of sampled) {
      this.#shadows++;
      const keep = (choice: Choice): void =>
        addTrace(this.#services, messageIn(sent), "shadow", JSON.stringify({ arm, ...choice }));
      this.#arms
        .choose(arm, this.#services.secrets.mask(text), peers, routing)
        .then(keep)
        .catch(this.#services.report)
        .finally(() => this.#shadows--);
    }
    return sent;
  }

  #recorded(record: object, at: number, send: () => Sent): Sent {
    try {
      const sent = send();
      addTrace(this.#services, messageIn(sent), "routed", JSON.stringify({ ...record, to: sent.to }), at);
      return sent;
    } catch (error) {
      addTrace(this.#services, null, "routed", JSON.stringify({ reason: messageOf(error), ...record }), at);
      throw error;
    }
  }

  #snapshot(from: string, text: string): object {
    const { config, secrets } = this.#services;
    const peers = this.#peers
      .reachable(from)
      .map((peer) => ({ name: peer.name, eligible: this.#isEligible(peer), ...viewOf(peer, "both") }));
    const ask = config.routing.record_text
      ? { text: clip(secrets.mask(text), RECORDED_CHARS) }
      : { sha256: createHash("sha256").update(text).digest("hex") };
    return { from, ...ask, peers };
  }

  #isEligible({ role }: Peer): boolean {
    const { allow_human_targets: humans, allow_service_targets: all } = this.#services.config.routing;
    return role === "agent" || all || (role === "human" && humans);
  }
}

function names(peers: Peer[]): string {
  return peers.map(({ name }) => name).join(", ") || "nobody";
}

/** An ask to the owner is a question, whose number is no message's. */
function messageIn({ to, id }: Sent): number | null {
  return to === HUMAN ? null : id;
}
