import { useLayoutEffect, useMemo, useReducer } from "preact/hooks";
import type { StoredEvent } from "../../store/events.ts";
import type { ListedEvent } from "../../verbs/activity.ts";
import type { InputOf, ResultOf } from "../../verbs/index.ts";
import type { LiveCall } from "../http/protocol.ts";
import { call } from "./api.ts";
import type { Connection } from "./connection.ts";
import { serially, useConnection, useSignal } from "./hooks.ts";

/** A tab that stays open for a week keeps this many events beyond those that were scrolled to. */
const KEPT = 2000;

const RETRY_MS = 3000;

export type Row = { key: string; at: number; generation?: number; matches?: boolean } & (
  | { kind: "call"; call: LiveCall; input?: number; result?: StoredEvent<"result">; ended: boolean; children: Row[] }
  | { kind: "event"; event: StoredEvent }
);

/** One agent's events. They are read by id from the record, so none is missed or repeated, whatever the socket does. */
class Feed {
  events: ListedEvent[] = [];
  /** Calls that a hook has reported and the record does not show yet. */
  early = new Map<string, LiveCall & { at: number }>();
  loaded = false;
  readonly #retries = new Map<() => void, ReturnType<typeof setTimeout>>();
  hasOlder = false;
  #room = KEPT;
  #isClosed = false;

  constructor(
    readonly connection: Connection,
    readonly subject: { agent: string; query?: string },
    readonly page: number,
    readonly changed: () => void,
  ) {}

  close(): void {
    this.#isClosed = true;
    this.connection.report(this, undefined);
  }

  /** Undefined if it failed. The page then says that it is stale, and tries `again`. */
  async #read(range: InputOf<"activity">, again: () => void): Promise<ResultOf<"activity"> | undefined> {
    if (this.#isClosed) return undefined;
    const page = await call("activity", { ...this.subject, ...range }).catch((failure: Error) => failure);
    const failure = page instanceof Error ? page : undefined;
    if (!this.#isClosed) this.connection.report(this, failure);
    clearTimeout(this.#retries.get(again));
    if (failure) this.#retries.set(again, setTimeout(again, RETRY_MS));
    return page instanceof Error ? undefined : page;
  }

  readonly readNewer: () => void = serially(async () => {
    for (let more = true; more; ) {
      const after = this.loaded ? (this.events.at(-1)?.id ?? 0) : undefined;
      const page = await this.#read({ after, limit: this.loaded ? 1000 : this.page }, this.readNewer);
      if (!page || (this.loaded && !page.events.length)) return;
      more = this.loaded && page.more;
      const all = [...this.events, ...page.events];
      this.hasOlder ||= (!this.loaded && page.more) || all.length > this.#room;
      this.events = all.slice(-this.#room);
      this.loaded = true;
      for (const { kind, data } of page.events) if (kind === "result") this.early.delete(data.id);
      this.changed();
    }
  });

  readonly readOlder: () => void = serially(async () => {
    const before = this.events[0]?.id;
    const page = await this.#read({ before, limit: this.page }, this.readOlder);
    if (!page || this.events[0]?.id !== before) return;
    this.events = [...page.events, ...this.events];
    this.#room += page.events.length;
    this.hasOlder = page.more;
    this.changed();
  });
}

/** With a `query`, the rows that hold it anywhere are marked. */
export function useFeed(agent: string, page: number, query?: string): { rows: Row[]; feed: Feed } {
  const [version, changed] = useReducer<number, void>((count) => count + 1, 0);
  const connection = useConnection();
  const feed = useMemo(() => new Feed(connection, { agent, query }, page, changed), [agent, query]);
  useLayoutEffect(() => {
    feed.readNewer();
    return () => feed.close();
  }, [feed]);
  useSignal((signal) => {
    if (signal.type === "changed") feed.readNewer();
    if (signal.type !== "step" || signal.agent !== agent) return;
    for (const each of signal.calls) feed.early.set(each.id, { ...each, at: Date.now() });
    for (const [id, { at }] of feed.early) if (Date.now() - at > 10_000) feed.early.delete(id);
    changed();
  });
  return { rows: useMemo(() => rowsOf(feed), [feed, version]), feed };
}

/** Newest first. A call is joined with its result, and a subagent's rows go under the call that began it. */
function rowsOf({ events, early }: Feed): Row[] {
  const rows: [row: Row, subagent: string | undefined][] = [];
  const calls = new Map<string, Extract<Row, { kind: "call" }>>();
  const addCall = (each: LiveCall, facts: Pick<Row, "at" | "generation" | "matches">, input?: number): void => {
    const row: Row = {
      kind: "call",
      key: each.id,
      ...facts,
      call: each,
      input,
      ended: early.has(each.id),
      children: [],
    };
    calls.set(each.id, row);
    rows.push([row, each.subagent]);
  };
  for (const event of events) {
    const { at, generation, matches } = event;
    if (event.kind === "call") addCall(event.data, { at, generation, matches }, event.id);
    else if (event.kind === "result") {
      Object.assign(calls.get(event.data.id) ?? {}, { result: event, ended: true }, matches && { matches });
    } else {
      rows.push([
        { kind: "event", key: String(event.id), at, generation, matches, event },
        event.kind === "said" ? event.data.subagent : undefined,
      ]);
    }
    // What was running when its session ended will have no result.
    if (event.kind === "handoff") for (const row of calls.values()) row.ended = true;
  }
  for (const each of early.values()) if (!calls.has(each.id)) addCall(each, { at: each.at });
  const starters = [...calls.values()].filter((row) => row.call.tool === "Agent");
  const parentOf = (subagent: string, at: number): Row[] | undefined =>
    (
      starters.find(({ result }) => result?.data.text.includes(subagent)) ??
      starters.findLast((row) => row.at <= at && row.call.subagent !== subagent)
    )?.children;
  const top: Row[] = [];
  for (const [row, subagent] of rows.sort(([a], [b]) => a.at - b.at).reverse()) {
    ((subagent && parentOf(subagent, row.at)) || top).push(row);
  }
  return top;
}
