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
  /** `patch` is what a Write changed in the file that it replaced. */
  result: { id: string; text: string; failed: boolean; patch?: string; subagent?: string };
  message: { id: number; sender: string; source?: string; isAsk?: boolean; text: string };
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

/** A call that may have made a commit, and when it ran. */
export interface CommittingCall {
  agent: string;
  text: string;
  from: number;
  to: number;
}

/** No call is taken to have run for longer. */
const LONGEST_CALL_MS = 600_000;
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

  /** The changes of state from `since` on, after enough of the earlier ones to tell what had become of the agent. */
  states(agent: string, since: number): (Pick<EventData["state"], "state" | "cause"> & { at: number })[] {
    const own = "FROM events WHERE agent = ?1 AND kind = 'state'";
    const lastOwnDoing = `SELECT at ${own} AND at < ?2 AND data ->> 'state' NOT IN ('stopped', 'down', 'paused') ORDER BY at DESC LIMIT 1`;
    const sql = `SELECT json_group_array(json_object('at', at, 'state', data ->> 'state', 'cause', data ->> 'cause'))
      FROM (SELECT at, data ${own} AND at >= coalesce((${lastOwnDoing}), 0) ORDER BY at, id)`;
    return JSON.parse(this.#db.value<string>(sql, agent, since) as string) as ReturnType<EventLog["states"]>;
  }

  /** Those that ran at `since` or later, oldest first. The condition is that of the index `events_committing`. */
  committingCalls(since: number): CommittingCall[] {
    const end = `SELECT at FROM events WHERE agent = call.agent AND kind = 'result' AND at BETWEEN call.at AND call.at + ?2
      AND data ->> 'id' = call.data ->> 'id' ORDER BY at LIMIT 1`;
    const sql = `SELECT agent, data ->> 'text' AS text, at AS "from", coalesce((${end}), at + ?2) AS "to"
      FROM events AS call INDEXED BY events_committing WHERE at >= ?1 - ?2 AND kind = 'call'
      AND (data GLOB '*git *commit*' OR data GLOB '*git *merge*' OR data GLOB '*git *revert*') ORDER BY at`;
    return this.#db.all(sql, since, LONGEST_CALL_MS);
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
