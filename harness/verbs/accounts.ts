import * as z from "zod";
import { type Config, timeZoneOf } from "../config/schema.ts";
import { buildReport, type Report, type ReportServices } from "../goal/report.ts";
import { misuse } from "../lib/errors.ts";
import { parseDuration } from "../lib/units.ts";
import { allowances } from "../relay/limits/budget.ts";

import { costOf, quotaOf, totalsBy, totalsSince } from "../relay/record/spending.ts";
import { parseSince } from "../schedule/when.ts";
import { Zone } from "../schedule/zone.ts";
import { runnerFor } from "./callers.ts";
import { agentName } from "./inputs.ts";
import { type Call, verb } from "./verb.ts";

const since = (): z.ZodDefault<z.ZodString> => z.string().default("7d").describe("A duration back from now, or a date");
export const usage = verb({
  summary: "Show tokens and estimated cost by agent, session, day and model",
  input: { since: since() },
  for: "both",
  async run(call, input) {
    const { db, config } = call;
    const from = await startOf(call.config, input.since);
    return {
      since: from,
      total: totalsSince(db, from),
      agents: totalsBy(db, "agent", from),
      sessions: totalsBy(db, "session", from),
      days: totalsBy(db, "day", from),
      models: totalsBy(db, "model", from),
      budgets: allowances(config.budget, Date.now()).map((allowance) => ({
        ...allowance,
        spent: costOf(db, allowance),
      })),
      quota: quotaOf(db),
    };
  },
});

export const report = verb({
  summary: "Say what happened while the owner was away, to every agent or to one",
  input: { since: since(), agent: agentName() },
  for: "both",
  at: "agent",
  readsRecord: true,
  async run(call: Call<"secrets" | keyof ReportServices>, input) {
    const { role } = call.caller;
    const only = role === "owner" && input.agent === undefined ? undefined : runnerFor(call, input.agent);
    const built = await buildReport(call, await startOf(call.config, input.since), role, only);
    return JSON.parse(call.secrets.stringify(built)) as Report;
  },
});

async function startOf(config: Config, text: string): Promise<number> {
  const now = Date.now();
  const back = parseDuration(text.replace(/ ago$/i, ""));
  const start = /^all$/i.test(text)
    ? 0
    : Number.isNaN(back)
      ? await parseSince(text, new Zone(timeZoneOf(config)), now)
      : now - back;
  if (start <= now) return start;
  throw misuse(`"${text}" is in the future.`, 'Write it like "2d", "yesterday", "2027-03-23" or "all".');
}
