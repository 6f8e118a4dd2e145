import { EventEmitter } from "node:events";
import { statSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../home/layout.ts";
import type { Alerts } from "../inbox/alerts.ts";
import { misuse, RelayError } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { formatTime } from "../lib/units.ts";
import { lastGeneration } from "../relay/record/generations.ts";
import type { Database } from "../store/database.ts";
import type { EventData, EventLog } from "../store/events.ts";

export const MAX_INTENT_BYTES = 100_000;
/** An editor may empty or remove the file for a moment while it saves. */
const SAVE_MS = 1000;

interface Surroundings {
  db: Database;
  home: Home;
  alerts: Alerts;
  events: EventLog;
  /** Whether an agent's command or a job that could reach the file was running at that time. */
  wasWithinReach(at: number): boolean;
}

export interface IntentChange {
  before: string;
  /** It came through a command of the owner's, and not only by a change of the file. */
  byOwner: boolean;
}

export function checkIntent(text: string): void {
  if (!text.trim() || Buffer.byteLength(text) > MAX_INTENT_BYTES) {
    throw misuse("The intent must have some text, and at most 100 KB.");
  }
}

export function hasGoal(intent: string): boolean {
  return /\S/.test(intent.replace(/<!--.*?-->/gs, "").replace(/^\s*#+ *intent\s*$/im, ""));
}

/** What the owner wrote before is kept; a goal that it does not hold yet is added below. */
export function withGoal(intent: string, given: string): string {
  const goal = given.trim().replace(/\r\n?/g, "\n");
  if (`\n${intent}\n`.includes(`\n${goal}\n`)) return intent;
  const heading = hasGoal(intent)
    ? `\n\n## The goal from ${formatTime(Date.now())} on`
    : intent.trim()
      ? ""
      : "# Intent";
  return `${intent}${heading}\n\n${goal}\n`;
}

/**
 * The owner's intent: the text in force, and a change that is held because an agent may have made it.
 * The file itself is written only when the owner says so.
 */
export class Intent extends EventEmitter<{ accepted: [text: string, change: IntentChange] }> {
  readonly #db: Database;
  readonly #home: Home;
  readonly #alerts: Alerts;
  readonly #events: EventLog;
  readonly #wasWithinReach: Surroundings["wasWithinReach"];
  #reviewed = "";

  constructor({ db, home, alerts, events, wasWithinReach }: Surroundings) {
    super();
    this.#db = db;
    this.#home = home;
    this.#alerts = alerts;
    this.#events = events;
    this.#wasWithinReach = wasWithinReach;
  }

  text(): string {
    return this.#db.recall("intent") ?? readText(this.#home.intent) ?? "";
  }

  held(): string | undefined {
    return this.#db.recall("intent-held");
  }

  /** Accepts or holds a change of the file that is at least `minAgeMs` old. Costs one `stat` when there is none. */
  review(minAgeMs = 0): void {
    const stats = statSync(this.#home.intent, { throwIfNoEntry: false });
    const stamp = `${stats?.ino} ${stats?.ctimeMs} ${stats?.size}`;
    const age = Date.now() - (stats?.ctimeMs ?? 0);
    if (stamp === this.#reviewed || (minAgeMs && Math.abs(age) < minAgeMs)) return;
    const text = stats && stats.size <= MAX_INTENT_BYTES ? readText(this.#home.intent) : undefined;
    if (!text?.trim()) return this.#unusable(stamp, (stats?.size ?? 0) > MAX_INTENT_BYTES);
    this.#alerts.clear("intent:unusable");
    const accepted = this.#db.recall("intent");
    if (accepted === undefined || accepted.trim() === text.trim()) {
      this.#settle(text);
    } else if (this.held() !== undefined || this.#wasWithinReach(stats?.ctimeMs ?? 0)) {
      if (text !== this.held()) this.#record("held", text);
      this.#db.remember("intent-held", text);
      const remedy = "See it with `relaygent intent`, then `relaygent intent accept` or `reject`.";
      this.#alerts.raise(
        "intent:held",
        `intent.md changed during a command of the agent's that could reach it, so the change is held. ${remedy}`,
      );
    } else {
      this.#putInForce(text, false);
    }
    // Only now, so that a change which could not be stored is looked at again.
    this.#reviewed = stamp;
  }

  /** A text that the owner saved through us needs no review. */
  replace(text: string, bytes: string | Buffer = text): void {
    checkIntent(text);
    const before = this.text();
    writeAtomic(this.#home.intent, bytes);
    if (text.trim() === before.trim()) this.#settle(text);
    else this.#putInForce(text);
  }

  /** The text to build a change on, which a held change would make uncertain. */
  settledText(): string {
    this.review();
    if (this.held() === undefined) return this.text();
    throw new RelayError(
      "The goal was not added, because a change of the intent is held.",
      "Run `relaygent intent accept` or `reject`, and then this again.",
    );
  }

  amend(change: (text: string) => string): void {
    const text = change(this.settledText());
    if (text !== this.text()) this.replace(text);
  }

  accept(): void {
    this.#putInForce(this.#requireHeld());
  }

  /** Restores the file, and returns where the rejected text was saved: it may hold an edit of the owner's. */
  reject(): string {
    const saved = join(this.#home.files, `rejected-intent-${Date.now()}.md`);
    writeAtomic(saved, this.#requireHeld());
    writeAtomic(this.#home.intent, this.text());
    this.#settle(this.text());
    return saved;
  }

  #unusable(stamp: string, tooLarge: boolean): void {
    this.#reviewed = stamp;
    const problem = tooLarge ? "is larger than 100 KB" : "is empty or missing";
    setTimeout(() => {
      if (this.#reviewed !== stamp) return;
      this.#alerts.raise(
        "intent:unusable",
        `${this.#home.intent} ${problem}, so its last text stays in force. \`relaygent intent\` shows that.`,
      );
    }, SAVE_MS).unref();
  }

  #requireHeld(): string {
    this.review();
    const held = this.held();
    if (held === undefined) throw new RelayError("No change of the intent is held.");
    return held;
  }

  #putInForce(text: string, byOwner = true): void {
    const before = this.#db.recall("intent") ?? "";
    this.#db.transaction(() => {
      this.#record("accepted", text);
      this.#db.remember("intent-held", undefined);
      this.#settle(text);
      this.emit("accepted", text, { before, byOwner });
    });
  }

  #record(outcome: EventData["intent"]["outcome"], text: string): void {
    const [before, after] = [(this.#db.recall("intent") ?? "").split("\n"), text.split("\n")];
    const only = (sign: string, lines: string[], others: Set<string>): string[] =>
      lines.filter((line) => line.trim() && !others.has(line)).map((line) => `${sign} ${line}`);
    const changes = [...only("-", before, new Set(after)), ...only("+", after, new Set(before))];
    const generation = lastGeneration(this.#db, "main") || 1;
    this.#events.add({ agent: "main", generation }, "intent", {
      outcome,
      text: changes.join("\n") || "Lines were moved or repeated.",
    });
  }

  /** Makes `text` the one in force, which ends a change that was still held. */
  #settle(text: string): void {
    const held = this.held();
    if (held !== undefined) this.#record("rejected", held);
    this.#db.remember("intent", text);
    this.#db.remember("intent-held", undefined);
    this.#alerts.clear("intent:held");
  }
}
