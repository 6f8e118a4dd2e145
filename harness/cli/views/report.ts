import type { Report } from "../../goal/report.ts";
import { bullets, clip, firstLines, oneLine, paragraphs, plural } from "../../lib/text.ts";
import { formatDollars, formatDuration, formatTime, formatTokens } from "../../lib/units.ts";
import type { Totals } from "../../relay/record/spending.ts";
import {
  byUrgency,
  earlierLine,
  firstOf,
  goalFacts,
  headlineOf,
  movementOf,
  shortText,
  suspectCount,
  suspectLines,
} from "../../verbs/goal-words.ts";
import type { ResultOf } from "../../verbs/index.ts";
import { paint, table } from "../output.ts";

const LISTED = 30;
/** So many criteria and so many suspect changes fit on the first screen together. */
const LEADING = 5;

export function reportView(report: Report, markdown: boolean): string {
  const { agent, since, until, handoffs, time, usage, standing } = report;
  // A node with an older release reports no goal.
  const { goal, earlierGoals = [] } = report as Partial<Report>;
  const heading = (text: string, level = "##"): string => (markdown ? `${level} ${text}\n` : paint("bold", text));
  // Text from an agent must not become a tag or a remote image in whatever shows the Markdown.
  const plain = (text: string): string => (markdown ? text.replace(/<|!(?=\[)/g, "\\$&") : text);
  const section = (title: string, lines: string[]): string | false =>
    lines.length > 0 && `${heading(title)}\n${bullets(firstLines(lines, LISTED, "; --json has them all").map(plain))}`;
  const points = (list: Report["decisions"]): string[] =>
    list.toReversed().map(({ generation, text }) => `${text} (generation ${generation})`);
  const spent = Object.entries(time).filter(([, ms]) => ms > 0);
  const criteria = byUrgency(goal?.criteria ?? []).map(
    (each) => `${each.state}: ${[shortText(each), movementOf(each)].filter(Boolean).join(". ")}`,
  );
  const title = `Report on ${agent}${goal ? `: ${headlineOf(goal)}` : ""}`;
  return paragraphs(
    `${heading(title, "#")}\n${goal?.text ? `${plain(goal.text)}\n${markdown ? "\n" : ""}` : ""}${formatTime(since)} to ${formatTime(until)}: ${formatDuration(until - since)}, ${plural(handoffs, "handoff")}, about ${formatDollars(usage.cost)}.`,
    goal && section(`Suspect changes: ${suspectCount(goal)}`, firstOf(suspectLines(goal, 100), LEADING)),
    section("What the harness saw", firstOf(criteria, LEADING)),
    section("The harness notes", firstOf(goal?.notes.map((note) => oneLine(note, 300)) ?? [], LEADING)),
    section("Waiting for you", [
      ...report.questions.map(({ id, kind, text }) => `${kind} ${id}: ${oneLine(text, 300)}`),
      ...report.alerts.map(({ text }) => oneLine(text, 300)),
    ]),
    section(
      "What the agent said when it finished",
      report.finished.map(({ at, summary }) => `${formatTime(at)}: ${oneLine(summary, 1000)}`),
    ),
    section(
      "Changes of the intent",
      report.intentChanges
        .toReversed()
        .map(({ at, outcome, text }) => `${formatTime(at)}, ${outcome}: ${oneLine(text, 500)}`),
    ),
    standing &&
      `${heading(`Where generation ${standing.generation} left it`)}\n${plain(`${clip(standing.state, 1500)}\nNext: ${clip(standing.next, 500)}`)}`,
    section("Commits", report.commits),
    section("Changed files", report.changedFiles),
    section("Decisions", points(report.decisions)),
    section("Dead ends", points(report.deadEnds)),
    section(
      "Time",
      spent.map(([use, ms]) => `${use}: ${formatDuration(ms)} (${Math.round((100 * ms) / (until - since))}%)`),
    ),
    goal &&
      section(
        "This goal",
        goalFacts(goal).map(([name, value]) => `${name}: ${value}`),
      ),
    section("Earlier goals", earlierGoals.map(earlierLine)),
    section("Cost", [
      `about ${formatDollars(usage.cost)} at API prices, for ${plural(usage.messages, "model request")}`,
    ]),
  );
}

export function usageView({ since, total, agents, sessions, days, models, budgets, quota }: ResultOf<"usage">): string {
  const row = (name: string, { messages, input, output, cacheRead, cacheWrite, cost }: Totals): string[] => [
    name,
    String(messages),
    ...[input, output, cacheRead, cacheWrite].map(formatTokens),
    formatDollars(cost),
  ];
  const group = (title: string, list: typeof agents): string[][] => [
    [paint("bold", title), ""],
    ...list.slice(-LISTED).map((each) => row(`  ${each.name}`, each)),
  ];
  const rows = [
    ...group("By agent", agents),
    ...group("By day", days),
    ...group("By model", models),
    ...group(sessions.length > LISTED ? `Last ${LISTED} sessions` : "By session", sessions),
    row("Total", total),
  ];
  return paragraphs(
    table(rows, ["", "REQUESTS", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "COST"]),
    [
      ...budgets.map(
        ({ name, spent, dollars: allowed }) =>
          `${formatDollars(spent)} of the ${name} of ${formatDollars(allowed)} is spent.`,
      ),
      ...quota.map(
        ({ name, percent, resetsAt }) =>
          `${Math.round(percent)}% of the ${name} quota is used, until ${formatTime(resetsAt)}.`,
      ),
      paint(
        "dim",
        `${since ? `Since ${formatTime(since)}. ` : ""}Costs are estimates at API prices; a subscription is not billed by the token.`,
      ),
    ].join("\n"),
  );
}
