import { EventEmitter } from "node:events";
import type { Secrets } from "../home/secrets.ts";
import type { Database } from "./database.ts";

/** What each kind of event records. `text` is what search indexes. */
export interface EventData {
  state: { state: string; reason: string | null; cause?: string };
  said: { text: string; subagent?: string };
  call: {
    id: string;
    tool: string;
    label: string;
    text: string;
    edit?: { before: string; after: string };
    subagent?: string;
  };
  result: { id: string; text: string; failed: boolean; subagent?: string };
  message: { id: number; sender: string; text: string };
  handoff: { reason: string; author: string; tokens: number };
  finished: { text: string };
  /** A change of the intent. `text` has the lines that went and came, after `-` and `+`. */
  intent: { outcome: "accepted" | "held" | "rejected"; text: string };
}

export type EventKind = keyof EventData;

export interface Origin {
  agent: string;
  generation: number;
}

export type StoredEvent<Kind extends EventKind = EventKind> = {
  [Each in Kind]: Origin & { id: number; at: number; kind: Each; data: EventData[Each] };
}[Kind];

const NEVER = Number.MAX_SAFE_INTEGER;

/** The record of what happened, with secrets masked. It outlives Claude Code's transcripts. */
export class EventLog extends EventEmitter<{ added: [] }> {
  readonly #db: Database;
  readonly #secrets: Secrets;

  constructor(db: Database, secrets: Secrets) {
    super();
    this.#db = db;
    this.#secrets = secrets;
  }

  add<Kind extends EventKind>({ agent, generation }: Origin, kind: Kind, data: EventData[Kind], at = Date.now()): void {
    const sql = "INSERT INTO events (at, agent, generation, kind, data) VALUES (?, ?, ?, ?, ?)";
    this.#db.run(sql, at, agent, generation, kind, this.#secrets.stringify(data));
    this.emit("added");
  }

  find<Kind extends EventKind = EventKind>(id: number): StoredEvent<Kind> | undefined {
    return this.#select<Kind>("id = ?", id)[0];
  }

  lastId(): number {
    return this.#db.value<number | null>("SELECT max(id) FROM events") ?? 0;
  }

  after(id: number, limit: number): StoredEvent[] {
    return this.#select("id > ? ORDER BY id LIMIT ?", id, limit);
  }

  milestonesAfter(id: number, at: number): StoredEvent<"handoff" | "finished">[] {
    return this.#select("id > ? AND kind IN ('handoff', 'finished') AND at > ? ORDER BY id", id, at);
  }

  /** Newest first. A `limit` of -1 gives all. */
  latest<Kind extends EventKind>(
    agent: string,
    kind: Kind,
    limit: number,
    since = 0,
    before = NEVER,
  ): StoredEvent<Kind>[] {
    const where = "agent = ? AND kind = ? AND at >= ? AND at < ? ORDER BY at DESC, id DESC LIMIT ?";
    return this.#select(where, agent, kind, since, before, limit);
  }

  /** All but changes of state, oldest first: those that follow the id `after`, or else the last ones `before`. */
  activity(
    agent: string,
    limit: number,
    { after, before = NEVER }: { after?: number; before?: number },
  ): StoredEvent[] {
    const where = `id > ? AND id < ? AND +agent = ? AND +kind != 'state' ORDER BY id ${after === undefined ? "DESC" : ""} LIMIT ?`;
    return this.#select(where, after ?? 0, before, agent, limit).sort((a, b) => a.id - b.id);
  }

  firstStateAt(agent: string): number | undefined {
    return this.#db.value<number>("SELECT min(at) FROM events WHERE agent = ? AND kind = 'state'", agent) ?? undefined;
  }

  /** The time of the last event that only a running daemon can have added. */
  lastRunningAt(): number {
    return this.#select("kind NOT IN ('message', 'intent') ORDER BY id DESC LIMIT 1")[0]?.at ?? 0;
  }

  #select<Kind extends EventKind = EventKind>(where: string, ...values: (string | number)[]): StoredEvent<Kind>[] {
    const rows = this.#db.all<{ data: string }>(`SELECT * FROM events WHERE ${where}`, ...values);
    return rows.map((row) => ({ ...row, data: JSON.parse(row.data) as unknown }) as StoredEvent<Kind>);
  }
}
