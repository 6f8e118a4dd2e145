import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { codeOf, RelayError } from "./errors.ts";

/** The file's text with Unix line ends, or undefined when there is no such file. It is UTF-8, or what its byte order mark says. */
export function readText(path: string): string | undefined {
  try {
    // Reading a named pipe would never return.
    if (!statSync(path).isFile()) throw new RelayError(`${path} is not a plain file.`, "Move it away.");
    return legacyHookDecode(readFileSync(path)).replace(/\r\n?/g, "\n");
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

/** The paths in a folder. One that does not exist has none. */
export function pathsIn(folder: string, recursive = false): string[] {
  const names = existsSync(folder) ? readdirSync(folder, { recursive, encoding: "utf8" }) : [];
  return names.map((name) => join(folder, name));
}

/** Replaces a private file in one step, so that a reader or a crash never meets half of it. */
export function writeAtomic(path: string, content: string | Buffer, { flush = false } = {}): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(draft, content, { mode: 0o600, flush });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith("../") && !isAbsolute(way);
}

/** The absolute form of a path as a person writes it, where `~` is their home folder. */
export function absolute(base: string, path: string): string {
  return resolve(base, path.replace(/^~(?=\/|$)/, homedir()));
}
