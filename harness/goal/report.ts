import { existsSync } from "node:fs";
import type { Fleet } from "../fleet/fleet.ts";
import { memberNamed, memberOf, membersLivingSince } from "../fleet/members.ts";
import type { HomeServices } from "../fleet/services.ts";
import { causeOf } from "../inbox/alert-cause.ts";
import type { Alert } from "../inbox/alerts.ts";
import type { Question } from "../inbox/questions.ts";
import { messageOf } from "../lib/errors.ts";
import { sectionsOf } from "../memory/letters.ts";
import { type Refused, refusalsOf } from "../relay/confinement/refusals.ts";
import type { State } from "../relay/lifecycle/agent.ts";
import { endedSince } from "../relay/record/generations.ts";
import { pointsIn } from "../relay/record/points.ts";
import { sumOf, type Totals, totalsByAgent } from "../relay/record/spending.ts";
import type { Runner } from "../relay/runner.ts";
import { shownStateOf } from "../relay/state.ts";
import type { EventData } from "../store/events.ts";
import { worktreeOf } from "../work/worktrees.ts";
import type { Goals } from "./goals.ts";
import { titleOf } from "./intent-text.ts";
import { type Loss, spansOf, timeOf, type Use } from "./report-time.ts";
import { uncommittedWorkOf, type Work, type Worker, workOf } from "./report-work.ts";
import { type EarlierGoal, earlierGoalsOf, type GoalDetail, type GoalStatus, goalStatusOf } from "./status.ts";
import { type Unlanded, unlandedWork } from "./unlanded.ts";

export type ReportServices = Pick<
  HomeServices,
  | "db"
  | "cwd"
  | "events"
  | "alerts"
  | "questions"
  | "intent"
  | "url"
  | "report"
  | "runners"
  | "home"
  | "config"
  | "secrets"
> & { fleet: Fleet; goals: Goals };

/** What belongs to exactly one agent, or to none. A file that several changed is in the share of each. */
interface Share {
  commits: string[];
  changedFiles: string[];
  alerts: Alert[];
}

interface Figures extends Share {
  agent: string;
  since: number;
  until: number;
  handoffs: number;
  /** Milliseconds, which add up to the period. */
  time: Record<Use, number>;
  questions: Question[];
  usage: Totals;
}

/** One agent in its own part of the period. */
export interface AgentReport extends Figures {
  state: State | "ended";
  /** For a reviewer, the agent whose work it judged. It has no goal of its own. */
  reviews: string | null;
  goal: (GoalStatus & { text: string; withdrawn: { command: string; reason: string }[] }) | null;
  /** Of its time, what it could not work in though it had not finished. */
  lost: Record<Loss, number>;
}

type Point = { agent: string; generation: number; text: string };

/** `goal`, `earlierGoals`, `standing` and `time` are those of `agent`. All else is that of `agents` and `others` together. */
export interface Report extends Figures {
  agents: AgentReport[];
  /** What no agent did, or is about the whole home. */
  others: Share;
  goal: GoalDetail;
  /** Those that ended in the period, newest first. */
  earlierGoals: EarlierGoal[];
  unlanded: Unlanded[];
  /** What the sandbox has refused, and the owner has not allowed since. */
  refusals: Refused[];
  finished: { agent: string; at: number; summary: string }[];
  /** Every change of the intent, oldest first. */
  intentChanges: (EventData["intent"] & { at: number })[];
  /** From the newest letter. */
  standing: { generation: number; state: string; next: string } | null;
  decisions: Point[];
  deadEnds: Point[];
}

