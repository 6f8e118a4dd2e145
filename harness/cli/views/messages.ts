import { oneLine, paragraphs } from "../../lib/text.ts";
import { formatDuration, formatTime } from "../../lib/units.ts";
import type { ResultOf } from "../../verbs/index.ts";
import { indent, paint, table } from "../output.ts";

export function inboxView(messages: ResultOf<"inbox">): string {
  const rows = messages.flatMap(({ id, storedAt, sender, receipt, deliveredTo, text, answer }) => {
    const said = [
      String(id),
      formatTime(storedAt),
      sender,
      receipt === "delivered" ? `delivered to session ${deliveredTo}` : receipt,
      oneLine(text, 80),
    ];
    return receipt === "answered" && answer
      ? [said, ["", "", "", "", paint("dim", `↳ ${oneLine(answer, 78)}`)]]
      : [said];
  });
  return rows.length ? table(rows, ["ID", "STORED", "FROM", "RECEIPT", "TEXT"]) : "There are no messages.";
}

export function questionsView(questions: ResultOf<"questions">): string {
  const blocks = questions.map(({ id, agent, kind, text, options, askedAt, deadline, outcome, answer }) => {
    const limit = kind === "approval" && deadline ? `; denied in ${formatDuration(deadline - Date.now())}` : "";
    const how =
      kind === "approval"
        ? `relaygent approve ${id}, or relaygent deny ${id} [REASON]${limit}`
        : `relaygent answer ${id} TEXT`;
    const choices = options.length ? [`Options: ${options.join(" / ")}`] : [];
    const lines = [text, ...choices, paint("dim", outcome ? `${outcome}${answer ? `: ${answer}` : ""}` : how)];
    return `${paint("bold", String(id))}  ${kind} from ${agent}, ${formatTime(askedAt)}\n${indent(lines.join("\n"), "   ")}`;
  });
  return paragraphs(...blocks) || "Nothing waits for you.";
}

export function pinsView(pins: ResultOf<"pins">): string {
  return table(pins.map(({ id, pinnedAt, text }) => [String(id), formatTime(pinnedAt), text])) || "Nothing is pinned.";
}

export function intentView({ path, text, held }: ResultOf<"intent">): string {
  const inForce = `${paint("dim", `In force, from ${path}:`)}\n${text.trim()}`;
  if (held === null) return inForce;
  const [before, after] = [text.split("\n"), held.split("\n")];
  const only = (lines: string[], others: Set<string>): string[] =>
    lines.filter((line) => line.trim() && !others.has(line));
  const changes = [
    ...only(before, new Set(after)).map((line) => paint("red", `- ${line}`)),
    ...only(after, new Set(before)).map((line) => paint("green", `+ ${line}`)),
  ];
  return paragraphs(
    inForce,
    `${paint("yellow", "A change is held:")}\n${changes.join("\n") || "(lines were moved)"}`,
    "Run `relaygent intent accept` or `relaygent intent reject`.",
  );
}
