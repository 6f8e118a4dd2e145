import { clip } from "../lib/text.ts";
import { load, type Sources } from "./search.ts";
import type { SearchIndex } from "./search-index.ts";
import { loosen, matchQuery, snippetOf, termsIn, termsOf } from "./terms.ts";

const RECALLED =
  "path NOT IN ('intent.md', 'tasks.md') AND path NOT LIKE '%working-state.md' AND path NOT LIKE 'letters/%'";

/** The notes that clearly bear on a message, within `chars`; empty if none does. */
export function recall(sources: Sources, index: SearchIndex, message: string, hits: number, chars: number): string {
  const all = loosen(termsOf(message, { keepCommon: false }));
  if (!hits || !all.length) return "";
  const total = index.db.value<number>("SELECT count(*) FROM files") ?? 0;
  const common = Math.max(3, Math.floor(total / 5));
  const count = "SELECT count(*) FROM (SELECT 1 FROM notes WHERE notes MATCH ? LIMIT ?)";
  const counts = all.map(
    (term) => index.db.value<number>(count, matchQuery([term], "OR"), Math.min(common, 500) + 1) ?? 0,
  );
  // A word that a large part of the notes has says nothing about which of them is meant.
  const terms = all.filter((_, at) => counts[at] && (counts[at] ?? 0) <= Math.min(common, 500));
  if (!terms.length) return "";
  const sql = `SELECT notes.rowid AS id FROM notes JOIN files ON files.id = notes.rowid
    WHERE notes MATCH ? AND ${RECALLED} ORDER BY bm25(notes, 4, 1) LIMIT ?`;
  const ids = index.db.all<{ id: number }>(sql, matchQuery(terms, "OR"), hits * 3).map(({ id }) => id);
  const has = (id: number, term: string): boolean =>
    !!index.db.value(
      "SELECT 1 FROM notes WHERE notes MATCH ? AND rowid = CAST(? AS INTEGER)",
      matchQuery([term], "OR"),
      id,
    );
  const needed = all.length <= 2 ? 1 : all.length <= 12 ? 2 : 3;
  const notes = ids.flatMap((id) => {
    const found = load(sources, index, "notes", id);
    const named =
      found &&
      termsIn(
        found.ref.replace(/\.\w+$/, ""),
        terms.filter((term) => term.length > 3),
      ).length;
    return found && terms.filter((term) => has(id, term)).length + (named ? 1 : 0) >= needed ? [found] : [];
  });
  const chosen = notes.slice(0, hits);
  const heading = "Notes that may bear on the next message:";
  const room = Math.floor((chars - heading.length) / Math.max(1, chosen.length)) - 1;
  const lines = chosen.map(({ ref, text }) =>
    clip(`- [[${ref}]] ${snippetOf(sources.secrets.mask(text), terms, Math.max(20, room - ref.length - 10))}`, room),
  );
  return lines.length ? [heading, ...lines].join("\n") : "";
}
