import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { codeOf, RelayError } from "./errors.ts";

/** A folder that is gone, or closed to us, has nothing of the agent's. */
const OUT_OF_REACH = /^(ENOENT|ENOTDIR|EACCES|EPERM|ELOOP|ENAMETOOLONG)$/;

/** Folders that a confined program can write. A link in one must not lead us where that program cannot go. */
const fenced = new Set<string>();

/** The file's text with Unix line ends, or undefined when there is no such file. It is UTF-8, or what its byte order mark says. */
export function readText(path: string): string | undefined {
  try {
    assertWithinFence(path, path);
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
  assertWithinFence(path, dirname(path));
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${process.pid}.tmp`;
  try {
    // Whatever has the draft's name already may be a link.
    rmSync(draft, { force: true });
    writeFileSync(draft, content, { mode: 0o600, flush, flag: "wx" });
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

export function statsOf(path: string): Stats | undefined {
  return withinReach(() => lstatSync(path, { throwIfNoEntry: false }));
}

export function withinReach<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (OUT_OF_REACH.test(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

/** A path with its links resolved, as far as it exists. */
export function resolved(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(resolved(dirname(path)), basename(path));
}

export function fence(folder: string, on: boolean): void {
  if (on) fenced.add(folder);
  else fenced.delete(folder);
}

/** A short path that only this user can enter. */
export function privateTemporaryFolder(): string {
  const folder = `/tmp/relaygent-${process.getuid?.()}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { uid, mode } = lstatSync(folder);
  if (uid !== process.getuid?.() || mode & 0o077) {
    throw new RelayError(`${folder} is not private to you.`, "Remove it.");
  }
  return folder;
}

function assertWithinFence(path: string, followed: string): void {
  for (const folder of fenced) {
    if (!path.startsWith(`${folder}/`) || isInside(resolved(folder), resolved(followed))) continue;
    throw new RelayError(`${path} links to outside ${folder}, which the sandbox forbids.`, "Make it a plain file.");
  }
}
