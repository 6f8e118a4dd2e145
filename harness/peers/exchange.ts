import { createHash } from "node:crypto";
import { HUMAN } from "../fleet/names.ts";
import type { HomeServices } from "../fleet/services.ts";
import { isAwaited, type Message } from "../inbox/message.ts";
import { RelayError } from "../lib/errors.ts";
import { clip, oneLine } from "../lib/text.ts";
import { parseDuration } from "../lib/units.ts";
import type { Runner } from "../relay/runner.ts";
import { ExchangeLimit } from "./exchange-limit.ts";
import type { Peer } from "./peers.ts";
import { addTrace, hasStage } from "./trace.ts";

const LONGEST_WAIT_MS = 60_000;

type ExchangeServices = Pick<
  HomeServices,
  "db" | "config" | "inbox" | "questions" | "alerts" | "secrets" | "runners" | "changes" | "report"
>;

type SendOptions = { ask?: boolean; key?: string };

export interface Sent {
  to: string;
  /** A message's number, or for the owner a question's. Null for a line to the owner. */
  id: number | null;
  /** It wakes nobody, because these two have exchanged too much. */
  held: boolean;
}

/** Messages between peers. Each is a row of the recipient's inbox; an ask is one that only an answer closes. */
export class Exchange {
  readonly #services: ExchangeServices;
  readonly #limit: ExchangeLimit;
  #timer: NodeJS.Timeout | undefined;

