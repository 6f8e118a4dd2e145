import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod";
import { HUMAN } from "../fleet/names.ts";
import type { HomeServices } from "../fleet/services.ts";
import { isAwaited, type Message, type Post } from "../inbox/message.ts";
import { backoffMs } from "../lib/backoff.ts";
import { messageOf, RelayError } from "../lib/errors.ts";
import { head } from "../lib/text.ts";
import type { Exchange } from "../peers/exchange.ts";
import { addTrace } from "../peers/trace.ts";
import type { Link } from "./link.ts";
import { splitName } from "./subjects.ts";

const BATCH = { items: 500, bytes: 256 << 10 };
const RETRY_MS = { first: 250, longest: 5000 };
/** A server that restarts is back within these. */
const QUIET_FAILURES = 6;
const REMEDY = "Start the relay there once, and check the server's storage.";

/** A message is known by its id and its random seal, since a restored or new database uses its ids again. */
const itemSchema = z.intersection(
  z.object({ seal: z.string().regex(/^\w+$/), id: z.int() }),
  z.discriminatedUnion("kind", [
    z.object({
      kind: z.literal("post"),
      agent: z.string().regex(/^[a-z][a-z\d-]*$/),
      sender: z.string(),
      source: z.string().nullable(),
      body: z.string(),
      quiet: z.boolean(),
      owed: z.boolean(),
      /** An answer or a result, which a full queue must not refuse. */
      awaited: z.boolean(),
    }),
    z.object({ kind: z.literal("recall") }),
    z.object({
      kind: z.literal("receipt"),
      generation: z.int().nullable(),
      answer: z.string().nullable(),
      withdrawn: z.boolean(),
    }),
  ]),
);
type Item = z.infer<typeof itemSchema>;

export type SyncServices = Pick<
  HomeServices,
  "db" | "config" | "inbox" | "alerts" | "secrets" | "runners" | "changes" | "report"
>;

/** Keeps inboxes in step across nodes: messages go one way, in order, and their receipts come back. */
export class MessageSync {
  readonly #services: SyncServices;
  readonly #exchange: Pick<Exchange, "assertQueueSpace">;
  readonly #sending = new Set<string>();
  link: Link | undefined;

  constructor(services: SyncServices, exchange: Pick<Exchange, "assertQueueSpace">) {
    this.#services = services;
    this.#exchange = exchange;
  }

  waiting(): number {
    return this.#services.db.value<number>("SELECT count(*) FROM node_outbox WHERE kind = 'post'") ?? 0;
  }

  /** Sends what waits. Each node has its own queue, so that one which is away holds up no other. */
  flush(): void {
    const next = (after: string): string | null | undefined =>
      this.#services.db.value("SELECT min(node) FROM node_outbox WHERE node > ?", after);
    for (let node = this.link && next(""); node; node = next(node)) {
      if (!this.#sending.has(node)) this.#send(node).catch(this.#services.report);
    }
  }

  /** Stores a batch whole or not at all. Every item is safe to take twice. */
  receive(from: string, batch: unknown): void {
    const items = z.array(itemSchema).safeParse(batch);
    if (!items.success) {
      return void this.#services.alerts.raise(
        `mesh:unread:${from}`,
        `The node ${from} sent what this Relaygent cannot read. Run the same version on both.`,
      );
    }
    this.#services.db.durably(() => items.data.forEach((item) => this.#take(from, item)));
    this.flush();
  }

  async #send(node: string): Promise<void> {
    const { db, alerts } = this.#services;
    this.#sending.add(node);
    try {
      for (let failures = 0; this.link; ) {
        const { last, items, posts } = this.#nextBatch(node, this.link.maxBytes);
        if (!last) return;
        try {
          if (items.length) await this.link.send(node, `[${items.join()}]`);
          failures = 0;
          alerts.clear(`mesh:unsent:${node}`);
        } catch (error) {
          const text = `Messages for ${node} wait, since the mesh's server does not take them (${messageOf(error)}).`;
          if (failures >= QUIET_FAILURES) alerts.raise(`mesh:unsent:${node}`, `${text} ${REMEDY}`);
          await delay(backoffMs(failures++, RETRY_MS.first, RETRY_MS.longest), undefined, { ref: false });
          continue;
        }
        db.transaction(() => {
          db.run("DELETE FROM node_outbox WHERE node = ? AND id <= ?", node, last);
          for (const id of posts) addTrace(this.#services, id, "sent", `to ${node}`);
        });
      }
    } finally {
      this.#sending.delete(node);
    }
  }