/** What happened since `from`, with no model call: to every agent of the period, or to `only` one. */
export async function buildReport(
  services: ReportServices,
  from: number,
  reader: "owner" | "agent",
  only?: Runner,
): Promise<Report> {
  const { db, events, goals, runners } = services;
  const lead = only ?? (runners.get("main") as Runner);
  const { name } = lead.agent;
  const now = Date.now();
  const start = Math.min(now, Math.max(from, events.firstStateAt("main") ?? now));
  const spending = totalsByAgent(db, start);
  const questions = services.questions.open();
  const alerts = services.alerts
    .open()
    .filter(({ key }) => causeOf(key).kind !== "question" && causeOf(key).state !== "finished");
  const isNews = ({ agent: { name: each, rest } }: Runner): boolean =>
    each === "main" ||
    rest?.kind !== "finished" ||
    rest.since >= start ||
    spending.has(each) ||
    questions.some(({ agent }) => agent === each) ||
    alerts.some(({ key }) => causeOf(key).agents[0] === each);
  const mainsOwn = worktreeOf(db, 0);
  const everyone = runnersOf(services, start, [name, ...spending.keys()]).map((runner) => {
    const { spawnedAt = 0, endedAt, branch = mainsOwn?.branch ?? null } = memberOf(runner) ?? {};
    const since = Math.max(start, spawnedAt);
    const until = Math.max(since, endedAt ?? now);
    const spans = spansOf(services, runner.agent.name, since, until);
    return { runner, name: runner.agent.name, cwd: runner.services.cwd, branch, spawnedAt, since, until, spans };
  });
  const shown = everyone.filter(({ runner, name: each }) => (only ? each === name : isNews(runner)));
  const { since, until } = shown[0] as (typeof shown)[number];

  const gaps: Alert[] = [];
  const workers = everyone.filter(({ runner }) => !runner.services.assignment?.reviews);
  const [unlanded, goal, allWork] = await Promise.all([
    unlandedWork(services),
    goals.of(lead).detail(reader),
    readWork(services, workers, shown[0], mainsOwn?.source ?? services.cwd, start).catch((error: unknown): Work[] => {
      const text = `This report lacks the commits and changed files: ${messageOf(error)}`;
      gaps.push({ key: "report", text, raisedAt: now, clearedAt: null });
      return [];
    }),
  ]);
  const partOf = (agent: string | undefined): string | undefined => shown.find((each) => each.name === agent)?.name;
  const work = allWork.filter(({ agent }) => !only || agent === name);
  // The alerts of the whole home hold up `main` too, and there is no other report that a node gives of them.
  const open = [...alerts, ...gaps].filter(({ key }) => {
    const [about = "main"] = causeOf(key).agents;
    return !only || about === name || key === "report";
  });
  const shareOf = (agent: string | undefined): Share => ({
    ...listed(work.filter((each) => partOf(each.agent) === agent)),
    alerts: open.filter(({ key }) => partOf(causeOf(key).agents[0]) === agent),
  });
  const generations = shown.flatMap((each) => endedSince(db, each.name, start));
  const agents = shown.map(
    (each): AgentReport => ({
      agent: each.name,
      ...standingOf(services, each.runner, start),
      since: each.since,
      until: each.until,
      handoffs: generations.filter(({ agent }) => agent === each.name).length,
      ...timeOf(each.spans),
      ...shareOf(each.name),
      questions: questions.filter(({ agent }) => agent === each.name),
      usage: spending.get(each.name) ?? sumOf([]),
    }),
  );
  const letters = generations
    .filter(({ author }) => author === "agent")
    .sort((a, b) => (a.endedAt ?? 0) - (b.endedAt ?? 0))
    .map(({ agent, generation, letter }) => ({ agent, generation, ...sectionsOf(letter ?? "") }));
  const last = letters.findLast(({ agent }) => agent === name);
  return {
    agent: name,
    since,
    until,
    goal,
    earlierGoals: earlierGoalsOf(goals.of(lead).current, 100).filter(({ endedAt }) => endedAt >= from),
    agents,
    others: shareOf(undefined),
    unlanded: unlanded.filter(({ agent }) => !only || agent === name),
    refusals: shown.flatMap((each) => refusalsOf(services, each.name, start)),
    handoffs: generations.length,
    time: (agents[0] as AgentReport).time,
    finished: shown
      .flatMap((each) => events.latest(each.name, "finished", 100, start))
      .map(({ agent, at, data }) => ({ agent, at, summary: data.text }))
      .sort((a, b) => a.at - b.at),
    intentChanges: events
      .latest("main", "intent", -1, name === "main" ? from : since, name === "main" ? undefined : until)
      .reverse()
      .map(({ at, data }) => ({ at, ...data })),
    standing: last ? { generation: last.generation, state: last.State ?? "", next: last["Next action"] ?? "" } : null,
    ...listed(work),
    decisions: pointsOf(letters.map((letter) => ({ ...letter, text: letter.Decisions ?? "" }))),
    deadEnds: pointsOf(letters.map((letter) => ({ ...letter, text: letter["Dead ends"] ?? "" }))),
    questions: agents.flatMap((each) => each.questions).sort((a, b) => a.id - b.id),
    alerts: open,
    usage: sumOf(agents.map(({ usage }) => usage)),
  };
}

/** `main`, then those that lived in the period or are `named`, in the order of their spawns. */
function runnersOf({ db, runners, fleet }: ReportServices, since: number, named: string[]): Runner[] {
  const members = membersLivingSince(db, since).filter(({ ready }) => ready);
  const more = [...new Set(named)].filter((name) => !members.some((each) => each.name === name));
  const all = [...more.flatMap((name) => memberNamed(db, name) ?? []), ...members];
  return [runners.get("main") as Runner, ...all.map((member) => runners.get(member.name) ?? fleet.former(member))];
}

async function readWork(
  { events }: ReportServices,
  workers: Worker[],
  own: Worker | undefined,
  project: string,
  since: number,
): Promise<Work[]> {
  const inWorktree = own?.branch && existsSync(own.cwd) ? [uncommittedWorkOf(own, since)] : [];
  return (await Promise.all([workOf(events, workers, project, since), ...inWorktree])).flat();
}

function standingOf(
  { goals, intent, url }: ReportServices,
  runner: Runner,
  since: number,
): Pick<AgentReport, "state" | "reviews" | "goal"> {
  const member = memberOf(runner);
  const state = member?.endedAt ? "ended" : url ? shownStateOf(runner.agent).state : "stopped";
  if (member?.reviews) return { state, reviews: member.reviews, goal: null };
  const { current } = goals.of(runner);
  const withdrawn = current.goal.ownChecks.flatMap(({ command, withdrawn: why }) =>
    why && why.at >= since ? { command, reason: why.reason } : [],
  );
  const text = titleOf(member?.task ?? intent.text());
  return { state, reviews: null, goal: { ...goalStatusOf(current), text, withdrawn } };
}

function listed(work: Work[]): Omit<Share, "alerts"> {
  return {
    commits: work.flatMap(({ commit }) => commit ?? []),
    changedFiles: [...new Set(work.flatMap(({ files }) => files))].sort(),
  };
}

/** Each point once, under the generation that first made it: letters carry points forward. */
function pointsOf(sections: Point[]): Point[] {
  const points = new Map<string, Point>();
  for (const { agent, generation, text: section } of sections) {
    for (const text of pointsIn(section)) {
      const key = `${agent} ${text.toLowerCase()}`;
      if (!points.has(key)) points.set(key, { agent, generation, text });
    }
  }
  return [...points.values()];
}
