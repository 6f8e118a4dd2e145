import { randomBytes, randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import { misuse } from "../lib/errors.ts";
import { paragraphs } from "../lib/text.ts";
import type { Database } from "../store/database.ts";
import type { EventLog, Origin } from "../store/events.ts";
import { sealsIn } from "./envelope.ts";
import type { Message, MessageKind, Post, Sender } from "./message.ts";
import { isUntrusted, SUPERSEDED } from "./message.ts";

export const MAX_MESSAGE_BYTES = 8 << 20;
/** A session that never shows a message in its transcript is not given it without end. */
const MAX_BLIND_OFFERS = 5;
/** Repeats the condition of the index, so that finding open rows never reads closed ones. */
const OPEN = "agent = ? AND (answeredAt IS NULL OR deliveredAt IS NULL)";
const HELD = "offeredAt IS NOT NULL AND answeredAt IS NULL AND NOT owed";
const OPEN_ROWS = "messages INDEXED BY messages_open";

/** Every message for an agent, with its receipt. `unread` fires when one waits, `receipt` when one moves on,
 * and `answered` or `withdrawn` inside the transaction that closes one explicitly. */
export class Inbox extends EventEmitter<{
  unread: [agent: string];
  receipt: [];
  answered: [Message];
  withdrawn: [Message];
}> {
  readonly #db: Database;
  readonly #events: EventLog;
  readonly #generationOf: (agent: string) => number;

  constructor(db: Database, events: EventLog, generationOf: (agent: string) => number) {
    super();
    this.setMaxListeners(0);
    this.#db = db;
    this.#events = events;
    this.#generationOf = generationOf;
  }

  /** The message is on disk when this returns. */
  post(post: Post): Message {
    if (Buffer.byteLength(post.body) > MAX_MESSAGE_BYTES) {
      throw misuse("The message is larger than 8 MB.", "Save it as a file and send its path.");
    }
    const message = this.#db.durably(() => this.#insert(post, Date.now()));
    // Later, because the caller may be inside a transaction or an effect of its own.
    queueMicrotask(() => this.emit("unread", post.agent));
    return message;
  }

  /** Keeps what the owner typed straight into a session, which needs no delivery. */
  keepTyped({ agent, generation }: Origin, body: string, at: number): void {
    const { id } = this.#insert({ agent, sender: "owner", body, key: `typed:${agent}:${at}` }, at);
    const sql = "UPDATE messages SET offeredAt = ?1, deliveredAt = ?1, answeredAt = ?1, deliveredTo = ?2 WHERE id = ?3";
    this.#db.run(sql, at, generation, id);
  }

  find(id: number): Message | undefined {
    return this.#db.get<Message>("SELECT * FROM messages WHERE id = ?", id);
  }

  withKey(key: string): Message | undefined {
    return this.#db.get<Message>("SELECT * FROM messages WHERE key = ?", key);
  }

  /** Newest first. */
  list(agent: string, limit: number, sender?: Sender): Message[] {
    const sql = `SELECT * FROM messages WHERE agent = ? ${sender ? "AND sender = ?" : ""} ORDER BY id DESC LIMIT ?`;
    return this.#db.all<Message>(sql, agent, ...(sender ? [sender] : []), limit);
  }

  /** The owner's messages that one turn's answer closed together with this one. */
  answeredWith({ agent, answeredAt, answer }: Message): Message[] {
    const sql = "SELECT * FROM messages WHERE agent = ? AND sender = 'owner' AND answeredAt = ? AND answer = ?";
    return this.#db.all<Message>(sql, agent, answeredAt, answer);
  }

  countFrom(agent: string, sender: Sender): number {
    return this.#db.value<number>("SELECT count(*) FROM messages WHERE agent = ? AND sender = ?", agent, sender) ?? 0;
  }

  /** Quiet messages count only for an agent that is `awake`. */
  hasUnread(agent: string, awake = false): boolean {
    const sql = `SELECT 1 FROM ${OPEN_ROWS} WHERE ${OPEN} AND offeredAt IS NULL AND quiet <= ? LIMIT 1`;
    return !!this.#db.value(sql, agent, Number(awake));
  }

  /** Whether something waits, and all of it lacks the owner's authority. */
  isAllUntrusted(agent: string): boolean {
    const sql = `SELECT DISTINCT sender FROM ${OPEN_ROWS} WHERE ${OPEN} AND offeredAt IS NULL`;
    const senders = this.#db.all<Pick<Message, "sender">>(sql, agent);
    return senders.length > 0 && senders.every(isUntrusted);
  }

  countUnread(agent: string): number {
    return this.#db.value<number>(`SELECT count(*) FROM ${OPEN_ROWS} WHERE ${OPEN} AND offeredAt IS NULL`, agent) ?? 0;
  }

  /** Oldest first: those that no session holds, or with `held` all that a successor would be given. */
  *waiting(agent: string, { held = false } = {}): Generator<Message> {
    const which = held ? "answeredAt IS NULL" : "offeredAt IS NULL";
    const sql = `SELECT id FROM ${OPEN_ROWS} WHERE ${OPEN} AND ${which} ORDER BY id LIMIT 1000`;
    for (const { id } of this.#db.all<{ id: number }>(sql, agent)) yield this.find(id) as Message;
  }

  markOffered(messages: Message[]): void {
    const sql = "UPDATE messages SET offers = offers + 1, offeredAt = ? WHERE id = ?";
    this.#db.transaction(() => messages.forEach(({ id }) => this.#db.run(sql, Date.now(), id)));
  }

  /** Records the delivery of every message whose end shows in `text`, which came from a transcript. */
  confirm({ agent, generation }: Origin, text: string, at: number): void {
    const sql = `UPDATE messages SET deliveredAt = ?1, deliveredTo = ?2, offeredAt = coalesce(offeredAt, ?1), offers = 1
      WHERE agent = ?3 AND id = ?4 AND seal = ?5 AND deliveredAt IS NULL`;
    for (const { id, seal } of sealsIn(text)) this.#moved(this.#db.run(sql, at, generation, agent, id, seal));
  }

  /** Those that the current turn was given and has not answered. */
  held(agent: string): Message[] {
    return this.#db.all<Message>(`SELECT * FROM ${OPEN_ROWS} WHERE ${OPEN} AND ${HELD} ORDER BY id`, agent);
  }

  /** Keeps the last words of a turn that ended in a handoff with the messages that it was given. They stay open. */
  keepEarlierAnswer(agent: string, text: string): void {
    const sql = `UPDATE ${OPEN_ROWS} SET earlierAnswer = coalesce(earlierAnswer || char(10, 10), '') || ?1
      WHERE ${OPEN} AND ${HELD} AND NOT instr(coalesce(earlierAnswer, ''), ?1)`;
    this.#db.run(sql, text, agent);
  }

  /** The turn ended well, which answers all that it was given. */
  answerHeld(agent: string, answer: string): void {
    const sql = `UPDATE ${OPEN_ROWS} SET answeredAt = ?, answer = coalesce(earlierAnswer, ?)
      WHERE ${OPEN} AND ${HELD}`;
    this.#moved(this.#db.run(sql, Date.now(), answer, agent));
  }

  /** A further answer goes below the earlier ones. `answered` fires with the new words alone. */
  answer({ agent, generation }: Origin, id: number, answer: string): boolean {
    const sql = `UPDATE messages SET answeredAt = ?1, answer = ?2, deliveredAt = coalesce(deliveredAt, ?1), deliveredTo = ?3
      WHERE agent = ?4 AND id = ?5 AND offers > 0`;
    const known = this.find(id);
    const earlier = known && !known.withdrawn && known.answer !== SUPERSEDED ? known.answer : null;
    // A call is repeated when its result was lost.
    const whole = `\n\n${earlier ?? ""}`.endsWith(`\n\n${answer}`) ? earlier : paragraphs(earlier, answer);
    return this.#db.durably(() => {
      const found = this.#moved(this.#db.run(sql, Date.now(), whole, generation, agent, id));
      if (found) this.emit("answered", { ...(this.find(id) as Message), answer });
      return found;
    });
  }

  /** Closes a message that will not be answered, so that no session is given it. */
  withdraw(id: number, why: string): void {
    const sql = `UPDATE messages SET answeredAt = ?1, deliveredAt = coalesce(deliveredAt, ?1), answer = ?2,
      withdrawn = 1 WHERE id = ?3 AND answeredAt IS NULL`;
    this.#db.durably(() => {
      if (this.#moved(this.#db.run(sql, Date.now(), `(${why})`, id))) this.emit("withdrawn", this.find(id) as Message);
    });
  }

  /** Records what another node says of a message that it holds for us. */
  takeReceipt(id: number, generation: number, answer: string | null): void {
    const sql = `UPDATE messages SET offers = 1, offeredAt = coalesce(offeredAt, ?1), deliveredAt = coalesce(deliveredAt, ?1),
      deliveredTo = ?2, answeredAt = iif(?3 IS NULL, NULL, ?1), answer = ?3 WHERE id = ?4 AND answeredAt IS NULL`;
    const message = this.#moved(this.#db.run(sql, Date.now(), generation, answer, id)) && (this.find(id) as Message);
    if (message && message.owed && answer !== null) this.emit("answered", message);
  }

  /** Closes a message without a word to its sender, because it lives on as another. */
  supersedeOne(id: number, why: string): void {
    const sql =
      "UPDATE messages SET answeredAt = ?1, deliveredAt = coalesce(deliveredAt, ?1), answer = ?2, withdrawn = 1 WHERE id = ?3";
    this.#moved(this.#db.run(sql, Date.now(), `(${why})`, id));
  }

  withdrawAll(agent: string, why: string): void {
    const open = this.#db.all<Message>(`SELECT id FROM ${OPEN_ROWS} WHERE ${OPEN}`, agent);
    for (const { id } of open) this.withdraw(id, why);
    // One that was answered before its delivery showed must not be taken back for the next agent of this name.
    this.#db.run(`UPDATE ${OPEN_ROWS} SET deliveredAt = answeredAt WHERE ${OPEN}`, agent);
  }

  /** Lets the quiet messages of this kind wake the agent after all. */
  unquiet(agent: string, sender: Sender): void {
    if (this.#db.run(`UPDATE ${OPEN_ROWS} SET quiet = 0 WHERE ${OPEN} AND quiet AND sender = ?`, agent, sender)) {
      queueMicrotask(() => this.emit("unread", agent));
    }
  }

  /** Takes back what was offered before `time` and never showed in the transcript: a hook's reply can be lost. */
  reclaimLost(agent: string, time: number): void {
    this.#reclaim(agent, `deliveredAt IS NULL AND offeredAt < ? AND offers < ${MAX_BLIND_OFFERS}`, time);
  }

  offerAgain(id: number): void {
    this.#reclaim(this.find(id)?.agent ?? "", "id = ?", id);
  }

  /** Takes back all that a conversation was given and did not answer, for the one that follows it. */
  reclaimUnanswered(agent: string): void {
    this.#reclaim(agent, "offeredAt IS NOT NULL AND (answeredAt IS NULL OR offers < ?)", MAX_BLIND_OFFERS);
  }

  /** Closes the unanswered messages of a kind, or of one subject of it, because something newer says the same. */
  supersede(agent: string, kind: MessageKind, subject?: string): void {
    const sql = `UPDATE ${OPEN_ROWS} SET answeredAt = ?1, deliveredAt = coalesce(deliveredAt, ?1), answer = '${SUPERSEDED}'
      WHERE agent = ?2 AND (answeredAt IS NULL OR deliveredAt IS NULL) AND answeredAt IS NULL
      AND kind = ?3 AND (?4 IS NULL OR subject = ?4)`;
    this.#db.run(sql, Date.now(), agent, kind, subject);
  }

  #insert(post: Post, at: number): Message {
    const { agent, sender, body, key = randomUUID(), kind, subject, source, quiet, owed } = post;
    const stored = this.withKey(key);
    if (stored) return stored;
    if (post.replaces && kind) this.supersede(agent, kind, subject);
    const sql = `INSERT INTO messages (agent, key, kind, subject, sender, body, seal, storedAt, source, quiet, owed)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`;
    const seal = randomBytes(4).toString("hex");
    const values = [agent, key, kind, subject, sender, body, seal, at, source, Number(!!quiet), Number(!!owed)];
    const id = this.#db.value<number>(sql, ...values) as number;
    const data = { id, sender, source, isAsk: owed || undefined, text: body };
    this.#events.add({ agent, generation: this.#generationOf(agent) }, "message", data, at);
    return this.find(id) as Message;
  }

  #reclaim(agent: string, condition: string, value: number): void {
    const reset = `UPDATE ${OPEN_ROWS} SET offeredAt = NULL, deliveredAt = NULL, answeredAt = NULL, answer = NULL`;
    if (this.#db.run(`${reset} WHERE ${OPEN} AND ${condition}`, agent, value)) {
      queueMicrotask(() => this.emit("unread", agent));
    }
  }

  #moved(changes: number): boolean {
    if (changes) queueMicrotask(() => this.emit("receipt"));
    return changes > 0;
  }

  /** Asks that nobody has answered, oldest first: all, or those that `to` got or `from` sent. */
  openAsks({ to, from }: { to?: string; from?: string } = {}): Message[] {
    const sql = `SELECT * FROM ${OPEN_ASKS} AND (?1 IS NULL AND ?2 IS NULL OR agent = ?1 OR source = ?2) ORDER BY id`;
    return this.#db.all<Message>(sql, to, from);
  }

  countOpenAsks(agent: string): number {
    return this.#db.value<number>(`SELECT count(*) FROM ${OPEN_ASKS} AND agent = ?`, agent) ?? 0;
  }

  /** What peers have sent and the agent has not got, with the asks that it has not answered. */
  countFromPeers(agent: string): number {
    const sql = `SELECT count(*) FROM ${OPEN_FROM_PEERS} AND agent = ? AND (deliveredAt IS NULL OR owed)`;
    return this.#db.value<number>(sql, agent) ?? 0;
  }

  /** Peers' open asks and never offered messages that were stored up to `time`. */
  fromPeersUpTo(time: number): Message[] {
    return this.#db.all<Message>(`SELECT * FROM ${OPEN_FROM_PEERS} AND (owed OR offers = 0) AND storedAt <= ?`, time);
  }

  /** When the first of those after `time` was stored. */
  firstFromPeersAfter(time: number): number | undefined {
    const sql = `SELECT min(storedAt) FROM ${OPEN_FROM_PEERS} AND (owed OR offers = 0) AND storedAt > ?`;
    return this.#db.value<number | null>(sql, time) ?? undefined;
  }
}

const OPEN_ASKS = "messages INDEXED BY messages_owed WHERE owed AND answeredAt IS NULL";
const OPEN_FROM_PEERS = "messages INDEXED BY messages_queued WHERE sender = 'peer' AND answeredAt IS NULL";
