import type { AgentReport, Report } from "../goal/report.ts";
import { roundTogether } from "../lib/shares.ts";
import { oneLine, plural } from "../lib/text.ts";
import { formatDollars, formatTime } from "../lib/units.ts";
import { describeRefusal } from "../sandbox/wording.ts";
import { byUrgency, earlierLine, goalFacts, headlineOf, movementOf, shortText, suspectLines } from "./goal-words.ts";

// The words in which every surface shows the report. Figures are rounded here, together, so that they still add up.

/** What fits on a row of a terminal, after a bullet. */
export const ROW_CHARS = 78;
const LISTED_AGENTS = 30;
const VERDICTS = ["given-up", "unverified", "open", "verified"] as const;

export interface Section {
  title: string;
  lines: string[];
  /** The same in fewer lines, for when there is little room. */
  brief?: string[];
}

type Part = [name: string, amount: number];

/** One line of the accounts: an agent, or all the reviewers. */
interface Account {
  name: string;
  agents: AgentReport[];
  cents: number;
  lost: number;
}

/** A node with an older release sends only the figures of one agent. */
export function completed(report: Report): Report {
  const lacking = { agents: [], earlierGoals: [], unlanded: [], intentChanges: [], refusals: [] };
  return Object.assign(lacking, { others: { commits: [], changedFiles: [], alerts: [] } }, report);
}

export function titleOf({ agent, agents }: Report): string {
  const count = agents.filter(({ goal }) => goal).length;
  return `Report on ${count > 1 ? `${count} agents` : agent}`;
}

export function periodOf({ since, until }: Report): string {
  return `${formatTime(since)} to ${formatTime(until)}`;
}

/** What the owner must see first, in order. Each is there even when it has only to say that there is nothing. */
export function leadingSections(report: Report): [Section, Section, Section, Section, Section, Section] {
  const { questions, alerts, unlanded, usage } = report;
  const counted = (title: string, none: string, lines: string[]): Section => ({
    title: lines.length ? `${title}: ${lines.length}` : none,
    lines,
  });
  const asked = report.refusals.filter(({ remedy }) => remedy).length;
  const { accounts, clock } = accountsOf(report);
  const split = (amountOf: (account: Account) => number, format: (amount: number) => string): string[] =>
    accounts.length > 1
      ? partsLine(
          accounts.map((each) => [each.name, amountOf(each)]),
          format,
        )
      : [];
  const cents = accounts.length ? sum(accounts.map((each) => each.cents)) : usage.cost * 100;
  const losses = (["limited", "blocked", "paused", "down"] as const).map(
    (loss): Part => [loss, sum(report.agents.map(({ lost }) => lost[loss])) / clock.unit],
  );
  const lost = sum(accounts.map((each) => each.lost));
  const kinds = rounded(losses).map(([loss, amount]) => `${loss} ${clock.format(amount)}`);
  return [
    counted("Needs you", "Nothing needs you", [
      ...questions.map(({ id, kind, agent, text }) => `${kind} ${id} of ${agent}: ${oneLine(text, 300)}`),
      ...alerts.map(({ text }) => oneLine(text, 300)),
      ...(asked ? [`The sandbox refused ${plural(asked, "thing")} that you can allow; see below`] : []),
    ]),
    goalsOf(report),
    counted("Suspect", "Nothing is suspect", suspicionsOf(report)),
    counted(
      "Waits to land",
      "Nothing waits to land",
      unlanded.map(({ agent, branch, note }) => `${agent}, on ${branch}: ${note}`),
    ),
    {
      title: `Cost: about ${dollars(cents)} at API prices, for ${plural(usage.messages, "model request")}`,
      lines: split((each) => each.cents, dollars),
    },
    {
      title: lost ? `Lost time: ${clock.format(lost)} (${kinds.join(", ")})` : "No time was lost",
      lines: split((each) => each.lost, clock.format),
    },
  ];
}

/** A line for each agent, whose figures add up to those of the title. `agent` is set where it is about one. */
export function agentsOf(report: Report): { title: string; rows: { agent?: string; name: string; text: string }[] } {
  const { accounts, clock } = accountsOf(report);
  const row = (name: string, some: Account[]): { name: string; text: string } => {
    const agents = some.flatMap((each) => each.agents);
    const lost = sum(some.map((each) => each.lost));
    const figures = [
      dollars(sum(some.map((each) => each.cents))),
      plural(sum(agents.map(({ handoffs }) => handoffs)), "handoff"),
      plural(sum(agents.map(({ commits }) => commits.length)), "commit"),
      lost && `${clock.format(lost)} lost`,
    ];
    return { name, text: figures.filter(Boolean).join(", ") };
  };
  const rest = accounts.slice(LISTED_AGENTS);
  const rows = accounts.slice(0, LISTED_AGENTS).map((each) => ({
    agent: each.agents[0]?.goal ? each.name : undefined,
    ...row(each.name, [each]),
  }));
  return {
    title: `In all: ${row("", accounts).text}`,
    rows: rows.length > 1 ? [...rows, ...(rest.length ? [row(`${rest.length} more`, rest)] : [])] : [],
  };
}

