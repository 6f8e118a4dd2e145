import type { Platform } from "../config/chat.ts";
import type { Database } from "../store/database.ts";
import type { Place } from "./access.ts";

const PLACE = "platform = ? AND chat = ? AND thread = ?";
/** Each thread that is looked into costs a request. Its chat's listing shows the others. */
const WATCHED_THREADS = 10;
const ACTIVE_MS = 7 * 86_400_000;

export interface OpenPlace extends Place {
  /** When its chat was opened. What was said before is not ours to take. */
  since: number;
  /** History has been read up to this id. A live message never moves it, since one before it may be missing. */
  cursor: string | null;
  /** The owner's `listen` or `unlisten`. */
  listens: number | null;
}

/** The open chats, with their threads. */
export class Places {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Makes `chats` the open ones. One that is opened again starts afresh. */
  open(platform: Platform, chats: string[]): void {
    const names = JSON.stringify(chats);
    this.#db.transaction(() => {
      const closed = "platform = ? AND chat NOT IN (SELECT value FROM json_each(?))";
      this.#db.run(`DELETE FROM chat_places WHERE ${closed}`, platform, names);
      const sql = "INSERT OR IGNORE INTO chat_places SELECT ?1, value, '', ?2, ?2, NULL, NULL FROM json_each(?3)";
      this.#db.run(sql, platform, Date.now(), names);
    });
  }

  find({ platform, chat, thread }: Place): OpenPlace | undefined {
    return this.#db.get<OpenPlace>(`SELECT * FROM chat_places WHERE ${PLACE}`, platform, chat, thread);
  }

  /** Notes that a thread of an open chat is in use. */
  touch({ platform, chat, thread }: Place, at = Date.now()): void {
    const sql = `INSERT INTO chat_places SELECT platform, chat, ?3, since, ?4, NULL, NULL FROM chat_places
      WHERE platform = ?1 AND chat = ?2 AND thread = '' ON CONFLICT DO UPDATE SET activeAt = max(activeAt, ?4)`;
    if (thread) this.#db.run(sql, platform, chat, thread, at);
  }

  set({ platform, chat, thread }: Place, column: "cursor" | "listens", value: string | number): void {
    this.touch({ platform, chat, thread }, 0);
    this.#db.run(`UPDATE chat_places SET ${column} = ? WHERE ${PLACE}`, value, platform, chat, thread);
  }

  /** The threads of a chat that were lately used. */
  activeThreads({ platform, chat }: Place): string[] {
    const sql = `SELECT thread FROM chat_places WHERE platform = ? AND chat = ? AND thread != '' AND activeAt > ?
      ORDER BY activeAt DESC LIMIT ${WATCHED_THREADS}`;
    return this.#db.all<Place>(sql, platform, chat, Date.now() - ACTIVE_MS).map(({ thread }) => thread);
  }

  /** Another bot has other direct chats, and another history. */
  forget(platform: Platform): void {
    this.#db.run("UPDATE chat_places SET since = ?, cursor = NULL WHERE platform = ?", Date.now(), platform);
    this.#db.run("DELETE FROM chat_places WHERE platform = ? AND thread != '' AND chat LIKE '@%'", platform);
  }
}
