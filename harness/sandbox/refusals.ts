import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname } from "node:path";
import { absolute, resolved } from "../lib/files.ts";
import { isPlain, type Limits, mayWrite, ruleFor } from "./limits.ts";

export interface Refusal {
  kind: "host" | "read" | "write";
  /** A host or a path. */
  target: string;
  /** The argument of `relaygent allow` that lifts it. Undefined for what a sandbox is there to keep. */
  remedy?: string;
}

const NOT_WRITTEN = /read-only file system|EROFS|resource busy|EBUSY|operation not permitted|EPERM/i;
const NOT_READ = /no such file|ENOENT|does not exist|permission denied|EACCES|operation not permitted|EPERM/i;
/** A quoted path, one before a colon as a shell reports it, or any absolute one. */
const PATH = /['"‘`]([^'"‘’`\n]+)['"’`]|([^\s:'"]+)(?=: [A-Z][^:]*$)|(?<![^\s(])(~?\/[^\s:'",)]+)/g;
const MAX = { lines: 20, lineChars: 1000, scannedChars: 20_000 };

/**
 * The files that a program's output complains of, and that the limits do keep from it. The system tells nobody else
 * of such a refusal. `isOurs` says which paths the owner cannot allow.
 */
export function refusalsIn(output: string, cwd: string, limits: Limits, isOurs: (path: string) => boolean): Refusal[] {
  const lines = output.slice(-MAX.scannedChars).split(/\\n|\n/);
  const complaints = lines.filter((line) => NOT_WRITTEN.test(line) || NOT_READ.test(line)).slice(0, MAX.lines);
  const found = new Map<string, Refusal>();
  for (const line of complaints) {
    const names = Array.from(
      line.slice(0, MAX.lineChars).matchAll(PATH),
      (match) => match.slice(1).find(Boolean) ?? "",
    );
    // A line may start with the path of the program that complains.
    for (const name of names.filter((each) => !line.startsWith(`${each}: `) || names.length === 1)) {
      const refusal = judge(resolved(absolute(cwd, name.replaceAll("\0", ""))), NOT_WRITTEN.test(line), limits);
      if (refusal) found.set(refusal.target, isOurs(refusal.target) ? { ...refusal, remedy: undefined } : refusal);
    }
  }
  return [...found.values()];
}

function judge(target: string, isWrite: boolean, limits: Limits): Refusal | undefined {
  const remedy = (path: string): string | undefined => (isPlain(path) ? path : undefined);
  if (ruleFor(limits, target, ["show", "write", "hide", "blank"]) === "hide") {
    return existsSync(target) ? { kind: "read", target, remedy: remedy(target) } : undefined;
  }
  if (!isWrite || mayWrite(limits, target)) return undefined;
  if (ruleFor(limits, target, ["guard", "write"]) === "guard") return { kind: "write", target };
  // Programs replace a file by way of its folder. The folders that hold everything are never offered.
  let folder = dirname(target);
  while (!existsSync(dirname(folder))) folder = dirname(folder);
  const isBroad = [resolved(homedir()), "/", "/tmp"].includes(folder);
  return { kind: "write", target, remedy: remedy(isBroad ? target : folder) };
}
