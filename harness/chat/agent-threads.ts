import type { Platform } from "../config/chat.ts";
import type { Database } from "../store/database.ts";
import type { Place } from "./access.ts";

/** `thread` is null until it is made, and empty where the chat has no threads. */
export interface AgentThread extends Omit<Place, "thread"> {
  id: number;
  agent: string;
  thread: string | null;
  /** The message to start the thread on. */
  anchor: string | null;
  endedAt: number | null;
}

/** Each spawned agent's thread on each platform. */
export class AgentThreads {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  living(): AgentThread[] {
    return this.#select("endedAt IS NULL");
  }

  ofAgent(platform: Platform, agent: string): AgentThread | undefined {
    return this.#select("platform = ? AND agent = ? AND endedAt IS NULL", platform, agent)[0];
  }

  find(id = 0): AgentThread | undefined {
    return this.#select("id = ?", id)[0];
  }

  /** Also one whose agent has ended. */
  at({ platform, chat, thread }: Place): AgentThread | undefined {
    const where = "platform = ? AND chat = ? AND thread = ? AND thread != '' ORDER BY id DESC LIMIT 1";
    return this.#select(where, platform, chat, thread)[0];
  }

  add({ platform, chat }: Place, agent: string, anchor?: string): AgentThread {
    const sql = "INSERT OR IGNORE INTO chat_seats (platform, agent, chat, anchor) VALUES (?, ?, ?, ?)";
    this.#db.run(sql, platform, agent, chat, anchor);
    return this.ofAgent(platform, agent) as AgentThread;
  }

  move(id: number, thread: string | null): void {
    this.#db.run("UPDATE chat_seats SET thread = ?, anchor = NULL WHERE id = ?", thread, id);
  }

  markEnded(id: number): void {
    this.#db.run("UPDATE chat_seats SET endedAt = ? WHERE id = ?", Date.now(), id);
  }

  /** Another bot has other direct chats. */
  forget(platform: Platform): void {
    this.#db.run("UPDATE chat_seats SET thread = NULL, anchor = NULL WHERE platform = ? AND chat LIKE '@%'", platform);
  }

  #select(where: string, ...values: (string | number)[]): AgentThread[] {
    return this.#db.all<AgentThread>(`SELECT * FROM chat_seats WHERE ${where}`, ...values);
  }
}
