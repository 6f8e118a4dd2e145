import type { ParsedComponents } from "chrono-node";
import { misuse, RelayError } from "../lib/errors.ts";
import { parseDuration } from "../lib/units.ts";
import { nextFiring } from "./recurrence.ts";
import type { Zone } from "./zone.ts";

const MAX_CHARS = 200;
const MIN_INTERVAL_MS = 60_000;
const MAX_AHEAD_MS = 100 * 365 * 86_400_000;
const EXAMPLES = 'Write it like "in 2h", "tomorrow 9:00", "2027-03-23 14:30", "every weekday 9:00" or "0 9 * * 1".';
const DAYS: Record<string, string> = { day: "*", weekday: "1-5", weekend: "0,6", week: "1" };
const WEEKDAY = /^(sun|mon|tue|wed|thu|fri|sat)(?:s|r|rs|(?:s|nes|rs|ur)?days?)?$/;

export interface When {
  dueAt: number;
  /** How it repeats. */
  rule: string | null;
}

/** Reads a time as people write it. All of the text must be understood, and in one way only. */
export async function parseWhen(written: string, zone: Zone, now: number): Promise<When> {
  const text = written.trim().replace(/\s+/g, " ");
  const rule = text.length > MAX_CHARS ? null : await ruleIn(text.toLowerCase(), zone, now);
  const dueAt =
    text.length > MAX_CHARS ? Number.NaN : rule ? firstFiring(rule, zone, now) : await instantIn(text, zone, now);
  if (Math.abs(dueAt - now) < MAX_AHEAD_MS) return { dueAt, rule };
  throw unreadable(text);
}

/** The same for a time in the past: `monday` is the last one. */
export async function parseSince(written: string, zone: Zone, now: number): Promise<number> {
  const text = written.trim().slice(0, MAX_CHARS);
  const instant = await instantIn(text, zone, now, false);
  return instant > now && WEEKDAY.test(text.toLowerCase())
    ? zone.instantOf(zone.wallOf(instant) - 7 * 86_400_000)
    : instant;
}

async function ruleIn(text: string, zone: Zone, now: number): Promise<string | null> {
  const cron = text.replace(/^(every|cron:?) /, "");
  if (/^(@\w+|[\d*][\d*,/-]* [\d*][\d*,/-]* [\d*l?][\w*,/-]*( [\w*,/#?-]+){2})$/.test(cron)) return cron;
  const spelled = text
    .replace(/^(every )?hourly/, "every hour")
    .replace(/^(every )?daily/, "every day")
    .replace(/^(every )?(week|month)ly/, "every $2");
  const [, period = "", time] =
    /^every (.+?)(?: (?:at )?(\d{1,2}(?::\d\d)? ?[ap]m|\d{1,2}:\d\d|noon|midnight))?$/.exec(spelled) ?? [];
  if (!period) return null;
  const intervalText = /^(hour|minute)$/.test(period) ? `1 ${period}` : period;
  const interval = parseDuration(intervalText);
  if (interval >= MIN_INTERVAL_MS && !time) return intervalText;
  if (interval < MIN_INTERVAL_MS) {
    throw misuse(`"${text}" is too often.`, "The shortest interval is one minute.");
  }
  const days = period
    .split(/, ?(?:and )?| and /)
    .map((day) => WEEKDAY.exec(day)?.[1] ?? new Map(Object.entries(DAYS)).get(day.replace(/s$/, "")));
  if (period !== "month" && days.includes(undefined)) throw unreadable(text);
  const clock = time ? await components(time, zone, now) : undefined;
  return `${clock?.get("minute") ?? 0} ${clock?.get("hour") ?? 0} ${period === "month" ? "1 * *" : `* * ${days.join()}`}`;
}

function firstFiring(rule: string, zone: Zone, now: number): number {
  try {
    return nextFiring(rule, zone, now);
  } catch {
    return Number.NaN;
  }
}

async function instantIn(text: string, zone: Zone, now: number, forwardDate = true): Promise<number> {
  const delay = parseDuration(text.replace(/^(in |\+)/i, ""));
  if (!Number.isNaN(delay)) return now + delay;
  const [, first, second] =
    /(?<![\d./-])(\d{1,2})[./-](\d{1,2})(?:[./-]\d{2,4})?(?![\d:])/.exec(text.replace(/:\d\d\.\d+/, "")) ?? [];
  if (Number(first) <= 12 && Number(second) <= 12 && Number(first) !== Number(second)) {
    throw misuse(
      `"${text}" is ambiguous: ${first} could be the day or the month.`,
      "Write the date as YYYY-MM-DD, and a time as 9:30.",
    );
  }
  const hour = /(?:^|[a-z,] |^at )(\d{1,2})(?: o'clock)?$/i.exec(text)?.[1];
  const parts = await components(text, zone, now, forwardDate);
  if (
    hour &&
    Number(hour) <= 12 &&
    parts.isCertain("hour") &&
    parts.get("hour") === Number(hour) &&
    !parts.isCertain("meridiem")
  ) {
    throw misuse(
      `"${text}" is ambiguous: ${hour} could be morning or evening.`,
      `Write ${hour}am, ${hour}pm or ${hour}:00.`,
    );
  }
  if (parts.isCertain("timezoneOffset")) return parts.date().getTime();
  const hasTime = parts.isCertain("hour") || /morning|noon|evening|night/i.test(text);
  const field = (name: "year" | "month" | "day" | "hour" | "minute" | "second"): number => parts.get(name) ?? 0;
  const clock = hasTime ? ((field("hour") * 60 + field("minute")) * 60 + field("second")) * 1000 : 0;
  return zone.instantOf(Date.UTC(field("year"), field("month") - 1, field("day")) + clock);
}

async function components(text: string, zone: Zone, now: number, forwardDate = true): Promise<ParsedComponents> {
  const { parse } = await import("chrono-node/en");
  const [found] = parse(text, { instant: new Date(now), timezone: zone.offsetAt(now) / 60_000 }, { forwardDate });
  // The library is content with a part of the text.
  if (!found || found.end || !/^\s*(on|at|by)?[\s.,]*$/i.test(text.replace(found.text, ""))) throw unreadable(text);
  return found.start;
}

function unreadable(text: string): RelayError {
  return misuse(`Cannot read "${text.slice(0, MAX_CHARS)}" as a time.`, EXAMPLES);
}
