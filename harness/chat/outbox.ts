import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import type { Platform } from "../config/chat.ts";
import type { Secrets } from "../home/secrets.ts";
import type { Database } from "../store/database.ts";
import type { Place } from "./access.ts";

/** Reactions have a rate of their own, and must not hold up words. */
const REACTIONS = "reactions";

/** A copy that waits in the outbox, so that what is sent is what was checked. */
export interface Staged {
  path: string;
  name: string;
}

/** With `agentThread`, it goes to that agent's thread, which is made on first use. */
export interface Address extends Place {
  agentThread?: number;
}

export interface Post {
  kind: "say";
  /** Markdown. */
  text: string;
  files?: Staged[];
  replyTo?: string;
  /** Who speaks, or is spoken of: a reply to it goes to this agent. */
  agent?: string;
  /** The agent wrote the text itself. */
  own?: true;
  inbox?: number;
  question?: number;
  buttons?: string[];
  /** It may go to a closed chat, to say how that is opened. */
  toStranger?: true;
}

export type Action =
  | Post
  | { kind: "react"; message: string; emoji: string }
  | { kind: "edit"; message: string; text: string }
  | { kind: "delete"; message: string };

export interface Item {
  id: number;
  key: string;
  to: Address;
  action: Action;
  /** How many of its messages and files have gone. */
  part: number;
  notBefore: number;
}

/** `name` is that of the first message that it made. */
export type Outcome = { kind: "done"; name?: string } | { kind: "refused"; reason: string };

/** The JSON in the column `errand`. */
type Stored = { to: Place & { seat?: number }; errand: Action };

/** What is still to be done on each platform, in order within a lane. `done:ID` fires with an item's outcome. */
export class Outbox extends EventEmitter {
  readonly #db: Database;
  readonly #secrets: Secrets;

  constructor(db: Database, secrets: Secrets) {
    super();
    this.#db = db;
    this.#secrets = secrets;
  }

  /** Returns the item's id, or undefined if the key has been used. It joins the caller's transaction. */
  add({ platform, chat, thread, agentThread }: Address, given: Action, key: string = randomUUID()): number | undefined {
    const action = "text" in given ? { ...given, text: this.#secrets.mask(given.text) } : given;
    const lane = action.kind === "react" ? REACTIONS : chat;
    const sql = "INSERT OR IGNORE INTO chat_outbox (platform, lane, key, errand) VALUES (?, ?, ?, ?) RETURNING id";
    const json: Stored = { to: { platform, chat, thread, seat: agentThread }, errand: action };
    // Half a character cannot be encoded, and would block its lane for good.
    const stored = JSON.stringify(json, (_, value: unknown) =>
      typeof value === "string" ? value.replace(/\p{Cs}/gu, "\ufffd") : value,
    );
    const id = this.#db.value<number>(sql, platform, lane, key, stored);
    // Later, when the transaction is through.
    if (id) setImmediate(() => this.emit("added", platform, lane));
    return id;
  }

  say(to: Address, text: string, key?: string, more: Partial<Post> = {}): number | undefined {
    return this.add(to, { kind: "say", text, ...more }, key);
  }

  has(platform: Platform, key: string): boolean {
    return !!this.#db.value("SELECT 1 FROM chat_outbox WHERE platform = ? AND key = ?", platform, key);
  }

  lanes(platform: Platform): string[] {
    const sql =
      "SELECT DISTINCT lane FROM chat_outbox INDEXED BY chat_outbox_waiting WHERE platform = ? AND doneAt IS NULL";
    return this.#db.all<{ lane: string }>(sql, platform).map(({ lane }) => lane);
  }

  /** Reactions are not counted. */
  waiting(platform: Platform): number {
    const sql = `SELECT count(*) FROM chat_outbox INDEXED BY chat_outbox_waiting
      WHERE platform = ? AND doneAt IS NULL AND lane != ?`;
    return this.#db.value<number>(sql, platform, REACTIONS) ?? 0;
  }

  first(platform: Platform, lane: string): Item | undefined {
    const sql = "SELECT * FROM chat_outbox WHERE platform = ? AND lane = ? AND doneAt IS NULL ORDER BY id LIMIT 1";
    const row = this.#db.get<Omit<Item, "to" | "action"> & { errand: string }>(sql, platform, lane);
    if (!row) return undefined;
    const { to, errand: action } = JSON.parse(row.errand) as Stored;
    return { ...row, to: { ...to, agentThread: to.seat }, action };
  }

  /** Stores how far it has come, and how long it must wait. */
  save({ id, part, notBefore }: Item): void {
    this.#db.run("UPDATE chat_outbox SET part = ?, notBefore = ? WHERE id = ?", part, Math.ceil(notBefore), id);
  }

  finish({ id }: Item, outcome: Outcome): void {
    this.#db.run("UPDATE chat_outbox SET doneAt = ?, errand = '' WHERE id = ?", Date.now(), id);
    this.emit(`done:${id}`, outcome);
  }

  prune(before: number): void {
    this.#db.run("DELETE FROM chat_outbox WHERE doneAt < ?", before);
  }
}
