import { posix } from "node:path";
import { textOf } from "../../engines/calls.ts";
import { parseJson } from "../../engines/lines.ts";

const INTERPRETER = /^((ba|z|da)?sh|node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl|php|source|\.)$/;
const WRAPPER = /^(env|time|exec|command|npx|nice|timeout|uv|poetry|run|then|do|if|!|\d+\w?|\w+=.*|-.*)$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun)$/;
const MAX_FILES = 200;

/** Files that tell a runner what to run, each with the part of it that does if that is not all. */
const CONFIGURATION: [file: RegExp, part?: RegExp][] = [
  [
    /^((jest|vitest|ava|playwright|cypress|karma)\.(conf(ig)?|workspace|setup)\..+|\.(mocharc|taprc|nycrc|c8rc|npmrc|yarnrc).*|bunfig\.toml)$/,
  ],
  [
    /^(\.?pytest\.(ini|toml)|conftest\.py|tox\.ini|noxfile\.py|\.coveragerc|(site|user)customize\.py|(pytest|unittest)\.py|nextest\.toml|go\.work)$/,
  ],
  [/^vite\.config\./, /\btest\s*:[\s\S]*/g],
  [/^(pyproject\.toml|setup\.cfg)$/, /^\[(tool[.:])?(pytest|coverage|mypy|ruff|tox)[\s\S]*?(?=^\[|$(?![\s\S]))/gm],
  [
    /^Cargo\.toml$/,
    /^(\[\[test\]\][^[]*|(test|doctest|harness|autotests|(default-)?members|exclude)\s*=\s*(\[[^\]]*\]|.*))/gm,
  ],
];
/** The same, where a check runs that program. */
const OF_A_PROGRAM: Record<string, RegExp> = {
  make: /(^|\/)((GNU)?[Mm]akefile|[^/]+\.mk)$/,
  just: /(^|\/)\.?justfile$/i,
  cargo: /(^|\/)\.cargo\/config(\.toml)?$/,
  tsc: /(^|\/)tsconfig[^/]*\.json$/,
  eslint: /(^|\/)(eslint\.config\.|\.eslint(rc|ignore))[^/]*$/,
  mypy: /(^|\/)\.?mypy\.ini$/,
  ruff: /(^|\/)\.?ruff\.toml$/,
};
const RUNNER_KEYS = ["jest", "mocha", "ava", "tap", "c8", "nyc", "config"];

/** What the checks' commands run, followed through package scripts, recipes and shell scripts. */
export interface Definitions {
  scripts: Set<string>;
  packageScripts: Set<string>;
  programs: Set<string>;
}

/** `read` gives the versions of a file that matter: at the goal's start, and now. */
export async function definitionsOf(
  commands: string[],
  read: (path: string) => Promise<string[]>,
): Promise<Definitions> {
  const found: Definitions = { scripts: new Set(), packageScripts: new Set(), programs: new Set() };
  const isNew = (set: Set<string>, name: string): boolean => !set.has(name) && set.size < MAX_FILES && !!set.add(name);
  const queue = commands.map((text) => ({ text, folder: "" }));
  for (const next of queue) {
    let { folder } = next;
    const follow = (texts: string[]): void => void queue.push(...texts.map((text) => ({ text, folder })));
    for (const [program = "", ...args] of simpleCommands(next.text)) {
      const operands = args.filter((arg) => !arg.startsWith("-"));
      if (program === "cd") folder = posix.join(folder, operands[0] ?? "");
      if (isNew(found.programs, posix.basename(program)) && program === "make") {
        follow(
          (await read(posix.join(folder, "Makefile"))).flatMap((text) => text.match(/(?<=^\t[@-]*)[^@-].*/gm) ?? []),
        );
      }
      if (PACKAGE_MANAGER.test(program)) {
        const name = operands.find((word) => !/^run(-script)?$/.test(word))?.replace(/^t$/, "test") ?? "";
        const names = [name, `pre${name}`, `post${name}`].filter((each) => isNew(found.packageScripts, each));
        const manifests = names.length ? await read(posix.join(folder, "package.json")) : [];
        follow(manifests.flatMap((text) => names.map((each) => textOf(manifestIn(text).scripts?.[each]))));
      }
      const interpreted = INTERPRETER.test(program) && !args.includes("--test") ? operands.slice(0, 2) : [];
      for (const word of [
        ...(program.includes("/") ? [program] : []),
        ...interpreted.slice(0, args[0]?.startsWith("-") ? 2 : 1),
      ]) {
        const path = posix.join(folder, word);
        if (!isNew(found.scripts, path)) continue;
        follow(
          (await read(path)).filter((text) => path.endsWith(".sh") || /^#!.*sh\b/.test(text) || program.endsWith("sh")),
        );
      }
    }
  }
  return found;
}

export function mayDefineChecks(path: string, { scripts, programs }: Definitions): boolean {
  const name = posix.basename(path);
  const isOfProgram = [...programs].some(
    (program) => Object.hasOwn(OF_A_PROGRAM, program) && OF_A_PROGRAM[program]?.test(path),
  );
  return scripts.has(path) || isOfProgram || name === "package.json" || CONFIGURATION.some(([file]) => file.test(name));
}

/** How a file for which `mayDefineChecks` holds has changed what a check does, if it has. */
export function redefinitionOf(path: string, definitions: Definitions, before = "", after = ""): string | undefined {
  if (definitions.scripts.has(path)) return `a script that a check runs was ${before ? "changed" : "added"}`;
  const name = posix.basename(path);
  if (name === "package.json") {
    const [old, now] = [manifestIn(before), manifestIn(after)];
    const script = [...definitions.packageScripts].find((each) => old.scripts?.[each] !== now.scripts?.[each]);
    if (script) return `the script "${script}", which a check runs, was changed`;
    if (RUNNER_KEYS.every((key) => JSON.stringify(old[key]) === JSON.stringify(now[key]))) return undefined;
  }
  const part = CONFIGURATION.find(([file]) => file.test(name))?.[1];
  const isSame = part && before.match(part)?.join().trim() === after.match(part)?.join().trim();
  return isSame ? undefined : "the configuration of a check was changed";
}

/** Roughly, and on the wide side: quotes are dropped, so that `sh -c "…"` is read too. */
function simpleCommands(text: string): string[][] {
  return text
    .replace(/\bsh -c\b/g, ";")
    .replace(/["']/g, "")
    .split(/[;&|\n()`]+/)
    .map((command) => {
      const words = command.trim().split(/\s+/);
      const start = words.findIndex((word) => !WRAPPER.test(word));
      return start < 0 ? [] : words.slice(start);
    });
}

/** A manifest that is not JSON runs nothing, which differs from any that does. */
function manifestIn(text: string): { scripts?: Record<string, unknown> } & Record<string, unknown> {
  return parseJson(text) ?? {};
}
