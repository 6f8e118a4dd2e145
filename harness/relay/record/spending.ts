import type { Spend } from "../../engines/engine.ts";
import type { Database } from "../../store/database.ts";
import type { Origin } from "../../store/events.ts";
import type { Services } from "../services.ts";

export interface Totals {
  messages: number;
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  cost: number;
}

const SUMS = ["input", "output", "cacheRead", "cacheWrite", "cost"].map((column) => `total(${column}) AS ${column}`);
const GROUPS = {
  agent: "agent",
  session: "agent || ' ' || generation",
  day: "date(at / 1000, 'unixepoch', 'localtime')",
  model: "model",
} as const;

/** A reply has a transcript row for each of its blocks; its id makes it count once, with its last figures. */
export function recordSpend(
  { db, config }: Services,
  origin: Origin,
  spend: Spend,
  at: number,
  fill: number | null,
): void {
  const { id, model, input, output, cacheRead, cacheWrite } = spend;
  const price = config.budget.prices[model];
  const cost = price
    ? ((input + 1.25 * cacheWrite) * price.input + output * price.output + cacheRead * price.cache_read) / 1e6
    : spend.cost;
  const sql = `INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
    ON CONFLICT DO UPDATE SET input = ?7, output = ?8, cacheRead = ?9, cacheWrite = ?10, cost = ?11 WHERE ?11 > cost`;
  db.run(sql, id, at, origin.agent, origin.generation, model, fill, input, output, cacheRead, cacheWrite, cost);
}

export function costSince(db: Database, since: number, agent?: string): number {
  if (agent) return db.value<number>("SELECT total(cost) FROM usage WHERE at >= ? AND agent = ?", since, agent) ?? 0;
  return db.value<number>("SELECT total(cost) FROM usage WHERE at >= ?", since) ?? 0;
}

export function totalsSince(db: Database, since: number): Totals {
  return db.get<Totals>(`SELECT count(*) AS messages, ${SUMS.join()} FROM usage WHERE at >= ?`, since) as Totals;
}

export function totalsBy(db: Database, group: keyof typeof GROUPS, since: number): (Totals & { name: string })[] {
  const columns = `${GROUPS[group]} AS name, count(*) AS messages, ${SUMS.join()}`;
  return db.all(`SELECT ${columns} FROM usage WHERE at >= ? GROUP BY 1 ORDER BY min(at)`, since);
}
