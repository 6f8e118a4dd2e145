import type { Config } from "../../config/schema.ts";
import { costSince } from "../record/spending.ts";
import type { Host } from "../session/live.ts";

export interface Allowance {
  name: string;
  since: number;
  until: number;
  dollars: number;
}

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
  if (daily) granted.push({ name: "daily budget", since: midnight(0), until: midnight(1), dollars: daily });
  return granted;
}

/** Has the agent write its letter and pause when a budget is spent. */
export function checkBudget(host: Host): void {
  const { config, db, assignment } = host.services;
  if (host.agent.pause || host.agent.rest?.kind === "finished") return;
  const own = assignment?.budget
    ? [{ name: "budget", since: assignment.spawnedAt, until: undefined, dollars: assignment.budget }]
    : [];
  for (const { name, since, until, dollars } of [...own, ...allowances(config.budget, Date.now())]) {
    const spent = costSince(db, since, until ? undefined : host.agent.name);
    if (spent < dollars || !isFirstTime(host, name, `${until ?? since} ${dollars}`)) continue;
    host.dispatch({
      type: "pause",
      pause: { by: "guard", reason: `the ${name} of $${dollars.toFixed(2)} is spent`, until },
    });
    // A sleeper is not woken to spend more.
    if (!host.agent.rest) host.dispatch({ type: "handoff", reason: "budget" });
    return;
  }
}

/** A limit pauses the agent once in each period, so that the owner's `resume` overrides it for the rest. */
export function isFirstTime({ services, agent }: Host, limit: string, period: string): boolean {
  const key = `paused-by:${agent.name}:${limit}`;
  if (services.db.recall(key) === period) return false;
  services.db.remember(key, period);
  return true;
}
