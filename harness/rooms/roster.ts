import type { Database } from "../store/database.ts";

export interface Room {
  /** The name without regard to ASCII case, as IRC compares. */
  key: string;
  name: string;
  createdAt: number;
  topic: string;
  topicBy: string | null;
  topicAt: number | null;
  turnsUsed: number;
}

export interface Seat {
  room: string;
  agent: string;
  muted: number;
  /** The last line that the agent was given, and the generation that got it. */
  seen: number;
  seenBy: number | null;
}

/** The rooms, and the agents in each. */
export class Roster {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  list(): Room[] {
    return this.#db.all<Room>("SELECT * FROM rooms ORDER BY key");
  }

  find(key: string): Room | undefined {
    return this.#db.get<Room>("SELECT * FROM rooms WHERE key = ?", key);
  }

  roomsOf(agent: string): Room[] {
    return this.#db.all<Room>("SELECT rooms.* FROM rooms JOIN seats ON room = key WHERE agent = ? ORDER BY key", agent);
  }

  add(key: string, name: string, topic: string): void {
    this.#db.run("INSERT INTO rooms (key, name, createdAt, topic) VALUES (?, ?, ?, ?)", key, name, Date.now(), topic);
  }

  setTopic(key: string, topic: string, by: string): Room {
    const sql = "UPDATE rooms SET topic = ?, topicBy = ?, topicAt = ? WHERE key = ? RETURNING *";
    return this.#db.get<Room>(sql, topic, by, Date.now(), key) as Room;
  }

  useTurn(key: string): void {
    this.#db.run("UPDATE rooms SET turnsUsed = turnsUsed + 1 WHERE key = ?", key);
  }

  renewTurns(key: string): void {
    this.#db.run("UPDATE rooms SET turnsUsed = 0 WHERE key = ? AND turnsUsed", key);
  }

  seats(room: string): Seat[] {
    return this.#db.all<Seat>("SELECT * FROM seats WHERE room = ? ORDER BY rowid", room);
  }

  /** Returns whether the agent is new there. */
  seat(room: string, agent: string): boolean {
    return this.#db.run("INSERT OR IGNORE INTO seats (room, agent) VALUES (?, ?)", room, agent) > 0;
  }

  unseat(room: string, agent: string): void {
    this.#db.run("DELETE FROM seats WHERE room = ? AND agent = ?", room, agent);
  }

  mute(room: string, agent: string, muted: boolean): void {
    this.#db.run("UPDATE seats SET muted = ? WHERE room = ? AND agent = ?", Number(muted), room, agent);
  }

  markSeen(room: string, agent: string, line: number, generation: number | null): void {
    const sql = "UPDATE seats SET seen = max(seen, ?), seenBy = ? WHERE room = ? AND agent = ?";
    this.#db.run(sql, line, generation, room, agent);
  }
}
