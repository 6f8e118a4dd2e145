import { causeOf } from "../inbox/alert-cause.ts";
import type { Alert } from "../inbox/alerts.ts";
import type { Question } from "../inbox/questions.ts";
import { messageOf } from "../lib/errors.ts";
import { gitEntries, gitLog } from "../lib/git.ts";
import { sectionsOf } from "../memory/letters.ts";
import { endedSince } from "../relay/record/generations.ts";
import { pointsIn } from "../relay/record/points.ts";
import { type Totals, totalsSince } from "../relay/record/spending.ts";
import { lastSignOfLife } from "../relay/record/uptime.ts";
import type { Services } from "../relay/services.ts";
import type { EventData } from "../store/events.ts";
import { readWorkspace } from "../work/workspace.ts";
import type { EarlierGoal, GoalDetail } from "./status.ts";

type Uses = Pick<Services, "db" | "events" | "cwd" | "alerts" | "questions" | "url" | "report">;

export const USES = ["working", "asleep", "limited", "blocked", "paused", "down"] as const;
export type Use = (typeof USES)[number];

export interface Report {
  goal: GoalDetail;
  /** Those that ended in the period, newest first. */
  earlierGoals: EarlierGoal[];
  agent: string;
  since: number;
  until: number;
  handoffs: number;
  /** Milliseconds, which add up to the period. */
  time: Record<Use, number>;
  finished: { at: number; summary: string }[];
  /** Every change of the intent, oldest first. */
  intentChanges: (EventData["intent"] & { at: number })[];
  /** From the newest letter. */
  standing: { generation: number; state: string; next: string } | null;
  commits: string[];
  changedFiles: string[];
  decisions: { generation: number; text: string }[];
  deadEnds: { generation: number; text: string }[];
  questions: Question[];
  alerts: Alert[];
  usage: Totals;
}

/** What happened since `from`, from the record alone. */
export async function buildReport(
  services: Uses,
  agent: string,
  from: number,
): Promise<Omit<Report, "goal" | "earlierGoals">> {
  const { db, events, cwd } = services;
  const until = Date.now();
  const first = events.firstStateAt(agent) ?? until;
  const since = Math.min(until, Math.max(from, first));
  const letters = endedSince(db, agent, since);
  const alerts = services.alerts
    .open()
    .filter(({ key }) => causeOf(key).kind !== "question" && causeOf(key).state !== "finished");
  const work = await workSince(cwd, since).catch((error: unknown) => {
    const text = `This report lacks the commits and changed files: ${messageOf(error)}`;
    alerts.push({ key: "report", text, raisedAt: until, clearedAt: null });
    return { commits: [], changedFiles: [] };
  });
  const written = letters
    .filter(({ author }) => author === "agent")
    .map(({ generation, letter }) => ({ generation, ...sectionsOf(letter ?? "") }));
  const last = written.at(-1);
  return {
    agent,
    since,
    until,
    handoffs: letters.length,
    time: timeSpent(services, agent, since, until),
    finished: events
      .latest(agent, "finished", 100, since)
      .reverse()
      .map(({ at, data }) => ({
        at,
        summary: data.text,
      })),
    intentChanges: events
      .latest("main", "intent", -1, agent === "main" ? from : since)
      .reverse()
      .map(({ at, data }) => ({ at, ...data })),
    standing: last
      ? {
          generation: last.generation,
          state: last.State ?? "",
          next: last["Next action"] ?? "",
        }
      : null,
    ...work,
    decisions: pointsOf(written.map(({ generation, Decisions }) => [generation, Decisions])),
    deadEnds: pointsOf(written.map((letter) => [letter.generation, letter["Dead ends"]])),
    questions: services.questions.open(agent),
    alerts,
    usage: totalsSince(db, since),
  };
}

async function workSince(cwd: string, since: number): Promise<Pick<Report, "commits" | "changedFiles">> {
  const { head, files } = await readWorkspace(cwd);
  const range = [`--since=${new Date(since).toISOString()}`, "--max-count=5000"];
  const names = ["log", ...range, "-z", "--format=", "--name-only", "--no-relative", "--no-renames", "--no-color"];
  const [log, committed] = head
    ? await Promise.all([gitLog(cwd, { short: "%h", subject: "%s" }, range), gitEntries(cwd, names)])
    : [[], []];
  const touched = files.filter(({ modifiedAt }) => !modifiedAt || modifiedAt >= since).map(({ path }) => path);
  return {
    commits: log.map(({ short, subject }) => `${short} ${subject}`),
    changedFiles: [...new Set([...committed, ...touched])].sort(),
  };
}

function timeSpent(services: Uses, agent: string, since: number, until: number): Record<Use, number> {
  const { events, url } = services;
  const changes = [...events.latest(agent, "state", -1, since), ...events.latest(agent, "state", 1, 0, since)]
    .reverse()
    .map(({ at, data }) => ({ at, use: useOf(data) }));
  if (!url) changes.push({ at: lastSignOfLife(services), use: "down" });
  const time = Object.fromEntries(USES.map((use) => [use, 0])) as Record<Use, number>;
  let last: { at: number; use: Use } = { at: since, use: "down" };
  for (const change of [...changes, { at: until, use: "down" as const }]) {
    const at = Math.min(until, Math.max(last.at, change.at));
    time[last.use] += at - last.at;
    last = { at, use: change.use };
  }
  return time;
}

function useOf({ state, cause }: EventData["state"]): Use {
  if (cause === "limit") return "limited";
  if (state === "asleep" || state === "finished") return "asleep";
  if (state === "stopped" || state === "down") return "down";
  return state === "blocked" || state === "paused" ? state : "working";
}

/** Each point once, under the generation that first made it: letters carry points forward. */
function pointsOf(sections: [generation: number, text: string | undefined][]): { generation: number; text: string }[] {
  const points = new Map<string, { generation: number; text: string }>();
  for (const [generation, section = ""] of sections) {
    for (const text of pointsIn(section)) {
      if (!points.has(text.toLowerCase())) points.set(text.toLowerCase(), { generation, text });
    }
  }
  return [...points.values()];
}