  #nextBatch(node: string, maxBytes: number): { last: number; items: string[]; posts: number[] } {
    const { db, inbox } = this.#services;
    const sql = "SELECT * FROM node_outbox WHERE node = ? ORDER BY id LIMIT ?";
    const rows = db.all<{ id: number; kind: Item["kind"]; message: number }>(sql, node, BATCH.items);
    const batch = { last: 0, items: [] as string[], posts: [] as number[] };
    let bytes = 0;
    for (const { id, kind, message } of rows) {
      const item = this.#itemOf(kind, inbox.find(message) as Message, maxBytes);
      const text = item ? JSON.stringify(item) : "";
      const size = Buffer.byteLength(text);
      if (bytes && bytes + size > BATCH.bytes) break;
      batch.last = id;
      if (size > maxBytes) inbox.withdraw(message, "it is larger than the mesh's server takes");
      if (size > maxBytes || !item) continue;
      bytes += size;
      batch.items.push(text);
      if (kind === "post") batch.posts.push(message);
    }
    return batch;
  }

  #itemOf(kind: Item["kind"], message: Message, maxBytes: number): Item | undefined {
    const { id, seal, key, withdrawn } = message;
    if (kind === "recall") return { kind, seal, id };
    if (kind === "post") {
      const { agent, sender, source, body, quiet, owed } = message;
      const flags = { quiet: !!quiet, owed: !!owed, awaited: isAwaited(message) };
      return withdrawn ? undefined : { kind, seal, id, agent: splitName(agent)[0], sender, source, body, ...flags };
    }
    const { answer, answeredAt, deliveredAt, deliveredTo } = message;
    const [, , theirSeal = "", theirId] = key.split(":");
    const final = answeredAt ? head(answer ?? "", maxBytes / 8) : null;
    return deliveredAt
      ? { kind, seal: theirSeal, id: Number(theirId), generation: deliveredTo, answer: final, withdrawn: !!withdrawn }
      : undefined;
  }

  #take(from: string, item: Item): void {
    const { inbox } = this.#services;
    const key = `node:${from}:${item.seal}:${item.id}`;
    if (item.kind === "post") return inbox.withKey(key) ? undefined : this.#post(from, key, item);
    const message = item.kind === "recall" ? inbox.withKey(key) : inbox.find(item.id);
    if (!message || message.answeredAt) return;
    if (item.kind === "recall") {
      return message.offers ? undefined : inbox.withdraw(message.id, "its sender took it back");
    }
    if (message.seal !== item.seal || splitName(message.agent)[1] !== from) return;
    if (item.withdrawn) inbox.withdraw(message.id, item.answer?.slice(1, -1) ?? "");
    else inbox.takeReceipt(message.id, item.generation ?? 0, item.answer);
  }

  /** This node decides what authority a message has, whatever the other one says. */
  #post(from: string, key: string, item: Extract<Item, { kind: "post" }>): void {
    const { agent, sender, source, body, quiet, owed, awaited } = item;
    const { inbox, runners, config, changes } = this.#services;
    const author = sender === "owner" ? HUMAN : (source ?? sender);
    const origin: Pick<Post, "sender" | "source"> =
      sender === "owner" && config.mesh.owners.includes(from)
        ? { sender, source: `${source ?? ""} on ${from}`.trim() }
        : { sender: "peer", source: `${author.replaceAll("@", " at ")}@${from}` };
    let refusal: string | undefined;
    try {
      if (agent !== HUMAN && !runners.has(agent)) {
        throw new RelayError(`there is no agent named ${agent} on ${config.mesh.node}`);
      }
      if (origin.sender === "peer" && !awaited) this.#exchange.assertQueueSpace(agent);
    } catch (error) {
      refusal = messageOf(error);
    }
    const { id } = inbox.post({ agent, key, kind: "node", subject: from, body, quiet, owed, ...origin });
    if (refusal) return inbox.withdraw(id, refusal);
    if (agent !== HUMAN) return;
    changes.emit("notice", origin.source ?? from, `[${from}] ${body}`);
    inbox.takeReceipt(id, 0, "");
  }
}
