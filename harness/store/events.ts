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

  /** Newest first. */
  latest<Kind extends EventKind>(agent: string, kind: Kind, limit: number, since = 0): StoredEvent<Kind>[] {
    return this.select(
      "agent = ? AND kind = ? AND at >= ? ORDER BY at DESC, id DESC LIMIT ?",
      agent,
      kind,
      since,
      limit,
    );
  }

  select<Kind extends EventKind = EventKind>(where: string, ...values: (string | number)[]): StoredEvent<Kind>[] {
    const rows = this.#db.all<{ data: string }>(`SELECT * FROM events WHERE ${where}`, ...values);
    return rows.map((row) => ({ ...row, data: JSON.parse(row.data) as unknown }) as StoredEvent<Kind>);
  }
}
