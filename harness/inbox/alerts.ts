import { EventEmitter } from "node:events";
import type { Secrets } from "../home/secrets.ts";
import type { Database } from "../store/database.ts";
import type { AlertKey } from "./alert-cause.ts";

export interface Alert {
  /** Names the cause. While one is open, the same cause raises no other. */
  key: AlertKey;
  text: string;
  raisedAt: number;
  clearedAt: number | null;
}

/** What the owner must know. Open alerts live in memory as well, because a failing database is one of them. */
export class Alerts extends EventEmitter<{ change: [Alert] }> {
  readonly #db: Database;
  readonly #secrets: Secrets;
  readonly #open: Map<AlertKey, Alert>;

  constructor(db: Database, secrets: Secrets) {
    super();
    this.#db = db;
    this.#secrets = secrets;
    const open = db.all<Alert>("SELECT key, text, raisedAt, clearedAt FROM alerts WHERE clearedAt IS NULL");
    this.#open = new Map(open.map((alert) => [alert.key, alert]));
  }

  open(): Alert[] {
    return [...this.#open.values()];
  }

  isOpen(key: AlertKey): boolean {
    return this.#open.has(key);
  }

  /** Newest first. */
  history(limit: number): Alert[] {
    return this.#db.all<Alert>("SELECT key, text, raisedAt, clearedAt FROM alerts ORDER BY id DESC LIMIT ?", limit);
  }

  /** What was told and never stood open, newest first. */
  told(limit: number): (Alert & { id: number })[] {
    return this.#db.all(
      "SELECT * FROM alerts WHERE clearedAt = raisedAt ORDER BY raisedAt DESC, id DESC LIMIT ?",
      limit,
    );
  }

  /** The last ones of one cause within a period, oldest first. */
  under(key: AlertKey, since: number, until: number, limit: number): (Alert & { id: number })[] {
    const sql =
      "SELECT * FROM alerts WHERE key = ? AND raisedAt BETWEEN ? AND ? ORDER BY raisedAt DESC, id DESC LIMIT ?";
    return this.#db.all<Alert & { id: number }>(sql, key, since, until, limit).reverse();
  }

  /** Returns whether the cause is new. An open alert only takes the new text. */
  raise(key: AlertKey, given: string): boolean {
    const known = this.#open.get(key);
    const text = this.#secrets.mask(given);
    if (known?.text === text) return false;
    const alert = { key, text, raisedAt: known?.raisedAt ?? Date.now(), clearedAt: null };
    this.#open.set(key, alert);
    const sql = `INSERT INTO alerts (key, text, raisedAt) VALUES (?1, ?2, ?3)
      ON CONFLICT (key) WHERE clearedAt IS NULL DO UPDATE SET text = ?2`;
    this.#store(sql, key, text, alert.raisedAt);
    if (!known) this.emit("change", alert);
    return !known;
  }

  clear(key: AlertKey): void {
    const alert = this.#open.get(key);
    if (!alert) return;
    this.#open.delete(key);
    this.#store("UPDATE alerts SET clearedAt = ? WHERE key = ? AND clearedAt IS NULL", Date.now(), key);
    this.emit("change", { ...alert, clearedAt: Date.now() });
  }

  /** Tells the owner something once. It goes wherever alerts go, and never stands open. */
  tell(key: AlertKey, text: string): void {
    this.emit("change", this.keep(key, text));
  }

  /** Puts something that was told into the history. */
  keep(key: AlertKey, given: string): Alert {
    const alert = { key, text: this.#secrets.mask(given), raisedAt: Date.now(), clearedAt: null };
    this.#store(
      "INSERT INTO alerts (key, text, raisedAt, clearedAt) VALUES (?1, ?2, ?3, ?3)",
      key,
      alert.text,
      alert.raisedAt,
    );
    return alert;
  }

  /** Raises the alert if there is a text, and clears it if there is none. */
  set(key: AlertKey, text: string | undefined | false): void {
    if (text) this.raise(key, text);
    else this.clear(key);
  }

  /** Makes `wanted` the only open alerts whose keys start with `prefix`. */
  setAll(prefix: `${AlertKey}:`, wanted: Map<string, string>): void {
    for (const key of this.#open.keys()) {
      if (key.startsWith(prefix) && !wanted.has(key.slice(prefix.length))) this.clear(key);
    }
    for (const [name, text] of wanted) this.raise(`${prefix}${name}`, text);
  }

  #store(sql: string, ...values: (string | number)[]): void {
    try {
      this.#db.run(sql, ...values);
    } catch {
      // The alert is still shown and sent; only its history is lost.
    }
  }
}
