import { randomBytes, timingSafeEqual } from "node:crypto";
import { statSync } from "node:fs";
import * as z from "zod";
import { RelayError } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";

const TOKEN_PATTERN = "rlg_[\\w-]{32}";
/** Masking a shorter value would garble ordinary text. */
export const MIN_SECRET_LENGTH = 4;

/** A short word or number, which Relaygent's own names and states may hold by chance. */
const COMMON = /^([a-z-]{1,12}|\d{1,6})$/;
/** Fields whose values the program acts on. */
const NAME_FIELD =
  /^(agent|name|parent|circle|branch|engine|model|profile|event|kind|type|state|stage|cause|by|reason|author|sender|source|letter|fallbackStage|tool|subagent|session|conversation|platform|chat|thread|node|level|telemetry:salt|id|.*[_-]id|.*Id)$/;
const PATH_FIELD = /^(home|cwd|worktree|letter|transcript)$/;
/** All that lies below these is someone else's data, whatever its fields are called. */
const FOREIGN_FIELD = /^(input|result|env)$/;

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
  /** Each value as the bytes of a file, read as Latin-1, with what replaces it. */
  #inFiles: { masks: Map<string, string>; pattern: RegExp } | undefined;

  constructor(file: string, ownerToken: string) {
    this.#file = file;
    this.#ownerToken = ownerToken;
    this.refresh();
  }

  all(): Map<string, string> {
    try {
      const stored: unknown = JSON.parse(readText(this.#file) ?? "{}");
      return new Map(Object.entries(z.record(z.string(), z.string()).parse(stored)));
    } catch {
      // The parser's own message would quote the file.
      throw new RelayError(
        `${this.#file} is not a JSON object of names and texts.`,
        "Correct, restore or delete it; it was not changed.",
      );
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
    return text.replace(this.#pattern, (value) => this.#maskFor(value));
  }

  /** Masks a file's content, in UTF-8 or UTF-16, and leaves every other byte as it is. */
  maskBytes(content: Buffer): Buffer {
    if (!this.#inFiles) {
      const forms = [...this.#names.keys()].flatMap((value) =>
        (["utf8", "utf16le"] as const).map((encoding) => {
          const bytesOf = (text: string): string => {
            const bytes = Buffer.from(text, encoding).toString("latin1");
            // Without its last zero, Latin text reads the same in either byte order.
            return bytes.endsWith("\0") && value.charCodeAt(value.length - 1) < 256 ? bytes.slice(0, -1) : bytes;
          };
          return [bytesOf(value), bytesOf(this.#maskFor(value))] as const;
        }),
      );
      this.#inFiles = { masks: new Map(forms), pattern: patternOf(forms.map(([form]) => form)) };
    }
    const { masks, pattern } = this.#inFiles;
    const masked = content.toString("latin1").replace(pattern, (form) => masks.get(form) ?? maskOf("token"));
    return Buffer.from(masked, "latin1");
  }

  /** Masks a name, which must go on naming the same thing when a secret happens to be `main` or `1234`. */
  maskName(name: string): string {
    return name.replace(this.#pattern, (value) => (COMMON.test(value) ? value : this.#maskFor(value)));
  }

  /** Masks the text of one field of a record. */
  maskField(field: string, text: string): string {
    if (PATH_FIELD.test(field) && /^\/.*$/.test(text)) return text;
    const isName = (NAME_FIELD.test(field) || PATH_FIELD.test(field)) && !/\s/.test(text);
    return isName ? this.maskName(text) : this.mask(text);
  }

  /** JSON of the same shape, with the secrets masked in it. `field` is what the value itself is called. */
  stringify(value: unknown, field = ""): string {
    return JSON.stringify(this.#maskValue(value, field, false));
  }

  /** The names of the secrets whose values are in the text. */
  namesIn(text: string): string[] {
    const values = (text.match(this.#pattern) ?? []).filter((value) => this.#maskFor(value) !== value);
    return [...new Set(values.map((value) => this.#names.get(value) ?? "token"))];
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
    // A mask stands for itself, or a secret such as `secret` would be found in it at each further masking.
    for (const name of new Set([...this.#names.values(), "token"])) this.#names.set(maskOf(name), name);
    this.#pattern = patternOf([...this.#names.keys()]);
    this.#inFiles = undefined;
  }

  #maskFor(value: string): string {
    return maskOf(this.#names.get(value) ?? "token");
  }

  #maskValue(value: unknown, field: string, isForeign: boolean): unknown {
    if (typeof value === "string") return isForeign ? this.mask(value) : this.maskField(field, value);
    if (typeof value === "number" && this.#names.has(String(value))) {
      return isForeign || !COMMON.test(String(value)) ? this.#maskFor(String(value)) : value;
    }
    if (Array.isArray(value)) return value.map((item) => this.#maskValue(item, field, isForeign));
    if (!value || typeof value !== "object" || value instanceof Date) return value;
    const entries = Object.entries(value).map(([key, inner]) => [
      // Our own fields are called by letters alone.
      /^[a-z_]+$/i.test(key) && !isForeign ? key : this.maskName(key),
      this.#maskValue(inner, key, isForeign || FOREIGN_FIELD.test(key)),
    ]);
    return Object.fromEntries(entries);
  }
}

function maskOf(name: string): string {
  return `[secret:${name}]`;
}

function patternOf(values: string[]): RegExp {
  const longestFirst = values.sort((a, b) => b.length - a.length);
  const literals = longestFirst.map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return new RegExp([...literals, TOKEN_PATTERN].join("|"), "g");
}
