import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isScalar, parseDocument, visit } from "yaml";
import { loginIn } from "../config/credentials.ts";
import { readText } from "../lib/files.ts";
import { Database } from "../store/database.ts";
import { MIGRATIONS } from "../store/migrations/index.ts";
import type { Home } from "./layout.ts";
import { Secrets } from "./secrets.ts";

/** Wider than our own settings, since the agent's variables are here too. `MAX_TOKENS` is a count, and `tls_key` a path. */
const CREDENTIAL = /token(?!s)|password|secret|(?<!tls.?)key$/i;
/** A larger file is a download, and too long for a string. */
const MAX_TEXT_BYTES = 256 << 20;
const TEXT_COLUMNS = {
  events: ["data"],
  messages: ["body", "answer"],
  generations: ["letter", "note"],
  questions: ["text", "answer"],
  reminders: ["text"],
  jobs: ["command"],
  pins: ["text"],
  alerts: ["text"],
  facts: ["value"],
  agents: ["state"],
  members: ["member"],
  traces: ["detail"],
  lines: ["text"],
  rooms: ["topic"],
  chat_messages: ["message"],
  chat_outbox: ["errand"],
};

/** Takes the credentials out of a copy of a home, and masks them wherever else it holds them. */
export function removeSecrets(stage: Home, secrets: Secrets): void {
  const config = parseDocument(readText(stage.config) ?? "");
  visit(config, {
    Pair(_, { key, value }) {
      if (!isScalar(key) || !isScalar(value)) return;
      const [name, text] = [String(key.value), value.source ?? ""];
      const credential = CREDENTIAL.test(name) ? text : loginIn(text);
      if (!credential || credential.includes("{env:") || typeof value.value === "boolean") return;
      secrets.protect([[name, credential]]);
      value.value = credential === text ? "" : text.replace(`${credential}@`, "");
    },
  });
  if (existsSync(stage.config) && !config.errors.length) {
    rmSync(stage.config);
    writeFileSync(stage.config, config.toString(), { mode: 0o600 });
  }
  const db = new Database(stage.database, MIGRATIONS);
  secrets.protect([["irc.password", db.recall<string>("irc-password") ?? ""]]);
  db.remember("irc-password", undefined);
  db.define("mask", (text) => (typeof text === "string" ? secrets.mask(text) : text));
  for (const [table, columns] of Object.entries(TEXT_COLUMNS)) {
    for (const column of columns) {
      db.run(`UPDATE OR REPLACE ${table} SET ${column} = mask(${column}) WHERE ${column} != mask(${column})`);
    }
  }
  db.exec("PRAGMA journal_mode = DELETE; VACUUM");
  db.close();
  for (const entry of readdirSync(stage.root, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    const isText = entry.isFile() && path !== stage.database && statSync(path).size <= MAX_TEXT_BYTES;
    const text = isText ? readFileSync(path, "utf8") : "";
    if (secrets.mask(text) !== text) writeFileSync(path, secrets.mask(text));
  }
}
