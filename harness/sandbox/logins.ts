import { closeSync, constants, fstatSync, openSync, readFileSync } from "node:fs";
import { codeOf } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import type { Login } from "./plan.ts";

const MAX_BYTES = 1 << 20;

/**
 * Returns what brings a login and its copy in step. Renewing a token ends the old one, so each side must get the
 * other's renewal, or it would be signed out. Where both have changed, the owner's holds.
 */
export function keepInStep({ owners, copy }: Login): () => void {
  let agreed: string | undefined;
  return () => {
    const [theirs, ours] = [readText(owners), readCopy(copy)];
    if (theirs !== agreed) writeAtomic(copy, theirs ?? "{}");
    else if (ours !== undefined && ours !== agreed && ours !== "{}" && isJson(ours)) {
      writeAtomic(owners, ours, { flush: true });
      agreed = ours;
      return;
    }
    agreed = theirs;
  };
}

/** The sandbox may have put a link or a pipe in its place. */
function readCopy(path: string): string | undefined {
  let file: number;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  } catch (error) {
    if (/^(ENOENT|ELOOP|EACCES|ENXIO)$/.test(codeOf(error) ?? "")) return undefined;
    throw error;
  }
  try {
    const stats = fstatSync(file);
    return stats.isFile() && stats.size < MAX_BYTES ? readFileSync(file, "utf8") : undefined;
  } finally {
    closeSync(file);
  }
}

/** One that is half written is not. */
function isJson(text: string): boolean {
  try {
    return !!JSON.parse(text);
  } catch {
    return false;
  }
}
