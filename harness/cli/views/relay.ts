import { causeOf } from "../../inbox/alert-cause.ts";
import { oneLine, paragraphs } from "../../lib/text.ts";
import { formatDuration, formatTime, formatTokens } from "../../lib/units.ts";
import type { State } from "../../relay/lifecycle/agent.ts";
import { byUrgency, firstOf, goalOf, hasNews, shortText, suspectCount } from "../../verbs/goal-words.ts";
import type { ResultOf } from "../../verbs/index.ts";
import type { AgentStatus, Status } from "../../verbs/status.ts";
import { type Colour, indent, paint, table } from "../output.ts";
import { paintedResult, paintedVerdict } from "./goal.ts";

const BAR_CELLS = 30;
const CRITERIA = 8;
const STATE_COLOURS: Partial<Record<State, Colour>> = {
  working: "green",
  blocked: "red",
  paused: "yellow",
  stopped: "dim",
};

export function paintedState(state: State): string {
  return paint(STATE_COLOURS[state] ?? "blue", state);
}

export function standingLine(agent: AgentStatus): string {
  const { name, state, reason } = agent;
  const goal = goalOf(agent);
  // The reason of a finished agent is its own word, which must not read as the verdict.
  if (state === "finished") {
    return `${paint("bold", name)}  ${paintedState(state)}${goal ? `: ${paintedVerdict(goal)}` : ""}`;
  }
  const [why, ...detail] = reason?.split("\n") ?? [];
  return [
    `${paint("bold", name)}  ${paintedState(state)}${why ? `: ${why}` : ""}`,
    ...detail.map((line) => paint("dim", `  │ ${line}`)),
  ].join("\n");
}

export function statusView({ daemon, project, home, agents, alerts, parts, quota, indexing }: Status): string {
  // An agent's own line already says why it is blocked, paused or at rest.
  const others = alerts.filter(({ key }) => !daemon || causeOf(key).kind !== "agent");
  const facts = [
    ["project", project],
    ["home", home],
    [
      "daemon",
      daemon
        ? `${daemon.url} (pid ${daemon.pid}); \`relaygent open\` shows its dashboard`
        : "not running; `relaygent start` goes on",
    ],
    ...parts.map(({ name, level, text }) => [name.toLowerCase(), level === "ok" ? text : paint("yellow", text)]),
    ...quota.map(({ name, percent, resetsAt }) => [
      "quota",
      `${Math.round(percent)}% of the ${name} window, until ${formatTime(resetsAt)}`,
    ]),
    ...(indexing === null ? [] : [["search", `indexing, ${indexing}% done`]]),
  ];
  return paragraphs(
    ...agents.map(agentView),
    others.map(({ text }) => `${paint("yellow", "!")} ${indent(text).trimStart()}`).join("\n"),
    table(facts.map(([name = "", value = ""]) => [paint("dim", name), value])),
  );
}

export function allowedView({ what, told, created, confined }: ResultOf<"allow">): string {
  return [
    `Sandboxed agents may now ${what}.`,
    created && `It did not exist, and is now an empty ${created}.`,
    told.length > 0 && `Told: ${told.join(", ")}.`,
    !confined && "The sandbox is off; `relaygent start --sandbox` turns it on.",
  ]
    .filter(Boolean)
    .join("\n");
}

export function fillBar({ tokens, limit, percent, handoff }: AgentStatus["context"]): string {
  const filled = Math.min(BAR_CELLS, Math.round(((percent ?? 0) * BAR_CELLS) / 100));
  const mark = handoff ? Math.floor((handoff / limit) * BAR_CELLS) : -1;
  const bar = Array.from({ length: BAR_CELLS }, (_, cell) => (cell < filled ? "█" : cell === mark ? "|" : "░")).join(
    "",
  );
  return `${bar} ${tokens ? `${percent}%  ${formatTokens(tokens)} of ${formatTokens(limit)}` : "not measured yet"}`;
}

function agentView(agent: AgentStatus): string {
  const { context, generation, lastAction, unread } = agent;
  const rows = [
    ...goalRows(agent),
    ...(agent.state === "finished" && agent.reason ? [["it says", oneLine(agent.reason, 300)]] : []),
    [
      "context",
      `${fillBar(context)}${context.handoff && context.tokens ? `, handoff at ${formatTokens(context.handoff)}` : ""}`,
    ],
    ...(agent.task
      ? [
          ["task", oneLine(agent.task, 100)],
          ["folder", `${agent.cwd}${agent.branch ? ` (${agent.branch})` : ""}`],
        ]
      : []),
    ["generation", `${generation}, on ${agent.engine}`],
    ["sandbox", agent.confined ? "confined" : "not confined"],
    [
      "last action",
      lastAction ? `${oneLine(lastAction.label, 70)} (${formatDuration(Date.now() - lastAction.at)} ago)` : "none yet",
    ],
    ["unread", String(unread)],
  ];
  return `${standingLine(agent)}\n${indent(table(rows.map(([name = "", value = ""]) => [paint("dim", name), value])))}`;
}

function goalRows(agent: AgentStatus): string[][] {
  const goal = goalOf(agent);
  if (!hasNews(goal)) return [];
  const criteria = byUrgency(goal.criteria).map((each) => `${paintedResult(each)}  ${shortText(each)}`);
  const labelled = (label: string, lines: string[]): string[][] =>
    lines.map((line, index) => [index ? "" : label, line]);
  return [
    ...(agent.state === "finished" ? [] : [["goal", paintedVerdict(goal)]]),
    ...labelled("criteria", firstOf(criteria, CRITERIA)),
    ...(goal.suspects.length ? [["suspect", `${suspectCount(goal)}; \`relaygent goal\` names these changes`]] : []),
    ...labelled(
      "notes",
      firstOf(
        goal.notes.map((note) => oneLine(note, 200)),
        3,
      ),
    ),
  ];
}

export function historyView(generations: ResultOf<"history">): string {
  const rows = generations.map(({ generation, engine, startedAt, endedAt, tokens, reason, author, letterPath }) => [
    String(generation),
    engine ?? "",
    formatTime(startedAt),
    formatDuration((endedAt ?? Date.now()) - startedAt),
    tokens ? formatTokens(tokens) : "",
    reason ?? (endedAt ? "its end" : "current"),
    author ?? "",
    letterPath ?? "",
  ]);
  return rows.length
    ? table(rows, ["GEN", "ENGINE", "STARTED", "LASTED", "FILL", "ENDED BY", "LETTER BY", "LETTER"])
    : "No session has run yet.";
}

export function orientView({ text, parts, tokens, budget }: ResultOf<"orient">): string {
  const rows = parts.map(({ title, tokens: size, leftOut }) => [
    title,
    String(size),
    leftOut ? `${leftOut} left out` : "whole",
  ]);
  return paragraphs(
    text,
    "─".repeat(60),
    table([...rows, ["In all", String(tokens), `of a budget of ${budget}`]], ["PART", "TOKENS", ""]),
  );
}

export function alertsView(alerts: ResultOf<"alerts">): string {
  const rows = alerts.map(({ raisedAt, clearedAt, text }) => [
    formatTime(raisedAt),
    clearedAt ? "cleared" : paint("yellow", "open"),
    oneLine(text, 200),
  ]);
  return table(rows) || "There has been no alert.";
}
