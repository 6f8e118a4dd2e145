import type { QuotaWindow, Spend } from "../../engines/engine.ts";
import type { Price } from "../../engines/prices.ts";
import { listPriceOf } from "../../engines/prices.ts";
import { DAY_MS } from "../../lib/units.ts";
import type { Database } from "../../store/database.ts";
import type { Origin } from "../../store/events.ts";
import type { Services } from "../services.ts";

declare module "../../store/facts.ts" {
  interface Facts {
    quota: QuotaWindow[];
  }
}

export interface Totals {
  messages: number;
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  cost: number;
}

type Fill = { at: number; tokens: number; generation: number };

const COLUMNS = ["input", "output", "cacheRead", "cacheWrite", "cost"] as const;
const SUMS = COLUMNS.map((column) => `total(${column}) AS ${column}`);
const [FIRST_DAY, END_DAY] = [`CAST((?1 + ${DAY_MS - 1}) / ${DAY_MS} AS INTEGER)`, `CAST(?2 / ${DAY_MS} AS INTEGER)`];
/** What was spent from ?1 until before ?2: whole days by their sums, and the two ends request by request. */
const PERIOD = `(
  SELECT agent, messages, ${COLUMNS.join()} FROM daily_usage WHERE day >= ${FIRST_DAY} AND day < ${END_DAY} AND messages
  UNION ALL SELECT agent, 1, ${COLUMNS.join()} FROM usage WHERE at >= ?1 AND at < min(?2, ${FIRST_DAY} * ${DAY_MS})
  UNION ALL SELECT agent, 1, ${COLUMNS.join()} FROM usage WHERE at >= max(${FIRST_DAY}, ${END_DAY}) * ${DAY_MS} AND at < ?2
)`;
const GROUPS = {
  agent: "agent",
  session: "agent || ' ' || generation",
  day: "date(at / 1000, 'unixepoch', 'localtime')",
  model: "model",
} as const;

/** A reply has a transcript row for each of its blocks; its id makes it count once, with its last figures. */
export function recordSpend(
  { db, config }: Pick<Services, "db" | "config">,
  origin: Origin,
  spend: Spend,
  at: number,
  fill: number | null,
): void {
  const { id, model, input, output, cacheRead, cacheWrite } = spend;
  const own = config.budget.prices[model];
  // An engine that does not know a model's price calls it free.
  const cost = (!own && spend.cost) || costAt(own ?? listPriceOf(model), spend);
  const extra = !!spend.extra || quotaOf(db).some(({ percent }) => percent >= 100);
  const sql = `INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
    ON CONFLICT DO UPDATE SET input = ?7, output = ?8, cacheRead = ?9, cacheWrite = ?10, cost = ?11 WHERE ?11 > cost`;
  db.run(sql, id, at, origin.agent, origin.generation, model, fill, input, output, cacheRead, cacheWrite, cost, +extra);
}

/** The subscription's windows that have not reset yet. */
export function quotaOf(db: Database): QuotaWindow[] {
  return (db.recall("quota") ?? []).filter(({ resetsAt }) => resetsAt > Date.now());
}

/** With `billedOnly`, what a subscription's quota covered is left out. */
export function costOf(
  db: Database,
  {
    since,
    before = Number.MAX_SAFE_INTEGER,
    agents,
    billedOnly,
  }: { since: number; before?: number; agents?: string[]; billedOnly?: boolean },
): number {
  const covered = "SELECT agent, generation FROM generations WHERE onQuota AND coalesce(endedAt, ?1) >= ?1";
  const conditions = [
    billedOnly ? "at >= ?1 AND at < ?2" : "TRUE",
    agents && "agent IN (SELECT value FROM json_each(?3))",
    billedOnly && `(extra OR (agent, generation) NOT IN (${covered}))`,
  ];
  const sql = `SELECT total(cost) FROM ${billedOnly ? "usage" : PERIOD} WHERE ${conditions.filter(Boolean).join(" AND ")}`;
  return db.value<number>(sql, since, before, ...(agents ? [JSON.stringify(agents)] : [])) ?? 0;
}

/** The cost of the agent's dearest request among the home's latest. */
export function dearestOfLatest(db: Database, agent: string): number {
  const sql = "SELECT max(cost) FROM (SELECT agent, cost FROM usage ORDER BY at DESC LIMIT 200) WHERE agent = ?";
  return db.value<number>(sql, agent) ?? 0;
}

export function totalsSince(db: Database, since: number): Totals {
  return sumOf([...totalsByAgent(db, since).values()]);
}

export function totalsByAgent(db: Database, since: number): Map<string, Totals> {
  const sql = `SELECT agent, total(messages) AS messages, ${SUMS.join()} FROM ${PERIOD} GROUP BY agent`;
  const rows = db.all<Totals & { agent: string }>(sql, since, Number.MAX_SAFE_INTEGER);
  return new Map(rows.map(({ agent, ...totals }) => [agent, totals]));
}

export function sumOf(all: Totals[]): Totals {
  const sum = (key: keyof Totals): [string, number] => [key, all.reduce((total, each) => total + each[key], 0)];
  return Object.fromEntries([sum("messages"), ...COLUMNS.map(sum)]) as unknown as Totals;
}

export function totalsBy(db: Database, group: keyof typeof GROUPS, since: number): (Totals & { name: string })[] {
  const columns = `${GROUPS[group]} AS name, count(*) AS messages, ${SUMS.join()}`;
  return db.all(`SELECT ${columns} FROM usage WHERE at >= ? GROUP BY 1 ORDER BY min(at)`, since);
}

export function generationCosts(db: Database, agent: string, since: number): { generation: number; cost: number }[] {
  const sql = "SELECT generation, total(cost) AS cost FROM usage WHERE at >= ? AND agent = ? GROUP BY generation";
  return db.all(sql, since, agent);
}

/** The highest and lowest reading of each slice of time, which keep the teeth of a chart. */
export function fillsSince(db: Database, agent: string, since: number, sliceMs: number): Fill[] {
  const slices = (extreme: string): string => `SELECT at, ${extreme}(fill) AS tokens, generation FROM usage
    WHERE at >= ?1 AND agent = ?2 AND fill IS NOT NULL GROUP BY generation, CAST(at / ?3 AS INTEGER)`;
  return db.all(`${slices("min")} UNION ${slices("max")} ORDER BY at`, since, agent, sliceMs);
}

function costAt(price: Price, spend: Spend): number {
  const { input, output, cacheRead, cacheWrite, cacheWriteHour = 0, factor = 1, fees = 0 } = spend;
  const asInput = input + 1.25 * (cacheWrite - cacheWriteHour) + 2 * cacheWriteHour;
  return (factor * (asInput * price.input + output * price.output + cacheRead * price.cache_read)) / 1e6 + fees;
}
