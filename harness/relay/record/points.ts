import { oneLine } from "../../lib/text.ts";
import { sectionsOf } from "../../memory/letters.ts";
import { Database } from "../../store/database.ts";
import type { Origin } from "../../store/events.ts";

export type PointKind = "decision" | "dead end";

/** The items of a letter's section, each on one line. */
export function pointsIn(section = ""): string[] {
  return section
    .split(/\n\s*\n|\n(?=(?:[-*+]|\d+\.) )/)
    .map((point) => oneLine(point.replace(/^\s*([-*+]|\d+\.) /, ""), 500))
    .filter((text) => !/^(none|nothing|n\/a|-)?( yet| so far)?\.?$/i.test(text));
}

/** Keeps a letter's decisions and dead ends, so that a later letter cannot drop them. */
export function keepPoints(db: Database, { agent, generation }: Origin, letter: string): void {
  const { Decisions: decisions, "Dead ends": deadEnds } = sectionsOf(letter);
  const sql = "INSERT OR REPLACE INTO points (agent, generation, kind, text) VALUES (?, ?, ?, ?)";
  db.transaction(() => {
    for (const text of pointsIn(decisions)) db.run(sql, agent, generation, "decision", text);
    for (const text of pointsIn(deadEnds)) db.run(sql, agent, generation, "dead end", text);
  });
}

/** Those that were last made in these generations, newest first. */
export function pointsOfGenerations(
  db: Database,
  agent: string,
  from: number,
  to: number,
): { generation: number; kind: PointKind; text: string }[] {
  const sql =
    "SELECT generation, kind, text FROM points WHERE agent = ? AND generation BETWEEN ? AND ? ORDER BY generation DESC LIMIT 500";
  return db.all(sql, agent, from, to);
}
