import { misuse } from "../lib/errors.ts";
import { oneLine } from "../lib/text.ts";
import { checkOf, headingOf, isDoneWhen, keyOf, parseCriteria } from "./criteria.ts";

/** The intent with a check for each command that it lacks. */
export function withChecks(intent: string, commands: string[]): string {
  const missingIn = (text: string): string[] => {
    const known = new Set(parseCriteria(text).map(keyOf));
    return [...new Set(commands.map(oneCommand))].filter((each) => !known.has(keyOf(checkOf(each))));
  };
  const items = missingIn(intent).map(itemOf);
  if (!items.length) return intent;
  const lines = intent.trimEnd().split("\n");
  const start = lines.findLastIndex((line) => /^ {0,3}#/.test(line) && isDoneWhen(headingOf(line)?.title ?? ""));
  const joined = start < 0 ? "" : `${lines.toSpliced(endOfList(lines, start), 0, ...items).join("\n")}\n`;
  // A heading within a comment or a code block is none.
  return !missingIn(joined).length ? joined : `${intent.trimEnd()}\n\n## Done when\n\n${items.join("\n")}\n`;
}

/** The intent of the next goal. Of the last one, only its rules go on. */
export function nextIntent(last: string, goal: string, commands: string[]): string {
  const lines = last.split("\n");
  let level = 0;
  const rules = lines.filter((line, index) => {
    const heading = headingOf(line, lines[index + 1]);
    if (heading && (!level || heading.level <= level || isDoneWhen(heading.title))) {
      level = /\b(rules|constraints)\b/.test(heading.title) ? Math.max(2, heading.level) : 0;
    }
    return level > 0;
  });
  const text = withChecks(`# Intent\n\n${goal.trim().replace(/\r\n?/g, "\n")}\n`, commands);
  return rules.length ? `${text}\n${rules.join("\n").trim()}\n` : text;
}

/** The goal in a line. */
export function titleOf(intent: string): string {
  const latest =
    intent
      .replace(/<!--.*?-->/gs, "")
      .split(/^## The goal from .*$/m)
      .at(-1) ?? "";
  const lines = latest.split("\n").map((line) => line.replace(/^#+\s*/, "").trim());
  return oneLine(lines.find((line) => line && !/^(intent|goal)$/i.test(line)) ?? "", 200);
}

function endOfList(lines: string[], start: number): number {
  const next = lines.findIndex((line, index) => index > start && headingOf(line, lines[index + 1]));
  return lines.slice(0, next < 0 ? undefined : next).findLastIndex((line) => line.trim()) + 1;
}

function oneCommand(command: string): string {
  if (command.trim() && !/[\r\n]/.test(command.trim())) return command.trim();
  throw misuse("A check must be one line of shell.", "Put a longer one in a script, and name that.");
}

function itemOf(command: string): string {
  const fence = "`".repeat(1 + Math.max(0, ...(command.match(/`+/g) ?? []).map(({ length }) => length)));
  return `- (check: ${fence.length > 1 ? `${fence} ${command} ${fence}` : `\`${command}\``})`;
}
