import { createHash } from "node:crypto";

import { join } from "node:path";
import { privateTemporaryFolder } from "../lib/files.ts";

/** macOS allows 104 bytes for a socket's path. */
const MAX_BYTES = 100;

/** Our tmux socket: in the home's `run` folder, or in a private temporary one when that path is too long. */
export function socketPath(runFolder: string): string {
  const inHome = join(runFolder, "tmux.sock");
  if (Buffer.byteLength(inHome) <= MAX_BYTES) return inHome;
  return join(privateTemporaryFolder(), `${createHash("sha256").update(runFolder).digest("hex").slice(0, 16)}.sock`);
}
