import { oneLine, paragraphs } from "../../lib/text.ts";
import { formatDuration, formatTime } from "../../lib/units.ts";
import type { Decision } from "../../peers/trace.ts";
import { goalOf, hasNews } from "../../verbs/goal-words.ts";
import type { ResultOf } from "../../verbs/index.ts";
import type { AgentStatus } from "../../verbs/status.ts";
import { indent, paint, table } from "../output.ts";
import { paintedVerdict } from "./goal.ts";
import { paintedState, standingLine } from "./relay.ts";

export function agentsView(agents: AgentStatus[]): string {
  const goals = agents.map(goalOf).map((goal) => (hasNews(goal) ? paintedVerdict(goal) : ""));
  const rows = agents.map(({ name, state, generation, context, parent, branch, task, reason }, index) => [
    paint("bold", name),
    paintedState(state),
    goals[index] ?? "",
    String(generation),
    context.percent ? `${context.percent}%` : "",
    parent ?? "",
    branch ?? "",
    oneLine(
      `${state === "finished" ? "it says: " : ""}${(state === "asleep" ? (task ?? reason) : (reason ?? task)) ?? ""}`,
      60,
    ),
  ]);
  return table(rows, ["AGENT", "STATE", "GOAL", "GEN", "FILL", "PARENT", "BRANCH", "TASK OR REASON"]);
}

export function spawnedView(agent: AgentStatus): string {
  const { name, branch, cwd } = agent;
  return `${standingLine(agent)}\n${branch ? `On the branch ${branch}, in` : "In"} ${cwd}\nNext: relaygent attach ${name}, send --to ${name} TEXT or kill ${name}.`;
}

export function prunedView({ removed, kept }: ResultOf<"prune">): string {
  const rows = [
    ...removed.map(({ branch, path }) => [paint("green", "removed"), branch, path]),
    ...kept.map(({ branch, path, why }) => [paint("yellow", "kept"), branch, `${path}: ${why}`]),
  ];
  return table(rows) || "No agent has a worktree.";
}

export function peersView(peers: ResultOf<"peers">): string {
  const rows = peers.map(({ name, role, circle, state, openAsks, description }) => [
    paint("bold", name),
    role,
    circle,
    state,
    String(openAsks),
    oneLine(description, 70),
  ]);
  return table(rows, ["PEER", "ROLE", "CIRCLE", "STATE", "ASKS", "DESCRIPTION"]);
}

export function sentLine(sent: ResultOf<"broadcast">[number]): string {
  return "error" in sent ? `Not sent to ${sent.to}: ${sent.error}` : `Stored for ${sent.to} as message ${sent.id}.`;
}

export function asksView(asks: ResultOf<"asks">): string {
  const rows = asks.map(({ id, from, to, storedAt, deliveredAt, text }) => [
    String(id),
    from,
    to,
    formatDuration(Date.now() - storedAt),
    deliveredAt ? "delivered" : "stored",
    oneLine(text, 70),
  ]);
  return rows.length ? table(rows, ["ID", "FROM", "TO", "AGE", "RECEIPT", "TEXT"]) : "No ask is open.";
}

export function traceView({ id, from, to, text, stages }: ResultOf<"trace">): string {
  const first = stages[0]?.at ?? 0;
  const rows = stages.map(({ at, stage, detail }) => [
    `${formatTime(at)}${new Date(at).toISOString().slice(16, 23)}`,
    paint("dim", at - first < 10_000 ? `+${at - first} ms` : `+${formatDuration(at - first)}`),
    stage,
    stage === "routed" || stage === "shadow"
      ? decisionLine(JSON.parse(detail ?? "{}") as Decision)
      : oneLine(detail ?? "", 80),
  ]);
  return `${paint("bold", `Message ${id}`)}, from ${from} to ${to}: ${oneLine(text, 100)}\n${table(rows)}`;
}

export function routeView({ settings, warnings, decisions }: ResultOf<"route">): string {
  const flat = (value: unknown, key: string): string[][] =>
    value && typeof value === "object" && !Array.isArray(value)
      ? Object.entries(value).flatMap(([name, inner]) => flat(inner, `${key}.${name}`))
      : [[paint("dim", key), String(value)]];
  const rows = decisions.map((each) => [
    formatTime(each.at),
    String(each.message ?? ""),
    each.stage === "shadow" ? "(shadow)" : (each.from ?? ""),
    decisionLine(each),
  ]);
  return paragraphs(
    table(flat(settings, "routing")),
    warnings.map((text) => `${paint("yellow", "!")} ${text}`).join("\n"),
    rows.length ? table(rows, ["TIME", "MESSAGE", "FROM", "DECISION"]) : "No decision is recorded.",
  );
}

export function watchesView(watches: ResultOf<"watches">): string {
  const lines = watches.map(({ agent, url, green }) => `${agent}  ${url}${green ? "  +green" : ""}`);
  return lines.join("\n") || "Nothing is watched.";
}

export function whyView(origin: ResultOf<"why">): string {
  const { commit, subject, at, agent, generation, sessionId, letter, message, task } = origin;
  const cause = message
    ? `${paint("bold", `The last message before it: ${message.id}, from ${message.from}, ${formatTime(message.at)}`)}\n${indent(message.text)}`
    : `No message came before it, so it followed from ${task ? "its task" : "the intent"}.`;
  const title =
    letter?.generation === generation ? "Its letter" : "It has left no letter yet. The one that it began from";
  return paragraphs(
    `${paint("bold", commit.slice(0, 7))} ${subject}\n${agent}, generation ${generation}, session ${sessionId}, ${formatTime(at)}`,
    task && `${paint("bold", "Its task")}\n${indent(task)}`,
    cause,
    letter ? `${paint("bold", title)}, ${letter.path}\n${indent(letter.text.trim())}` : "It has left no letter yet.",
  );
}

function decisionLine({ arm, pick, score, reason, httpStatus, to, saturated }: Decision): string {
  return [
    arm,
    pick && `picked ${pick} (${score})`,
    reason && `failed: ${oneLine(reason, 60)}${httpStatus ? ` ${httpStatus}` : ""}`,
    to && `→ ${to}`,
    saturated?.length && `(saturated: ${saturated.join(", ")})`,
  ]
    .filter(Boolean)
    .join(" ");
}
