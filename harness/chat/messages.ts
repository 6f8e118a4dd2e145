import type { Platform } from "../config/chat.ts";
import type { Database } from "../store/database.ts";
import type { Place } from "./access.ts";
import type { Incoming } from "./adapter.ts";

/** Theirs are `ignored`, `pending` (a command or voice note under way), `waiting` (for an answer) or `done`.
 * Ours are `said` (by an agent), `told` (by the harness) or `asking` (a question that is open). */
export type State = "ignored" | "pending" | "waiting" | "done" | "said" | "asking" | "told";

export interface Entry extends Place {
  id: string;
  at: number;
  state: State;
  /** Null for one that was ignored or deleted: only its id is kept. */
  message: Incoming | null;
  /** Whom it is for, or from. */
  agent: string | null;
  /** The inbox's message that it became, or that it answers. */
  inbox: number | null;
  question: number | null;
}

/** One of theirs that was let in. */
export type Addressed = Entry & { message: Incoming; agent: string };

type Row = Omit<Entry, "message"> & { message: string | null };
export type Key = Pick<Entry, "platform" | "chat" | "id">;

const KEY = "platform = ? AND chat = ? AND id = ?";
/** Repeats the condition of the index. */
const OPEN = "state IN ('pending', 'waiting', 'asking') AND state = ?";

export function isOurs({ state }: Entry): boolean {
  return state === "said" || state === "asking" || state === "told";
}

/** Every message seen in an open chat, so that none is taken twice, whenever it comes again. */
export class ChatMessages {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  find({ platform, chat, id }: Key): Entry | undefined {
    return this.#select(KEY, platform, chat, id)[0];
  }

  keep(entry: Pick<Entry, keyof Place | "id" | "at" | "state"> & Partial<Entry>): void {
    const { platform, chat, id, thread, at, state, message, agent, inbox, question } = entry;
    const values = [platform, chat, id, thread, at, state, message && JSON.stringify(message), agent, inbox, question];
    const sql = `INSERT INTO chat_messages VALUES (?, ?, ?, ?, ?, ?6, ?7, ?8, ?9, ?10)
      ON CONFLICT DO UPDATE SET state = ?6, message = ?7, agent = ?8, inbox = ?9, question = ?10`;
    this.#db.run(sql, ...values);
  }

  /** In the order that they came. */
  open(state: "pending" | "asking"): Entry[] {
    return this.#select(`${OPEN} ORDER BY rowid`, state);
  }

  /** Those whose answer stands: one that no transcript has confirmed may still be taken back. */
  answered(): Entry[] {
    const sql = "SELECT 1 FROM messages WHERE id = inbox AND answeredAt IS NOT NULL AND deliveredAt IS NOT NULL";
    return this.#select(`${OPEN} AND EXISTS (${sql}) ORDER BY rowid`, "waiting");
  }

  guestBacklog(): number {
    const sql = `SELECT count(*) FROM chat_messages WHERE ${OPEN} AND (SELECT sender FROM messages WHERE id = inbox) = 'guest'`;
    return this.#db.value<number>(sql, "waiting") ?? 0;
  }

  /** The message that an inbox number stands for, then our replies to it. */
  about(inbox: number): Entry[] {
    return this.#select("inbox = ? ORDER BY rowid", inbox);
  }

  /** Oldest first. */
  recent({ platform, chat, thread }: Place, limit: number): Incoming[] {
    const where =
      "platform = ? AND chat = ? AND thread = ? AND message IS NOT NULL ORDER BY at DESC, rowid DESC LIMIT ?";
    return this.#select(where, platform, chat, thread, limit)
      .flatMap(({ message }) => message ?? [])
      .reverse();
  }

  /** Another bot's ids may be the same as this one's. */
  forget(platform: Platform): void {
    this.#db.run("DELETE FROM chat_messages WHERE platform = ?", platform);
  }

  prune(before: number): void {
    this.#db.run("DELETE FROM chat_messages WHERE state = 'ignored' AND at < ?", before);
  }

  #select(where: string, ...values: (string | number)[]): Entry[] {
    const rows = this.#db.all<Row>(`SELECT * FROM chat_messages WHERE ${where}`, ...values);
    return rows.map((row) => ({ ...row, message: JSON.parse(row.message ?? "null") as Incoming | null }));
  }
}
