import { statSync } from "node:fs";
import { type Document, isMap, isScalar, LineCounter, type Pair, parseDocument, type Scalar, visit } from "yaml";
import type * as z from "zod";
import { messageOf, RelayError } from "../lib/errors.ts";
import { readText } from "../lib/files.ts";
import { foldKey, isGroup, locate, normalize } from "./normalize.ts";
import { type Config, configSchema } from "./schema.ts";

const MAX_BYTES = 1 << 20;

export function loadConfig(file: string, env: NodeJS.ProcessEnv = process.env): Config {
  if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > MAX_BYTES) {
    throw new RelayError(`${file} is larger than 1 MB.`, "Check that it is the right file.");
  }
  return parseConfig(readText(file) ?? "", file, env);
}

export function parseConfig(source: string, file: string, env: NodeJS.ProcessEnv): Config {
  const { document, lineOf } = parseYaml(source, file);
  const schema = configSchema();
  const overrides = new Map<string, string>();
  const placeOf = (path: string[]): string => {
    const offset = (pairsAlong(document, path).at(-1)?.key as Scalar | undefined)?.range?.[0] ?? 0;
    const variable = [...overrides].find(([key]) => `${key}.`.startsWith(`${path.join(".")}.`))?.[1];
    return variable ?? `${file}:${lineOf(offset)}`;
  };
  const expand = (value: unknown, path: string[]): unknown => {
    if (Array.isArray(value)) return value.map((item) => expand(item, path));
    if (isGroup(value)) return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, expand(v, [...path, k])]));
    if (typeof value !== "string") return value;
    return value.replace(/\{env:(\w+)\}/g, (_, name: string) => {
      if (env[name] !== undefined || path[0] === "routing") return env[name] ?? "";
      const problem = `${placeOf(path)}: ${path.join(".")} uses the variable ${name}, which is not set.`;
      throw new RelayError(problem, "Set it, or write the value itself.");
    });
  };

  const settings = normalize(schema, expand(plain(document, file), [])) ?? {};
  for (const [name, value] of Object.entries(env)) {
    if (!/^RELAYGENT_\w+__\w+$/.test(name) || !value || !isGroup(settings)) continue;
    const { path } = locate(schema, name.slice("RELAYGENT_".length).split("__"));
    overrides.set(path.join("."), name);
    assign(settings, path, expand(parseValue(value), path));
  }
  const result = schema.safeParse(normalize(schema, settings), { reportInput: true });
  if (result.success) return result.data;
  const problems = result.error.issues.map((issue) => describe(issue, schema, placeOf));
  const problem = [...new Set(problems)].slice(0, 5).join("\n");
  // Routing is an extra, so a mistake in it must not stop the work.
  if (result.error.issues.some(({ path }) => path[0] !== "routing")) throw new RelayError(problem);
  return { ...schema.parse({ ...(normalize(schema, settings) as object), routing: {} }), routingProblem: problem };
}

/** A value given outside the file: a YAML list or group when it starts like one, and plain text otherwise. */
export function parseValue(text: string): unknown {
  if (!/^\s*[[{]/.test(text) || /^\{env:\w+\}/.test(text)) return text;
  const document = keepLongNumbers(parseDocument(text));
  return document.errors.length ? text : document.toJS();
}

export function parseYaml(source: string, file: string): { document: Document; lineOf(offset: number): number } {
  const lineCounter = new LineCounter();
  // Text from a web page has no-break spaces where YAML needs plain ones.
  const spaced = source.replace(/^[ \xa0]*(-[ \xa0]+)?([\w.-]+:[ \xa0]+)?/gm, (start) => start.replaceAll("\xa0", " "));
  const document = keepLongNumbers(parseDocument(spaced, { lineCounter, prettyErrors: false }));
  const lineOf = (offset: number): number => Math.max(1, lineCounter.linePos(offset).line);
  const [error] = document.errors;
  if (error) {
    const remedy = /^```/m.test(source)
      ? "Remove the lines of Markdown's ``` fence."
      : "Correct the YAML on that line.";
    throw new RelayError(`${file}:${lineOf(error.pos[0])}: ${error.message}.`, remedy);
  }
  const sections = isMap(document.contents)
    ? [document.contents, ...document.contents.items.map(({ value }) => value)]
    : [];
  for (const section of sections) {
    const seen = new Set<string>();
    for (const { key } of isMap(section) ? section.items : []) {
      if (!isScalar(key)) continue;
      // YAML would let two spellings of one key stand, and one of them be ignored.
      if (seen.has(foldKey(key.value))) {
        throw new RelayError(
          `${file}:${lineOf(key.range?.[0] ?? 0)}: ${String(key.value)} is given twice.`,
          "Join the two.",
        );
      }
      seen.add(foldKey(key.value));
    }
  }
  return { document, lineOf };
}

/** The document's entries along `path`, as far as it has them, however their keys are spelled. */
export function pairsAlong(document: Document, path: string[]): Pair[] {
  const pairs: Pair[] = [];
  let node: unknown = document.contents;
  for (const name of path) {
    const pair = isMap(node) && node.items.findLast(({ key }) => isScalar(key) && foldKey(key.value) === foldKey(name));
    if (!pair) break;
    pairs.push(pair);
    node = pair.value;
  }
  return pairs;
}

/** A Discord id has more digits than a number holds. */
function keepLongNumbers(document: Document): Document {
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === "number" && /^\d{16,}$/.test(node.source ?? "")) node.value = node.source;
    },
  });
  return document;
}

function plain(document: Document, file: string): unknown {
  // YAML reads an unquoted {env:VAR} as a group with one empty entry.
  const reviver = (_: unknown, value: unknown): unknown => {
    const [first, ...rest] = isGroup(value) ? Object.entries(value) : [];
    return first && !rest.length && first[1] === null && /^env:\w+$/.test(first[0]) ? `{${first[0]}}` : value;
  };
  try {
    return document.toJS({ reviver });
  } catch (error) {
    throw new RelayError(`${file}: ${messageOf(error)}.`, "Correct the YAML.");
  }
}

function assign(group: Record<string, unknown>, [key = "", ...rest]: string[], value: unknown): void {
  if (rest.length && !isGroup(group[key])) group[key] = {};
  if (rest.length) assign(group[key] as Record<string, unknown>, rest, value);
  else group[key] = value;
}

function describe(issue: z.core.$ZodIssue, schema: z.ZodType, placeOf: (path: string[]) => string): string {
  const path = issue.path.map(String);
  if (issue.code === "unrecognized_keys") {
    const key = [...path, issue.keys[0] ?? ""];
    return `${placeOf(key)}: unknown key ${key.join(".")}. Allowed here: ${locate(schema, path).keys.join(", ")}.`;
  }
  const found = typeof issue.input === "object" ? "" : `, not ${JSON.stringify(issue.input)}`;
  return `${placeOf(path)}: ${path.join(".") || "the file"} must be ${issue.message}${found}.`;
}
