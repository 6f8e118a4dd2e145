import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { type Document, isPair, isScalar, parseDocument, visit } from "yaml";
import { loginIn } from "../config/credentials.ts";
import { parseConfig } from "../config/load.ts";
import { messageOf } from "../lib/errors.ts";
import { readText } from "../lib/files.ts";
import { Database } from "../store/database.ts";
import { MIGRATIONS } from "../store/migrations/index.ts";
import type { Home } from "./layout.ts";
import { MIN_SECRET_LENGTH, type Secrets } from "./secrets.ts";

/** Wider than our own settings, since the agent's variables are here too. `MAX_TOKENS` is a count, and `tls_key` a path. */
const CREDENTIAL = /token(?!s)|password|secret|(?<!tls.?)key$/i;
/** A larger file is a download, and too long for a string. */
export const MAX_SEARCHED_BYTES = 256 << 20;
/** The columns, in any table, that hold what people and agents wrote. The others hold names, paths and states. */
const TEXT_COLUMN = /^(body|answer|earlierAnswer|letter|note|text|command|topic)$/;
const JSON_COLUMN = /^(data|value|state|member|message|errand|options|recipients)$/;
const REMARK_COLUMN = /^(outcome|detail|url)$/;

/** Takes the credentials out of a copy of a home, and masks them wherever else it holds them. Returns what it did. */
export function removeSecrets(stage: Home, secrets: Secrets): string[] {
  // This fails on a broken file, whose values could not be masked.
  const stored = [...secrets.all()];
  const config = parseDocument(readText(stage.config) ?? "");
  const emptied = emptyCredentials(config, secrets);
  const db = new Database(stage.database, MIGRATIONS);
  secrets.protect([["irc.password", db.recall("irc-password") ?? ""]]);
  db.remember("irc-password", undefined);
  maskDatabase(db, secrets);
  db.close();
  if (existsSync(stage.config)) {
    const source = config.errors.length ? secrets.mask(readText(stage.config) ?? "") : maskConfig(config, secrets);
    writeFileSync(stage.config, source);
  }
  const dropped = maskFiles(stage, stage.root, secrets);
  const tooShort = stored.flatMap(([name, value]) => (value.length < MIN_SECRET_LENGTH ? name : []));
  const remaining = [...new Set([stage.config, stage.database].flatMap((file) => secretsIn(file, secrets)))];
  const say = (names: string[], start: string): string[] => (names.length ? [`${start}: ${names.join(", ")}.`] : []);
  return [
    "secrets.json and the token are left out, and their values are masked in notes, messages and the record.",
    ...say(
      stored.map(([name]) => name),
      "After a restore, set these secrets again",
    ),
    ...say(emptied, "Credentials are taken out of these settings"),
    ...say(dropped, "These files are left out, as binary ones that hold a secret or too large to search"),
    ...say(tooShort, `These secrets have fewer than ${MIN_SECRET_LENGTH} characters, and are not masked`),
    ...say(
      remaining,
      "These secrets are also a name, path or setting that the home needs, and stay where they are one",
    ),
  ];
}

/** Undefined for a binary file that holds a secret, which a mask would corrupt. */
export function maskContent(content: Buffer, secrets: Secrets): Buffer | undefined {
  const masked = secrets.maskBytes(content);
  const isUtf16 = /^(fffe|feff)/.test(content.toString("hex", 0, 2));
  return masked.equals(content) || isUtf16 || !content.includes(0) ? masked : undefined;
}

/** Returns the settings' names. */
function emptyCredentials(config: Document, secrets: Secrets): string[] {
  const emptied: string[] = [];
  visit(config, {
    Pair(_, { key, value }, ancestors) {
      if (!isScalar(key) || !isScalar(value)) return;
      const [name, text] = [String(key.value), value.source ?? ""];
      const credential = CREDENTIAL.test(name) ? text : loginIn(text);
      if (!credential || credential.includes("{env:") || typeof value.value === "boolean") return;
      secrets.protect([[name, credential]]);
      value.value = credential === text ? "" : text.replace(`${credential}@`, "");
      emptied.push([...ancestors.filter(isPair).map((pair) => String(pair.key)), name].join("."));
    },
  });
  return emptied;
}

