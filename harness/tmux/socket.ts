import { createHash } from "node:crypto";
import { lstatSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { RelayError } from "../lib/errors.ts";

/** macOS allows 104 bytes for a socket's path. */
const MAX_BYTES = 100;

/** Our tmux socket: in the home's `run` folder, or in a private temporary one when that path is too long. */
export function socketPath(runFolder: string): string {
  const inHome = join(runFolder, "tmux.sock");
  if (Buffer.byteLength(inHome) <= MAX_BYTES) return inHome;
  const folder = `/tmp/relaygent-${process.getuid?.()}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { uid, mode } = lstatSync(folder);
  if (uid !== process.getuid?.() || mode & 0o077) {
    throw new RelayError(`${folder} is not private to you.`, "Remove it, or use a shorter RELAYGENT_HOME.");
  }
  return join(folder, `${createHash("sha256").update(runFolder).digest("hex").slice(0, 16)}.sock`);
}