  constructor(services: ExchangeServices) {
    this.#services = services;
    this.#limit = new ExchangeLimit(services);
    services.inbox.on("answered", (message) => this.#passAnswer(message));
    services.inbox.on("withdrawn", (message) => this.#bounce(message));
  }

  start(): void {
    this.#services.runners.forEach((runner) => this.#remindOfAsks(runner));
    this.#services.changes.on("joined", (runner) => this.#remindOfAsks(runner));
    this.#services.inbox.on("unread", (agent) => this.#limit.review(agent));
    this.#expire();
  }

  send(from: string, { name: to }: Peer, body: string, { ask = false, key }: SendOptions = {}): Sent {
    const { db, inbox, questions, changes, secrets } = this.#services;
    if (to === HUMAN) {
      if (!ask) changes.emit("notice", from, secrets.mask(`${from} says: ${body}`));
      return { to, id: ask ? questions.ask({ agent: from, kind: "question", text: body }).id : null, held: false };
    }
    const post = { agent: to, body, owed: ask, key: key && `peer:${from}:${to}:${key}` };
    const { id, quiet } = db.durably(() => {
      const known = post.key && inbox.withKey(post.key);
      if (known) return known;
      if (from === HUMAN) return inbox.post({ ...post, sender: "owner" });
      this.assertQueueSpace(to);
      return inbox.post({ ...post, sender: "peer", source: from, quiet: this.#limit.count(from, to) });
    });
    if (!this.#timer) this.#expire();
    return { to, id, held: !!quiet };
  }

  assertQueueSpace(agent: string): void {
    const { inbox, config } = this.#services;
    if (inbox.countFromPeers(agent) < config.mesh.queue_max) return;
    throw new RelayError(
      `${agent} has ${config.mesh.queue_max} messages waiting, which is mesh.queue_max. Yours was not stored.`,
      "Try later, or ask another peer.",
    );
  }

  agenda(agent: string): string[] {
    const asked = this.#services.inbox.openAsks({ from: agent });
    return asked.map(({ id, agent: to, body }) => `Your ask ${id} to ${to} is open: ${body}`);
  }

  #passAnswer(message: Message): void {
    const { inbox, changes, secrets } = this.#services;
    const { id, agent, sender, source, owed, body, answer } = message;
    // The node of the asker passes on the answer to an ask itself, when the receipt comes.
    if (owed && message.kind === "node") return;
    if (sender === "owner" && owed) {
      changes.emit("notice", agent, secrets.mask(`${agent} answers ask ${id}: ${answer}`));
    }
    if (sender !== "peer" || !source) return;
    if (!this.#isHere(source) && !/^[a-z\d-]+@[a-z\d-]+$/.test(source)) return;
    const text = `In answer to your ${owed ? "ask" : "message"} ${id}, "${oneLine(body, 200)}":\n${answer}`;
    const quiet = this.#limit.count(agent, source);
    const first = inbox.withKey(`response:${id}`);
    const further = first && first.body !== text ? `:${createHash("sha256").update(text).digest("hex")}` : "";
    const response = { kind: "response", key: `response:${id}${further}` } as const;
    const passed = inbox.post({ agent: source, sender: "peer", source: agent, body: text, quiet, ...response });
    addTrace(this.#services, id, "passed on", `to ${source} as message ${passed.id}`);
  }

  #bounce({ id, kind, agent, sender, source, owed, quiet, body, answer, deliveredTo }: Message): void {
    const { inbox, changes } = this.#services;
    if ((!owed && deliveredTo !== null) || kind === "node") return;
    const text = `Your ${owed ? "ask" : "message"} ${id} to ${agent} got no answer ${answer}: ${clip(body, 500)}`;
    if (sender === "owner") changes.emit("notice", agent, this.#services.secrets.mask(text));
    if (sender !== "peer" || !source || !this.#isHere(source)) return;
    inbox.post({ agent: source, sender: "relay", body: text, key: `bounce:${id}`, quiet: !!quiet });
  }

  /** What was never delivered goes back to its sender. An ask that was delivered stays open, and the asker is told so. */
  #expire(): void {
    const { inbox, config, report } = this.#services;
    const ttl = parseDuration(config.mesh.queue_ttl);
    try {
      for (const message of inbox.fromPeersUpTo(Date.now() - ttl)) {
        const { id, agent, source, offers } = message;
        if (!offers && !isAwaited(message)) {
          inbox.withdraw(id, `it expired undelivered after ${config.mesh.queue_ttl}`);
        } else if (offers && source && this.#isHere(source) && !inbox.withKey(`overdue:${id}`)) {
          const body = `${agent} has had your ask ${id} for ${config.mesh.queue_ttl} and has not answered. It stays open.`;
          inbox.post({ agent: source, sender: "relay", body, key: `overdue:${id}` });
        }
      }
      const next = inbox.firstFromPeersAfter(Date.now() - ttl - 1000);
      this.#timer = next
        ? setTimeout(() => this.#expire(), Math.min(Math.max(next + ttl - Date.now(), 200), LONGEST_WAIT_MS)).unref()
        : undefined;
    } catch (error) {
      report(error);
      this.#timer = setTimeout(() => this.#expire(), LONGEST_WAIT_MS).unref();
    }
  }

  /** An agent that comes to rest with an ask unanswered is reminded once, since the asker would otherwise wait unheard. */
  #remindOfAsks(runner: Runner): void {
    const { db, inbox } = this.#services;
    let seen: number | undefined;
    runner.on("change", () => {
      const { name, rest, current, handoff } = runner.agent;
      if (!rest || rest.since === seen || rest.kind === "person" || handoff || current?.stage !== "idle") return;
      seen = rest.since;
      const held = inbox.openAsks({ to: name }).filter(({ offeredAt }) => offeredAt !== null);
      const ids = held.map(({ id }) => id).filter((id) => !hasStage(db, id, "reminded"));
      if (!ids.length) return;
      db.durably(() => {
        for (const id of ids) {
          addTrace(this.#services, id, "reminded");
          inbox.offerAgain(id);
        }
        const body = `You have not answered ask ${ids.join(", ")}. Call \`respond\`, now or when you can; saying that you cannot help is an answer too.`;
        inbox.post({ agent: name, sender: "relay", body });
      });
    });
  }

  #isHere(sender: string): boolean {
    return this.#services.runners.has(sender);
  }
}
