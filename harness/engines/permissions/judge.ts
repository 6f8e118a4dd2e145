import { resolve } from "node:path";
import { isInside } from "../../lib/files.ts";
import type { Call, Reply } from "../engine.ts";
import { DESCRIPTIONS } from "../list.ts";
import { changed, mentioned, onlyReads, unwrapped } from "./commands.ts";
import { matchesText, namesOf, pathTest, patternsFor } from "./patterns.ts";
import type { Rules } from "./rules.ts";
import { type Command, type Line, parseShell } from "./shell.ts";

const SETTINGS = [/\/\.git\//, ...DESCRIPTIONS.map(({ settings }) => settings)];
export type Verdict = "allow" | "ask" | "deny";

/** What a call does, in the terms of the rules. */
interface Act {
  /** Each is a tool that a rule may name for it. */
  tools: string[];
  path?: ReturnType<typeof namesOf>;
  texts?: string[];
}

/** These touch nothing themselves; a subagent's own calls are judged one by one. */
const HARMLESS = /^(TodoWrite|Agent|Skill)$/;
const ADVICE = "Do not try it another way. If it is needed, say why with `ask_owner`.";

/** Why the call may not run, or undefined if it may. Nothing but the owner's clear yes settles a question. */
export async function refusalOf(
  rules: Rules,
  call: Call,
  contained: boolean,
  ask: () => Promise<Reply>,
): Promise<string | undefined> {
  if (call.tool === "AskUserQuestion") return "Nobody watches the terminal. Call `ask_owner` instead.";
  const verdict = judge(rules, call, contained);
  if (verdict === "allow") return undefined;
  if (verdict === "deny") return `The owner's permissions do not allow this. ${ADVICE}`;
  const { allow, refuse } = await ask();
  return allow ? undefined : (refuse ?? `This was not approved. ${ADVICE}`);
}

/** Decides as Claude Code would, and more strictly where it cannot tell. A `contained` command runs in a sandbox. */
export function judge(rules: Rules, call: Call, contained = false): Verdict {
  const { mode, cwd } = rules;
  const line = call.tool === "Bash" ? parseShell(String(call.input.command)) : undefined;
  const folder = resolve(cwd, typeof call.input.workdir === "string" ? call.input.workdir : ".");
  const acts = line ? actsOfLine(line, folder) : actsOf(call, folder);
  const isNamedIn = (list: string[]): boolean =>
    patternsFor(list, call.tool).includes(undefined) || acts.some(coverage(list, cwd, "any"));
  if (isNamedIn(rules.deny)) return "deny";
  if (isNamedIn(rules.ask)) return "ask";
  const otherwise = mode === "dontAsk" ? "deny" : "ask";
  if (!line) return mode === "bypassPermissions" || acts.every((act) => isFree(rules, act)) ? "allow" : otherwise;

  const rulesCount = (contained || !rules.sandbox) && mode !== "plan";
  const anyCommand = mode === "bypassPermissions" || patternsFor(rules.allow, "Bash").includes(undefined);
  if ((rulesCount && anyCommand) || (contained && mode === "auto")) return "allow";
  const hasRule = coverage(rules.allow, cwd, "real");
  const isAllowed = (command: Command): boolean =>
    command.writes.every((file) => isFree(rules, onFile(["Edit"], file, folder))) &&
    ((rulesCount && hasRule({ tools: ["Bash"], texts: [command.words.join(" ")] })) ||
      (onlyReads(command) && mentioned(command).every((file) => isFree(rules, onFile(["Read"], file, folder)))));
  // After a `cd` with no folder or `-`, a name that seems to be in the project is not.
  const strays = line.commands.some(({ words }) => words[0] === "cd" && !/^[^-]/.test(words[1] ?? ""));
  const mayEnter = isFree(rules, onFile(["Read"], folder, cwd));
  return line.plain && mayEnter && !strays && line.commands.every(isAllowed) ? "allow" : otherwise;
}

function actsOf({ tool, input }: Call, cwd: string): Act[] {
  const given = input.files ?? [input.file_path ?? input.path ?? "."];
  const files = Array.isArray(given) && given.length ? given.map(String) : ["/"];
  if (tool === "Write" || tool === "Edit") return files.map((file) => onFile([tool, "Edit"], file, cwd));
  if (/^(Read|Grep|Glob)$/.test(tool)) return files.map((file) => onFile([tool, "Read"], file, cwd));
  const url = String(input.url);
  return [{ tools: [tool], texts: URL.canParse(url) ? [`domain:${new URL(url).hostname}`] : [] }];
}

function actsOfLine({ commands }: Line, cwd: string): Act[] {
  return [
    ...commands.map((command) => ({ tools: ["Bash"], texts: [command.words.join(" "), unwrapped(command).join(" ")] })),
    ...[...new Set(commands.flatMap(mentioned))].map((file) => onFile(["Read"], file, cwd)),
    ...[...new Set(commands.flatMap(changed))].map((file) => onFile(["Edit"], file, cwd)),
  ];
}

function onFile(tools: string[], file: string, cwd: string): Act {
  return { tools, path: namesOf(file, cwd) };
}

function isFree({ mode, allow, cwd }: Rules, act: Act): boolean {
  const reads = act.tools.includes("Read");
  const inProject = !!act.path && isInside(cwd, act.path[1]);
  // These make later commands do more, so only a rule frees them.
  const isSetting = SETTINGS.some((pattern) => pattern.test(act.path?.[1].slice(cwd.length) ?? ""));
  if (HARMLESS.test(act.tools[0] ?? "") || (inProject && reads)) return true;
  if (inProject && !reads && mode === "plan") return false;
  if (inProject && !isSetting && (mode === "acceptEdits" || mode === "auto")) return true;
  // Who may edit certain files may read them.
  const editable = allow.filter((rule) => rule.startsWith("Edit("));
  return coverage(allow, cwd, "real")(act) || (reads && coverage(editable, cwd, "real")({ ...act, tools: ["Edit"] }));
}

/** A rule that forbids holds for any name of a file, and one that allows only for its real one. */
function coverage(rules: string[], cwd: string, names: "any" | "real"): (act: Act) => boolean {
  const tests = new Map<string, ((act: Act) => boolean)[]>();
  const testOf = (pattern: string | undefined): ((act: Act) => boolean) => {
    let fits: ((path: string) => boolean) | undefined;
    return ({ path, texts = [] }) =>
      pattern === undefined ||
      !!path?.slice(names === "any" ? 0 : 1).some((fits ??= pathTest(pattern, cwd))) ||
      texts.some((text) => matchesText(pattern, text));
  };
  return (act) =>
    act.tools.some((tool) => {
      if (!tests.has(tool)) tests.set(tool, patternsFor(rules, tool).map(testOf));
      return tests.get(tool)?.some((test) => test(act));
    });
}
