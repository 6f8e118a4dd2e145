import { type Command, Help } from "commander";
import { EXAMPLES } from "./examples.ts";

const EVERYDAY = ["start", "status", "goal", "wait", "open", "attach", "send", "report", "stop", "demo", "doctor"];

/** The first page has the everyday commands, and only names the rest. Each command's own page ends in examples. */
export function formatHelp(this: Help, command: Command, helper: Help): string {
  if (!command.parent) return firstPage(command, helper);
  const examples = [command, ...visible(command)].flatMap(examplesOf).map((line) => `  ${line}\n`);
  return `${Help.prototype.formatHelp.call(this, command, helper)}\nExamples:\n${examples.join("")}`;
}

export function visible(command: Command): Command[] {
  return new Help().visibleCommands(command).filter((each) => each.name() !== "help");
}

/** `kb show`, for the command that `relaygent kb show` runs. */
export function pathOf(command: Command): string {
  return command.parent?.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();
}

export function examplesOf(command: Command): string[] {
  return (EXAMPLES[pathOf(command)] ?? []).map((rest) => `relaygent ${pathOf(command)} ${rest}`.trim());
}

export function groupsOf(commands: Command[]): Map<string, Command[]> {
  const groups = new Map<string, Command[]>();
  for (const command of commands) {
    groups.set(command.helpGroup(), [...(groups.get(command.helpGroup()) ?? []), command]);
  }
  return groups;
}

function firstPage(program: Command, helper: Help): string {
  const all = visible(program);
  const everyday = EVERYDAY.flatMap((name) => all.filter((each) => each.name() === name));
  const groups = [...groupsOf(all.filter((each) => !everyday.includes(each)))];
  const items = (rows: string[][]): string[] => {
    const width = Math.max(...rows.map(([term = ""]) => term.length));
    return rows.map(([term = "", text = ""]) => helper.formatItem(term, width, text, helper));
  };
  return [
    program.description(),
    '\n  relaygent start ~/project --goal "Port the parser" --done-when "npm test"\n\nEvery day:',
    ...items(everyday.map((each) => [each.name(), each.description()])),
    "\nMore:",
    ...items(
      groups.map(([title, commands]) => [title.replace(/:$/, ""), commands.map((each) => each.name()).join(", ")]),
    ),
    "\n`relaygent help COMMAND` has its options and examples.\nEvery command takes --project DIR, and --json where it prints data.\n",
  ].join("\n");
}
