import type { Home } from "../home/layout.ts";
import type { Secrets } from "../home/secrets.ts";
import type { EventLog, StoredEvent } from "../store/events.ts";
import { describeFile, readNote } from "./notes.ts";
import { type SearchIndex, TABLES, type Table } from "./search-index.ts";
import { loosen, matchQuery, snippetOf, termsIn, termsOf } from "./terms.ts";

/** Of a word that is everywhere, only the newest this many matches are ranked. */
const CANDIDATES = 2000;
/** What was written down on purpose outranks what was said, and that outranks tool traffic. */
const WEIGHTS: Record<Table, number> = { notes: 1, talk: 0.9, tools: 0.6 };
export interface Hit {
  /** What `read` takes: a note's path or an event's number. */
  ref: string;
  kind: "note" | "letter" | "message" | "said" | "call" | "result" | "finished";
  agent: string | null;
  generation: number | null;
  at: number;
  snippet: string;
}

export interface Sources {
  home: Home;
  events: EventLog;
  secrets: Secrets;
}

type Found = Omit<Hit, "snippet"> & { text: string };

/** Hits with all of the query's terms, best first, and then those with some. */
export function search(
  sources: Sources,
  index: SearchIndex,
  query: string,
  limit: number,
  maySee: (agent: string) => boolean,
): Hit[] {
  const exact = termsOf(query);
  const loose = loosen(exact);
  const hits = new Map<string, Hit>();
  const passes = [
    [exact, "AND"],
    [loose, "OR"],
  ] as const;
  for (const [terms, operator] of passes.slice(0, exact.length && loose.length > 1 ? 2 : Math.min(exact.length, 1))) {
    if (operator === "OR" && hits.size) break;
    const scored = TABLES.flatMap((table) => {
      const visible: Found[] = [];
      for (const id of rank(index, table, matchQuery(terms, operator))) {
        const found = load(sources, index, table, id);
        if (found && (!found.agent || maySee(found.agent)) && visible.push(found) >= limit * 2) break;
      }
      return visible.flatMap((found, place) => {
        // Scores of different tables do not compare, so hits are merged by terms matched and by place.
        const score = (operator === "OR" ? termsIn(found.text, terms).length : 0) + WEIGHTS[table] / (1 + place / 2);
        return isEcho(found) ? [] : [{ found, score }];
      });
    });
    for (const { found } of scored.sort((a, b) => b.score - a.score)) {
      if (hits.size >= limit) break;
      const { text, ...hit } = found;
      const snippet = snippetOf(sources.secrets.mask(text), terms);
      // The same file is read many times over; one copy will do.
      if (!hits.has(snippet)) hits.set(snippet, { ...hit, snippet });
    }
  }
  return [...hits.values()];
}

function rank({ db }: SearchIndex, table: Table, match: string): number[] {
  const newest = `SELECT rowid FROM ${table} WHERE ${table} MATCH ? ORDER BY rowid DESC LIMIT 1 OFFSET ${CANDIDATES}`;
  const floor = db.value<number>(newest, match) ?? 0;
  const score = table === "notes" ? "bm25(notes, 4, 1)" : `bm25(${table})`;
  const sql = `SELECT rowid AS id FROM ${table} WHERE ${table} MATCH ? AND rowid > CAST(? AS INTEGER) ORDER BY ${score}, rowid DESC`;
  return db.all<{ id: number }>(sql, match, floor).map(({ id }) => id);
}

export function load({ home, events }: Sources, index: SearchIndex, table: Table, id: number): Found | undefined {
  if (table !== "notes") {
    const event = events.find<"message" | "said" | "call" | "result" | "finished">(id);
    return (
      event && {
        ref: String(id),
        kind: event.kind,
        agent: event.agent,
        generation: event.generation,
        at: event.at,
        text: event.data.text,
      }
    );
  }
  const file = describeFile(home.kb, index.db.value<string>("SELECT path FROM files WHERE id = ?", id) ?? "");
  const content = file && readNote(home.kb, file);
  if (!file || !content || !("text" in content)) return undefined;
  const origin = writerOf(file.path);
  return {
    ref: file.path,
    kind: origin.agent ? "letter" : "note",
    ...origin,
    at: Math.round(file.modifiedAt),
    text: content.text,
  };
}

/** Known only of a letter. */
export function writerOf(path: string): Pick<Hit, "agent" | "generation"> {
  const [, agent = null, generation] = /^letters\/([^/]+)\/(\d+)\.md$/.exec(path) ?? [];
  return { agent, generation: agent ? Number(generation) : null };
}

/** An earlier search has the query's words and nothing else to offer. */
function isEcho({ kind, text }: Found): boolean {
  return (
    (kind === "call" && /^query: .*(\nlimit: \d+)?$/.test(text)) ||
    (kind === "result" && /^(\d+ hits?|Nothing found) for /.test(text))
  );
}

/** The event with its neighbours of the same agent, oldest first. */
export function around(events: EventLog, id: number, count: number): StoredEvent[] {
  const centre = events.find(id);
  if (!centre) return [];
  const { agent } = centre;
  return [...events.activity(agent, count, { before: id }), centre, ...events.activity(agent, count, { after: id })];
}
