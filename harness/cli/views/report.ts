import type { Report } from "../../goal/report.ts";
import { bullets, clip, firstLines, paragraphs } from "../../lib/text.ts";
import { formatDollars, formatTime, formatTokens } from "../../lib/units.ts";
import type { Totals } from "../../relay/record/spending.ts";
import type { ResultOf } from "../../verbs/index.ts";
import {
  agentsOf,
  completed,
  laterSections,
  leadingSections,
  periodOf,
  ROW_CHARS,
  type Section,
  timeOf,
  titleOf,
} from "../../verbs/report-words.ts";
import { paint, table } from "../output.ts";

const LISTED = 30;
/** The rows that each leading section is sure of. With their titles and the report's they fill 23 rows of 80 columns. */
const ROWS = [4, 6, 2, 2, 1, 1];

export function reportView(given: Report, markdown: boolean): string {
  const report = completed(given);
  const { agent, standing } = report;
  const heading = (text: string, level = "##"): string => (markdown ? `${level} ${text}` : paint("bold", text));
  // Text from an agent must not become a tag or a remote image in whatever shows the Markdown.
  const plain = (text: string): string => (markdown ? text.replace(/<|!(?=\[)/g, "\\$&") : text);
  const gap = markdown ? "\n\n" : "\n";
  const section = ({ title, lines }: Section): string =>
    [heading(title), bullets(lines.map(plain))].filter(Boolean).join(gap);
  const listed = ({ title, lines }: Section): string =>
    section({ title, lines: firstLines(lines, LISTED, "; --json has them all") });
  const { screen, cut } = firstScreen(leadingSections(report));
  const [byAgent, time] = [agentsOf(report), timeOf(report)];
  return paragraphs(
    [heading(`${titleOf(report)}, ${periodOf(report)}`, "#"), ...screen.map(section)].join(gap),
    ...cut.map(listed),
    report.agents.length > 0 &&
      section({ title: byAgent.title, lines: byAgent.rows.map(({ name, text }) => `${name}: ${text}`) }),
    standing &&
      `${heading(`Where generation ${standing.generation} of ${agent} left it`)}${gap}${plain(`${clip(standing.state, 1500)}\nNext: ${clip(standing.next, 500)}`)}`,
    ...laterSections(report).map(listed),
    time.uses.length > 0 && section({ title: time.title, lines: time.uses.map((each) => each.join(": ")) }),
  );
}

/** Fits the sections on one screen. Those that had to be `cut` for it are to follow in full. */
function firstScreen(sections: Section[]): { screen: Section[]; cut: Section[] } {
  const rowsOf = (lines: string[]): number =>
    lines.reduce((rows, line) => rows + Math.ceil(line.length / ROW_CHARS), 0);
  let spare = sections.reduce((rows, { lines }, index) => rows + Math.max(0, (ROWS[index] ?? 0) - rowsOf(lines)), 0);
  const cut: Section[] = [];
  const screen = sections.map((section, index) => {
    const { title, lines, brief = lines } = section;
    const own = ROWS[index] ?? 0;
    const room = own + spare;
    const fits = rowsOf(lines) <= room;
    const shown = fits
      ? lines
      : (lines.length <= room ? lines : brief).slice(0, room).map((line) => clip(line, ROW_CHARS));
    spare -= Math.max(0, rowsOf(shown) - own);
    if (!fits) cut.push(section);
    return { title: fits ? title : `${title} (in full below)`, lines: shown };
  });
  return { screen, cut };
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