/** Where the time of the report's own agent went. */
export function timeOf({ agent, time, since, until }: Report): { title: string; uses: [use: string, text: string][] } {
  const { unit, format } = clockFor(until - since);
  const spent = Object.entries(time).filter(([, ms]) => ms > 0);
  const amounts = roundTogether(spent.map(([, ms]) => ms / unit));
  const percents = roundTogether(spent.map(([, ms]) => (100 * ms) / (until - since)));
  return {
    title: `Time of ${agent}: ${format(sum(amounts))}`,
    uses: spent.map(([use], index) => [use, `${format(amounts[index] ?? 0)} (${percents[index]}%)`]),
  };
}

/** The rest of the report. Those without lines are left out. */
export function laterSections(report: Report): Section[] {
  const { agents, others, goal, finished } = report;
  const isShared = agents.length > 1 || others.commits.length + others.changedFiles.length > 0;
  const withMakers = (list: "commits" | "changedFiles"): string[] => {
    const makers = new Map<string, string[]>();
    for (const share of isShared ? [...agents, { ...others, agent: "no agent" }] : []) {
      for (const line of share[list]) makers.set(line, [...(makers.get(line) ?? []), share.agent]);
    }
    return report[list].map((line) => (isShared ? `${line} (${makers.get(line)?.join(", ")})` : line));
  };
  const whose = (agent: string): string => (agents.length > 1 ? `${agent}, ` : "");
  const points = (list: Report["decisions"]): string[] =>
    list.toReversed().map(({ agent, generation, text }) => `${text} (${whose(agent)}generation ${generation})`);
  const sections = [
    {
      title: "Refused by the sandbox",
      lines: report.refusals.map(
        (each) => `${whose(each.agent)}${plural(each.times, "time")}: ${describeRefusal(each)}`,
      ),
    },
    {
      title: `What ${agents.length > 1 ? "each" : "the"} agent said when it finished`,
      lines: finished
        .toReversed()
        .map(({ agent, at, summary }) => `${whose(agent)}${formatTime(at)}: ${oneLine(summary, 1000)}`),
    },
    {
      title: "Changes of the intent",
      lines: report.intentChanges
        .toReversed()
        .map(({ at, outcome, text }) => `${formatTime(at)}, ${outcome}: ${oneLine(text, 500)}`),
    },
    { title: "Commits", lines: withMakers("commits") },
    { title: "Changed files", lines: withMakers("changedFiles") },
    { title: "Decisions", lines: points(report.decisions) },
    { title: "Dead ends", lines: points(report.deadEnds) },
    {
      title: `The whole goal of ${report.agent}, with all that it spawned${goal?.startedAt ? `, since ${formatTime(goal.startedAt)}` : ""}`,
      lines: goal ? goalFacts(goal).map(([name, value]) => `${name}: ${value}`) : [],
    },
    { title: "Earlier goals, each from its start", lines: report.earlierGoals.map(earlierLine) },
  ];
  return sections.filter(({ lines }) => lines.length);
}

/** The parts as whole numbers with the same sum, without those of 0. */
export function rounded(parts: Part[]): Part[] {
  const amounts = roundTogether(parts.map(([, amount]) => amount));
  return parts.map(([name], index): Part => [name, amounts[index] ?? 0]).filter(([, amount]) => amount);
}

function goalsOf({ agent: lead, agents, goal: detail, earlierGoals }: Report): Section {
  const goals = agents.flatMap(({ agent, state, goal }) => (goal ? { agent, state, ...goal } : []));
  const [first, ...others] = goals;
  const line = ({ agent, state, text, ...goal }: (typeof goals)[number]): string =>
    `${agent}: ${headlineOf(goal)}${state === "finished" ? "" : `, ${state}`}. ${oneLine(text, 100)}`;
  const spawned = VERDICTS.flatMap((verdict) => others.filter((each) => each.verdict === verdict));
  const earlier = earlierGoals.map(({ verdict, text }) => {
    return `${lead}, earlier: ${verdict === "open" ? "left open" : verdict}. ${oneLine(text, 100)}`;
  });
  const seen = [
    ...byUrgency(detail?.criteria ?? []).map(
      (each) => `${lead}, ${each.state}: ${[shortText(each), movementOf(each)].filter(Boolean).join(". ")}`,
    ),
    ...(detail?.notes ?? []).map((note) => `${lead}, note: ${oneLine(note, 300)}`),
  ];
  const grouped = VERDICTS.flatMap((verdict) => {
    const names = others.filter((each) => each.verdict === verdict).map(({ agent }) => agent);
    return rowsOf(`${verdict}: `, names);
  });
  const all = [...goals, ...earlierGoals];
  const counts = VERDICTS.map((verdict): Part => [verdict, all.filter((each) => each.verdict === verdict).length]);
  const tally = counts.flatMap(([verdict, count]) => (count ? `${count} ${verdict}` : [])).join(", ");
  const own = first ? [line(first)] : [];
  return {
    title: all.length > 1 ? `Goals: ${tally}` : `Goal: ${first?.verdict ?? "not known"}`,
    lines: [...own, ...spawned.map(line), ...earlier, ...seen],
    brief: [...own, ...grouped, ...earlier, ...seen],
  };
}

