import { bullets, oneLine, paragraphs, plural } from "../lib/text.ts";
import { formatDollars, formatDuration, formatTime, formatTokens } from "../lib/units.ts";
import { byUrgency, firstOf, goalOf, hasNews, headlineOf, shortText, suspectCount } from "../verbs/goal-words.ts";
import type { ResultOf } from "../verbs/index.ts";
import type { AgentStatus, Status } from "../verbs/status.ts";
import { plain } from "./markdown/render.ts";

const LISTED = 10;

/** These views are Markdown for a phone, where the CLI's tables would wrap. */
export function stateView(agent: AgentStatus): string {
  const { name, state, reason } = agent;
  const goal = goalOf(agent);
  // The reason of a finished agent is its own word, which must not read as the verdict.
  const why = state === "finished" ? goal && headlineOf(goal) : reason;
  return `**${plain(name)}** is ${state.replace("-", " ")}${why ? `: ${plain(oneLine(why, 200))}` : ""}`;
}

export function agentView(agent: AgentStatus): string {
  const { generation, lastAction, unread } = agent;
  const { tokens, percent, limit } = agent.context;
  const fill = tokens && `${percent}% (${formatTokens(tokens)} of ${formatTokens(limit)})`;
  const facts = [
    ...goalLines(agent).map(plain),
    agent.state === "finished" && agent.reason && `It says: ${plain(oneLine(agent.reason, 300))}`,
    `Generation ${generation}, context ${fill || "not measured yet"}`,
    lastAction &&
      `Last action ${formatDuration(Date.now() - lastAction.at)} ago: ${plain(oneLine(lastAction.label, 100))}`,
    unread && `${plural(unread, "message")} unread`,
  ];
  return `${stateView(agent)}\n${bullets(facts.flatMap((fact) => fact || []))}`;
}

function goalLines(agent: AgentStatus): string[] {
  const goal = goalOf(agent);
  if (!hasNews(goal)) return [];
  const criteria = byUrgency(goal.criteria).map((each) => `${each.state}: ${shortText(each)}`);
  return [
    ...(agent.state === "finished" ? [] : [`The goal is ${headlineOf(goal)}`]),
    ...firstOf(criteria, LISTED, "the dashboard has them all"),
    ...(goal.suspects.length ? [`Suspect changes: ${suspectCount(goal)}`] : []),
    ...goal.notes.slice(0, 3).map((note) => oneLine(note, 200)),
  ];
}

export function sessionsView(agents: AgentStatus[]): string {
  const line = (agent: AgentStatus): string =>
    `${stateView(agent)} (generation ${agent.generation}${agent.context.percent ? `, ${agent.context.percent}%` : ""})${agent.task ? `\n  ${plain(oneLine(agent.task, 100))}` : ""}`;
  return bullets(agents.map(line));
}

export function alertsView({ alerts }: Status): string {
  return alerts.map(({ text }) => `⚠️ ${oneLine(text, 300)}`).join("\n");
}

export function healthView(status: Status): string {
  const up = `**Daemon**: up for ${formatDuration(process.uptime() * 1000)}, ${plural(status.agents.length, "agent")}`;
  const parts = status.parts.map(({ name, level, text }) => `${level === "ok" ? "" : "⚠️ "}**${name}**: ${text}`);
  return paragraphs(bullets([up, ...parts]), alertsView(status) || "No alert is open.");
}

export function usageView({ since, total, agents, budgets, quota }: ResultOf<"usage">): string {
  const top = agents.toSorted((a, b) => b.cost - a.cost).slice(0, LISTED);
  const period = since ? ` since ${formatTime(since)}` : "";
  const lines = [
    top.map(
      ({ name, cost, output }) => `${plain(name)}: ${formatDollars(cost)}, ${formatTokens(output)} tokens written`,
    ),
    budgets.map(({ name, spent, dollars }) => `${formatDollars(spent)} of the ${name} of ${formatDollars(dollars)}`),
    quota.map((each) => `${Math.round(each.percent)}% of the ${each.name} quota, until ${formatTime(each.resetsAt)}`),
  ];
  const sum = `**About ${formatDollars(total.cost)}** at API prices, for ${plural(total.messages, "request")}`;
  return paragraphs(`${sum}${period}.`, bullets(lines.flat()));
}
