import { randomBytes, timingSafeEqual } from "node:crypto";
import { statSync } from "node:fs";
import * as z from "zod";
import { RelayError } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";

const TOKEN_PATTERN = "rlg_[\\w-]{32}";
/** Masking a shorter value would garble ordinary text. */
export const MIN_SECRET_LENGTH = 4;

/** Our tokens have one shape, so that they can be masked without a list of them. */
export function newToken(): string {
  return `rlg_${randomBytes(24).toString("base64url")}`;
}

/** Compares in a time that says nothing of where the two differ. */
export function isSameSecret(offered: string | undefined, known: string): boolean {
  const [a, b] = [Buffer.from(offered ?? ""), Buffer.from(known)];
  return offered !== undefined && a.length === b.length && timingSafeEqual(a, b);
}

/** The values in `secrets.json`, and their masking in any text that is kept or sent. */
export class Secrets {
  readonly #file: string;
  readonly #ownerToken: string;
  #stamp = "";
  #names = new Map<string, string>();
  #pattern = new RegExp(TOKEN_PATTERN, "g");

  constructor(file: string, ownerToken: string) {
    this.#file = file;
    this.#ownerToken = ownerToken;
    this.refresh();
  }

  all(): Map<string, string> {
    try {
      const stored: unknown = JSON.parse(readText(this.#file)?.trim() || "{}");
      return new Map(Object.entries(z.record(z.string(), z.string()).parse(stored)));
    } catch {
      // The parser's own message would quote the file.
      throw new RelayError(`${this.#file} is not a JSON object of names and texts.`, "Correct it; it was not changed.");
    }
  }

  set(name: string, value: string | undefined): void {
    const values = this.all();
    if (value === undefined) values.delete(name);
    else values.set(name, value);
    writeAtomic(this.#file, `${JSON.stringify(Object.fromEntries(values), null, 2)}\n`, { flush: true });
    this.refresh();
  }

  mask(text: string): string {
    return text.replace(this.#pattern, (value) => `[secret:${this.#names.get(value) ?? "token"}]`);
  }

  /** JSON with every string in it masked. */
  stringify(value: unknown): string {
    return JSON.stringify(value, (_, inner: unknown) => (typeof inner === "string" ? this.mask(inner) : inner));
  }

  /** Picks up hand edits. A value stays masked after it is deleted, and while the file is broken. */
  refresh(): void {
    const stats = statSync(this.#file, { throwIfNoEntry: false });
    const stamp = `${stats?.ino} ${stats?.mtimeMs}`;
    if (stamp === this.#stamp) return;
    this.#stamp = stamp;
    let values = new Map<string, string>();
    try {
      values = this.all();
    } catch {
      // Every use of the secrets reports the broken file.
    }
    this.protect([...values, ["token", this.#ownerToken]]);
  }

  /** Masks these values from now on, each under its name. */
  protect(values: [name: string, value: string][]): void {
    for (const [name, value] of values) {
      if (value.length < MIN_SECRET_LENGTH) continue;
      // Tools number the lines that they print, so each long line of a key is masked by itself too.
      const lines = value.split(/\r?\n/).filter((line) => line.length >= 16 && !line.startsWith("-----"));
      for (const form of [value, JSON.stringify(value).slice(1, -1), ...lines]) this.#names.set(form, name);
    }
    const longestFirst = [...this.#names.keys()].sort((a, b) => b.length - a.length);
    const literals = longestFirst.map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    this.#pattern = new RegExp([...literals, TOKEN_PATTERN].join("|"), "g");
  }
}
