import { EventEmitter } from "node:events";
import { statSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../home/layout.ts";
import type { Alerts } from "../inbox/alerts.ts";
import { RelayError } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import type { Database } from "../store/database.ts";

export const MAX_INTENT_BYTES = 100_000;
/** An editor may empty or remove the file for a moment while it saves. */
const SAVE_MS = 1000;

export function namesIntent(text: string): boolean {
  return /intent\.md/i.test(text);
}

/**
 * The owner's intent: the text in force, and a change that is held because an agent may have made it.
 * The file itself is written only when the owner says so.
 */
export class Intent extends EventEmitter<{ accepted: [text: string] }> {
  /** Each says whether a command that names the file was running at the given time. */
  readonly suspicions = new Set<(at: number) => boolean>();
  readonly #db: Database;
  readonly #home: Home;
  readonly #alerts: Alerts;
  #reviewed = "";

  constructor(db: Database, home: Home, alerts: Alerts) {
    super();
    this.#db = db;
    this.#home = home;
    this.#alerts = alerts;
  }

  text(): string {
    return this.#db.recall<string>("intent") ?? readText(this.#home.intent) ?? "";
  }

  held(): string | undefined {
    return this.#db.recall<string>("intent-held");
  }

  /** Accepts or holds a change of the file that is at least `minAgeMs` old. Costs one `stat` when there is none. */
  review(minAgeMs = 0): void {
    const stats = statSync(this.#home.intent, { throwIfNoEntry: false });
    const stamp = `${stats?.ino} ${stats?.ctimeMs} ${stats?.size}`;
    const age = Date.now() - (stats?.ctimeMs ?? 0);
    if (stamp === this.#reviewed || (minAgeMs && Math.abs(age) < minAgeMs)) return;
    const text = stats && stats.size <= MAX_INTENT_BYTES ? readText(this.#home.intent) : undefined;
    if (!text?.trim()) return this.#unusable(stamp, (stats?.size ?? 0) > MAX_INTENT_BYTES);
    this.#reviewed = stamp;
    this.#alerts.clear("intent:unusable");
    const accepted = this.#db.recall<string>("intent");
    if (accepted === undefined || accepted.trim() === text.trim()) {
      this.#settle(text);
    } else if (this.held() !== undefined || [...this.suspicions].some((covers) => covers(stats?.ctimeMs ?? 0))) {
      this.#db.remember("intent-held", text);
      const remedy = "See it with `relaygent intent`, then `relaygent intent accept` or `reject`.";
      this.#alerts.raise(
        "intent:held",
        `intent.md changed during a command of the agent's that names it, so the change is held. ${remedy}`,
      );
    } else {
      this.#putInForce(text);
    }
  }

  /** A text that the owner saved through us needs no review. */
  replace(text: string): void {
    if (!text.trim() || Buffer.byteLength(text) > MAX_INTENT_BYTES) {
      throw new RelayError("The intent must have some text, and at most 100 KB.", "", "misuse");
    }
    writeAtomic(this.#home.intent, text);
    if (text.trim() === this.text().trim()) this.#settle(text);
    else this.#putInForce(text);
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

  #putInForce(text: string): void {
    this.#db.transaction(() => {
      this.#settle(text);
      this.emit("accepted", text);
    });
  }

  #settle(text: string): void {
    this.#db.remember("intent", text);
    this.#db.remember("intent-held", undefined);
    this.#alerts.clear("intent:held");
  }
}
