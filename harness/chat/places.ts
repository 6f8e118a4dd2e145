import type { Platform } from "../config/chat.ts";
import type { Database } from "../store/database.ts";
import type { Place } from "./access.ts";

const PLACE = "platform = ? AND chat = ? AND thread = ?";
/** Each thread that is looked into costs a request. Its chat's listing shows the others. */
const WATCHED_THREADS = 10;
const ACTIVE_MS = 7 * 86_400_000;

export interface Watched extends Place {
  /** When its chat was opened. What was said before is not ours to take. */
  since: number;
  /** History has been read up to this id. A live message never moves it, since one before it may be missing. */
  cursor: string | null;
  /** The owner's `listen` or `unlisten`. */
  listens: number | null;
}

/** A spawned agent's thread. `thread` is null until it is made, and empty where the chat has no threads. */
export interface Seat {
  id: number;
  platform: Platform;
  agent: string;
  chat: string;
  thread: string | null;
  /** The message to start the thread on. */
  anchor: string | null;
  endedAt: number | null;
}

/** The open chats with their threads, and which agent sits where. */
export class Places {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Makes `chats` the open ones. One that is opened again starts afresh. */
  open(platform: Platform, chats: string[]): void {
    const names = JSON.stringify(chats);
    this.#db.transaction(() => {
      this.#db.run(
        "DELETE FROM chat_places WHERE platform = ? AND chat NOT IN (SELECT value FROM json_each(?))",
        platform,
        names,
      );
      const sql = "INSERT OR IGNORE INTO chat_places SELECT ?1, value, '', ?2, ?2, NULL, NULL FROM json_each(?3)";
      this.#db.run(sql, platform, Date.now(), names);
    });
  }

  find({ platform, chat, thread }: Place): Watched | undefined {
    return this.#db.get<Watched>(`SELECT * FROM chat_places WHERE ${PLACE}`, platform, chat, thread);
  }

  /** Notes that a thread of an open chat is in use. */
  touch({ platform, chat, thread }: Place, at = Date.now()): void {
    const sql = `INSERT INTO chat_places SELECT platform, chat, ?3, since, ?4, NULL, NULL FROM chat_places
      WHERE platform = ?1 AND chat = ?2 AND thread = '' ON CONFLICT DO UPDATE SET activeAt = max(activeAt, ?4)`;
    if (thread) this.#db.run(sql, platform, chat, thread, at);
  }

  set(place: Place, column: "cursor" | "listens", value: string | number): void {
    this.touch(place, 0);
    this.#db.run(
      `UPDATE chat_places SET ${column} = ? WHERE ${PLACE}`,
      value,
      place.platform,
      place.chat,
      place.thread,
    );
  }

  /** The threads of a chat that have an agent, or were lately used. */
  liveThreads({ platform, chat }: Place): string[] {
    const sql = `SELECT thread FROM chat_seats WHERE platform = ?1 AND chat = ?2 AND thread != '' AND endedAt IS NULL
      UNION SELECT * FROM (SELECT thread FROM chat_places WHERE platform = ?1 AND chat = ?2 AND thread != ''
        AND activeAt > ?3 ORDER BY activeAt DESC LIMIT ${WATCHED_THREADS})`;
    return this.#db.all<Place>(sql, platform, chat, Date.now() - ACTIVE_MS).map(({ thread }) => thread);
  }

  seats(): Seat[] {
    return this.#db.all<Seat>("SELECT * FROM chat_seats WHERE endedAt IS NULL");
  }

  seatOf(platform: Platform, agent: string): Seat | undefined {
    return this.#db.get<Seat>(
      "SELECT * FROM chat_seats WHERE platform = ? AND agent = ? AND endedAt IS NULL",
      platform,
      agent,
    );
  }

  seat(id: number): Seat | undefined {
    return this.#db.get<Seat>("SELECT * FROM chat_seats WHERE id = ?", id);
  }

  /** Also one whose agent has ended. */
  seatAt({ platform, chat, thread }: Place): Seat | undefined {
    const sql = `SELECT * FROM chat_seats WHERE ${PLACE} AND thread != '' ORDER BY id DESC LIMIT 1`;
    return this.#db.get<Seat>(sql, platform, chat, thread);
  }

  addSeat({ platform, chat }: Place, agent: string, anchor?: string): Seat {
    const sql = "INSERT OR IGNORE INTO chat_seats (platform, agent, chat, anchor) VALUES (?, ?, ?, ?)";
    this.#db.run(sql, platform, agent, chat, anchor);
    return this.seatOf(platform, agent) as Seat;
  }

  moveSeat(id: number, thread: string | null): void {
    this.#db.run("UPDATE chat_seats SET thread = ?, anchor = NULL WHERE id = ?", thread, id);
  }

  endSeat(id: number): void {
    this.#db.run("UPDATE chat_seats SET endedAt = ? WHERE id = ?", Date.now(), id);
  }

  /** Another bot has other direct chats, and another history. */
  forget(platform: Platform): void {
    this.#db.run("UPDATE chat_places SET since = ?, cursor = NULL WHERE platform = ?", Date.now(), platform);
    this.#db.run("DELETE FROM chat_places WHERE platform = ? AND thread != '' AND chat LIKE '@%'", platform);
    this.#db.run("UPDATE chat_seats SET thread = NULL, anchor = NULL WHERE platform = ? AND chat LIKE '@%'", platform);
  }
}
