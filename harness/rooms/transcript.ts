import type { Database } from "../store/database.ts";

export interface Line {
  id: number;
  /** A room's key, or a private conversation's. */
  room: string;
  at: number;
  author: string;
  /** `owner` and `notice` are a person's; nobody answers a notice. */
  kind: "owner" | "notice" | "agent";
  text: string;
}

/** A place between two lines. Lines are ordered by time, and within one millisecond by id. */
export type Place = [at: number, id: number];

const START: Place = [-1, 0];
const END: Place = [Number.MAX_SAFE_INTEGER, 0];

/** The key of a private conversation. It has a space, which no room's key has. */
export function privateKey(...parties: string[]): string {
  return ["private", ...parties.toSorted()].join(" ");
}

/** None for a room; one for the owner's conversation with that agent; two for one between people. */
export function partiesOf(key: string): string[] {
  return key.split(" ").slice(1);
}

/** All that was said in rooms and private conversations. Reading costs the same however much there is. */
export class Transcript {
  readonly #db: Database;
  #lastAt: number;

  constructor(db: Database) {
    this.#db = db;
    this.#lastAt = db.value<number>("SELECT at FROM lines ORDER BY id DESC LIMIT 1") ?? 0;
  }

  /** Time never runs backwards here, whatever the clock does. */
  add({ room, author, kind, text }: Omit<Line, "id" | "at">, savedAt?: number): Line {
    const at = savedAt ?? (this.#lastAt = Math.max(this.#lastAt, Date.now()));
    const sql = "INSERT INTO lines (room, at, author, kind, text) VALUES (?, ?, ?, ?, ?)";
    const id = this.#db.insert(sql, room, at, author, kind, text);
    return { id, room, at, author, kind, text };
  }

  find(id: number): Line | undefined {
    return this.#db.get<Line>("SELECT * FROM lines WHERE id = ?", id);
  }

  /** The first or the last `limit` lines strictly between two places, oldest first. Undefined is an open end. */
  between(
    room: string,
    after: Place | undefined,
    before: Place | undefined,
    limit: number,
    take: "first" | "last",
  ): Line[] {
    const order = take === "first" ? "at, id" : "at DESC, id DESC";
    const sql = `SELECT * FROM lines WHERE room = ? AND (at, id) > (?, ?) AND (at, id) < (?, ?) ORDER BY ${order} LIMIT ?`;
    const lines = this.#db.all<Line>(sql, room, ...(after ?? START), ...(before ?? END), limit);
    return take === "first" ? lines : lines.reverse();
  }

  latest(room: string, limit: number): Line[] {
    return this.between(room, START, END, limit, "last");
  }

  *all(room: string): Generator<Line> {
    for (let after = START; ; ) {
      const lines = this.between(room, after, END, 1000, "first");
      const last = lines.at(-1);
      if (!last) return;
      yield* lines;
      after = [last.at, last.id];
    }
  }

  /** The keys of the private conversations. */
  privateKeys(): string[] {
    const keys: string[] = [];
    const next = (after: string): string | null | undefined =>
      this.#db.value("SELECT min(room) FROM lines WHERE room > ? AND room < 'private!'", after);
    for (let key = next("private "); key; key = next(key)) keys.push(key);
    return keys;
  }
}
