import { dirname, join } from "node:path";
import { readText, statsOf, writeAtomic } from "../../lib/files.ts";
import { type Limits, mayWrite } from "../../sandbox/limits.ts";
import type { Services } from "../services.ts";

type Needs = Pick<Services, "config" | "goals">;

/** The limits that a session was started with, and how to tell that they no longer hold. */
export interface Standing {
  limits: Limits;
  terms: string;
  /** By path, which file was there. */
  files: Record<string, string>;
}

const FILE = "sandbox.json";
const standings = new WeakMap<object, Standing | undefined>();

export function saveStanding(services: Needs, folder: string, limits: Limits): void {
  // On Linux a guard is a mount, which ends when someone outside replaces the file, as editors and git do.
  const guarded = limits.guard.filter((path) => mayWrite(limits, dirname(path)) && statsOf(path)?.isFile());
  const absent = limits.hide.filter((path) => !statsOf(path));
  const branches = limits.write.filter((path) => path.endsWith("/refs/heads/relaygent"));
  const watched = process.platform === "linux" ? [...guarded, ...absent, ...branches] : [];
  const files = Object.fromEntries(watched.map((path) => [path, identityOf(path)]));
  writeAtomic(join(folder, FILE), JSON.stringify({ limits, terms: termsOf(services), files } satisfies Standing));
}

/** Undefined for a session that is not confined. It must have been launched. */
export function standingOf(live: { folder: string }): Standing | undefined {
  if (!standings.has(live)) {
    const text = readText(join(live.folder, FILE));
    standings.set(live, text === undefined ? undefined : (JSON.parse(text) as Standing));
  }
  return standings.get(live);
}

/** Whether a session needs a new process, to have the limits that are now wanted. */
export function isOutdated(services: Needs, live: { folder: string }): boolean {
  const standing = standingOf(live);
  if (!standing || !services.config.agent.sandbox) return !!standing !== services.config.agent.sandbox;
  const { terms, files } = standing;
  return terms !== termsOf(services) || Object.entries(files).some(([path, was]) => identityOf(path) !== was);
}

function termsOf({ config: { sandbox }, goals }: Needs): string {
  return JSON.stringify([sandbox.read, sandbox.write, goals.protectedFiles().patterns]);
}

function identityOf(path: string): string {
  const stats = statsOf(path);
  return stats ? `${stats.ino} ${stats.birthtimeMs}` : "";
}
