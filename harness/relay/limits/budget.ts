import { DEFAULT_DAILY_DOLLARS } from "../../config/defaults.ts";
import type { Config } from "../../config/schema.ts";
import { formatDollars } from "../../lib/units.ts";
import type { Pause } from "../lifecycle/agent.ts";
import { costOf, dearestOfLatest } from "../record/spending.ts";
import type { Services } from "../services.ts";
import type { Allowance } from "./allowance.ts";

/** What a request is taken to cost until a dearer one has been seen. */
const LEAST_GUESS_DOLLARS = 1;

/** What may be spent by `now`. Days are local and weeks start on Monday; a paced week grants a seventh each day. */
export function allowances({ daily, weekly, pace }: Config["budget"], now: number): Allowance[] {
  const today = new Date(now);
  const midnight = (days: number): number =>
    new Date(today.getFullYear(), today.getMonth(), today.getDate() + days).getTime();
  const weekday = (today.getDay() + 6) % 7;
  const week = { since: midnight(-weekday), until: midnight(7 - weekday) };
  const granted: Allowance[] = [];
  if (weekly) granted.push({ name: "weekly budget", ...week, dollars: weekly });
  if (weekly && pace) {
    granted.push({ name: "weekly budget so far", ...week, until: midnight(1), dollars: (weekly * (weekday + 1)) / 7 });
  }
  if (daily === "off") return granted;
  const day = { name: "daily budget", since: midnight(0), until: midnight(1) };
  return [...granted, { ...day, dollars: daily ?? DEFAULT_DAILY_DOLLARS, billedOnly: daily === undefined }];
}

/** One agent's budgets as they last stood, so that a step need not add up the day's spending. */
export class Budget {
  readonly #services: Pick<Services, "config" | "db" | "assignment" | "goals">;
  readonly #agent: string;
  /** The pauses that the spent budgets call for. */
  spent: Pause[] = [];
  #leftDollars = Infinity;
  #dearestDollars = 0;
  #stepsSince = 0;

  constructor(services: Pick<Services, "config" | "db" | "assignment" | "goals">, agent: string) {
    this.#services = services;
    this.#agent = agent;
  }

  /** Returns whether the spent budgets are others than before. */
  refresh(): boolean {
    const { config, db, assignment, goals } = this.#services;
    const own: Allowance[] = assignment?.budget
      ? [{ name: "budget", since: assignment.spawnedAt, dollars: assignment.budget, agents: [this.#agent] }]
      : [];
    const balances = [...own, ...goals.allowancesOf(this.#agent), ...allowances(config.budget, Date.now())].map(
      (allowance) => ({
        ...allowance,
        left: allowance.dollars - costOf(db, allowance),
      }),
    );
    const before = JSON.stringify(this.spent);
    this.spent = balances
      .filter(({ left }) => left <= 0)
      .map(({ name, since, until, dollars, reason }) => ({
        by: "guard",
        reason: reason ?? `the ${name} of ${formatDollars(dollars)} is spent`,
        until,
        budget: `${name} ${until ?? since} ${dollars}`,
      }));
    this.#leftDollars = Math.min(...balances.map(({ left }) => (left > 0 ? left : Infinity)));
    this.#dearestDollars = Math.max(this.#dearestDollars, dearestOfLatest(db, this.#agent));
    this.#stepsSince = 0;
    return JSON.stringify(this.spent) !== before;
  }

  /** Whether any budget is still to be spent. */
  isLimited(): boolean {
    return this.#leftDollars < Infinity;
  }

  /** Counts a reply, and says whether those that are not in the record yet may have spent a budget. */
  mayBeSpentAfterReply(): boolean {
    // The transcript was a few steps behind when it was last read.
    const unrecorded = ++this.#stepsSince + 4;
    return unrecorded * Math.max(LEAST_GUESS_DOLLARS, this.#dearestDollars) >= this.#leftDollars;
  }
}