/** Masks comments and values, but no value that would then be refused, such as a port that is also a PIN. */
function maskConfig(config: Document, secrets: Secrets): string {
  const everyVariable = new Proxy({}, { get: (): string => "1" });
  const problem = (): string => {
    try {
      return parseConfig(config.toString(), "", everyVariable).routingProblem ?? "";
    } catch (error) {
      return messageOf(error);
    }
  };
  const maskComments = (node: { comment?: string | null; commentBefore?: string | null }): void => {
    node.comment &&= secrets.mask(node.comment);
    node.commentBefore &&= secrets.mask(node.commentBefore);
  };
  maskComments(config);
  visit(config, {
    Node(place, node, ancestors) {
      maskComments(node);
      if (!isScalar(node) || place === "key") return;
      if (typeof node.value !== "string" && typeof node.value !== "number") return;
      const [original, text] = [node.value, String(node.value)];
      const masked = secrets.maskField(String(ancestors.findLast(isPair)?.key), text);
      if (masked === text) return;
      const before = problem();
      node.value = masked;
      if (problem() !== before) node.value = original;
    },
  });
  return config.toString();
}

function maskDatabase(db: Database, secrets: Secrets): void {
  const onText = (name: string, mask: (text: string) => string): void =>
    db.define(name, (value) => (typeof value === "string" ? mask(value) : value));
  onText("mask_text", (text) => secrets.mask(text));
  onText("mask_json", (text) => maskJson(text, secrets) ?? text);
  onText("mask_remark", (text) => maskJson(text, secrets) ?? secrets.maskField("reason", text));
  // A task is known by its text in lower case, where a secret would not be found.
  db.run(
    "UPDATE OR REPLACE reminders SET task = lower(mask_text(text)) || substr(task, length(text) + 1) WHERE task IS NOT NULL AND text != mask_text(text)",
  );
  const columns = db.all<{ table: string; column: string }>(
    `SELECT tables.name AS "table", columns.name AS "column" FROM sqlite_schema AS tables,
      pragma_table_info(tables.name) AS columns WHERE tables.type = 'table' AND columns.type = 'TEXT'`,
  );
  for (const { table, column } of columns) {
    const mask = TEXT_COLUMN.test(column)
      ? "text"
      : JSON_COLUMN.test(column)
        ? "json"
        : REMARK_COLUMN.test(column) && "remark";
    if (!mask || table === "facts") continue;
    db.run(
      `UPDATE OR REPLACE ${table} SET ${column} = mask_${mask}(${column}) WHERE ${column} != mask_${mask}(${column})`,
    );
  }
  const facts = "SELECT rowid AS id, rtrim(kind || ':' || subject, ':') AS key, value FROM facts";
  for (const { id, key, value } of db.all<{ id: number; key: string; value: string }>(facts)) {
    db.run("UPDATE facts SET value = ? WHERE rowid = ?", secrets.stringify(JSON.parse(value), key), id);
  }
  db.exec("PRAGMA journal_mode = DELETE; VACUUM");
}

/** Undefined unless the text is a JSON object or list. */
function maskJson(text: string, secrets: Secrets): string | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined;
  try {
    const value: unknown = JSON.parse(text);
    const masked = secrets.stringify(value);
    return masked === JSON.stringify(value) ? text : masked;
  } catch {
    return undefined;
  }
}

/** Returns the paths of the files that it removed. */
function maskFiles(stage: Home, folder: string, secrets: Secrets): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, secrets.maskName(entry.name));
    if (path === stage.database || path === stage.config) return [];
    renameSync(join(folder, entry.name), path);
    if (entry.isDirectory() && entry.name !== ".git") return maskFiles(stage, path, secrets);
    // The packed history of a repository among the files cannot be searched.
    const isKept = entry.isSymbolicLink() || (entry.isFile() && maskFile(path, secrets));
    if (!isKept) rmSync(path, { recursive: true });
    return isKept ? [] : relative(stage.root, path);
  });
}

/** Returns whether the file is now free of secrets. */
function maskFile(path: string, secrets: Secrets): boolean {
  const { size, mode } = statSync(path);
  if (size > MAX_SEARCHED_BYTES) return false;
  const content = readFileSync(path);
  let masked = maskContent(content, secrets);
  if (!masked || masked.equals(content)) return !!masked;
  if (/\.(json|canvas)$|\/daemon\.log(\.\d+)?$/.test(path)) {
    const maskLine = (line: string): string => maskJson(line, secrets) ?? secrets.mask(line);
    const text = content.toString();
    masked = Buffer.from(maskJson(text, secrets) ?? text.split("\n").map(maskLine).join("\n"));
  }
  rmSync(path);
  writeFileSync(path, masked, { mode });
  return true;
}

function secretsIn(file: string, secrets: Secrets): string[] {
  const isSearchable = existsSync(file) && statSync(file).size <= MAX_SEARCHED_BYTES;
  return isSearchable ? secrets.namesIn(readFileSync(file, "utf8")) : [];
}