/** What nobody has accepted comes first. */
function suspicionsOf({ agents, intentChanges }: Report): string[] {
  const ofEach = (lines: (goal: NonNullable<AgentReport["goal"]>) => string[]): string[] =>
    agents.flatMap(({ agent, goal }) => (goal ? lines(goal).map((line) => `${agent}: ${line}`) : []));
  const changes = (accepted: boolean): string[] =>
    ofEach((goal) =>
      suspectLines({ ...goal, suspects: goal.suspects.filter(({ acceptedBy }) => !!acceptedBy === accepted) }, 100),
    );
  return [
    ...changes(false),
    ...intentChanges.flatMap(({ at, outcome }) =>
      outcome === "rejected" ? `A change of the intent was rejected, ${formatTime(at)}` : [],
    ),
    ...ofEach(({ withdrawn }) =>
      withdrawn.map(({ command, reason }) => `withdrew ${oneLine(command, 100)}. It says: ${oneLine(reason, 200)}`),
    ),
    ...ofEach(({ criteria }) => criteria.filter(({ flaky }) => flaky).map(shortText)),
    ...changes(true),
  ];
}

/** The dearest first. */
function accountsOf({ agents }: Report): { accounts: Account[]; clock: ReturnType<typeof clockFor> } {
  const reviewers = agents.filter(({ reviews }) => reviews);
  const groups = [
    ...agents.filter(({ reviews }) => !reviews).map((each) => ({ name: each.agent, agents: [each] })),
    ...(reviewers.length ? [{ name: plural(reviewers.length, "review"), agents: reviewers }] : []),
  ];
  const lostMs = groups.map((group) => sum(group.agents.flatMap(({ lost }) => Object.values(lost))));
  const clock = clockFor(sum(lostMs));
  const lost = roundTogether(lostMs.map((ms) => ms / clock.unit));
  const cents = roundTogether(groups.map((group) => 100 * sum(group.agents.map(({ usage }) => usage.cost))));
  const accounts = groups.map((group, index) => ({ ...group, cents: cents[index] ?? 0, lost: lost[index] ?? 0 }));
  return { accounts: accounts.sort((a, b) => b.cents - a.cents), clock };
}

/** The largest parts that fit on a row, and the others as one. */
function partsLine(given: Part[], format: (amount: number) => string): string[] {
  const parts = given.filter(([, amount]) => amount).sort(([, a], [, b]) => b - a);
  for (let count = Math.min(parts.length, 10); count > 0; count--) {
    const rest = parts.slice(count);
    const others: Part[] = rest.length ? [[`${rest.length} more`, sum(rest.map(([, amount]) => amount))]] : [];
    const line = [...parts.slice(0, count), ...others].map(([name, amount]) => `${name} ${format(amount)}`).join(", ");
    if (line.length <= ROW_CHARS || count === 1) return [line];
  }
  return [];
}

function rowsOf(label: string, names: string[]): string[] {
  const rows: string[] = [];
  for (const name of names) {
    const longer = `${rows.at(-1)}, ${name}`;
    if (rows.length && longer.length <= ROW_CHARS) rows.splice(-1, 1, longer);
    else rows.push(label + name);
  }
  return rows;
}

/** Parts of `totalMs` are counted in one unit, and written with nothing left out. */
function clockFor(totalMs: number): { unit: number; format: (amount: number) => string } {
  const unit = totalMs < 3_600_000 ? 1000 : 60_000;
  const format = (amount: number): string => {
    const seconds = (amount * unit) / 1000;
    const places = { d: seconds / 86_400, h: (seconds / 3600) % 24, m: (seconds / 60) % 60, s: seconds % 60 };
    const shown = Object.entries(places).flatMap(([name, count]) => (count >= 1 ? Math.floor(count) + name : []));
    return shown.join(" ") || (unit > 1000 ? "0m" : "0s");
  };
  return { unit, format };
}

function dollars(cents: number): string {
  return formatDollars(cents / 100);
}

function sum(amounts: number[]): number {
  return amounts.reduce((total, amount) => total + amount, 0);
}
