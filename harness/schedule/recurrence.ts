import { Cron } from "croner";
import { parseDuration } from "../lib/units.ts";
import type { Zone } from "./zone.ts";

/** Counting stops here, so that a long downtime costs no time. */
const MAX_COUNTED = 1000;

/** The first firing after `after`, or NaN if there is none. A rule is a cron pattern or a duration. */
export function nextFiring(rule: string, zone: Zone, after: number): number {
  const interval = parseDuration(rule);
  if (interval) return after + interval;
  // The pattern runs on wall times, so a reading that a clock change repeats or skips still fires exactly once.
  const cron = new Cron(rule, { utcOffset: 0 });
  const wallBeforeChange = after + zone.offsetAt(after - 3 * 3_600_000);
  for (
    let wall = cron.nextRun(new Date(Math.min(zone.wallOf(after), wallBeforeChange)));
    wall;
    wall = cron.nextRun(wall)
  ) {
    const instant = zone.instantOf(wall.getTime());
    if (instant > after) return instant;
  }
  return Number.NaN;
}

/** How many firings from `dueAt` on have come by `now`, and when the next one is. */
export function catchUp(rule: string, zone: Zone, dueAt: number, now: number): { count: number; next: number } {
  const interval = parseDuration(rule);
  if (interval) {
    const count = Math.floor((now - dueAt) / interval) + 1;
    return { count, next: dueAt + count * interval };
  }
  let count = 0;
  for (let at = dueAt; at <= now && count < MAX_COUNTED; at = nextFiring(rule, zone, at)) count++;
  return { count, next: nextFiring(rule, zone, now) };
}
