import { createHash, randomUUID } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { selfCommand } from "../home/install.ts";
import type { Home } from "../home/layout.ts";
import { privateTemporaryFolder, readText, writeAtomic } from "../lib/files.ts";
import { isPlain, joinLimits, type Limits, mayRead, mayWrite, withPaths } from "./limits.ts";

/** The exit status of a sandbox that did not start, as a shell gives it for a program that did not. */
export const NOT_STARTED = 126;

/** An engine's sign-in, of which the sandbox has a copy. */
export interface Login {
  owners: string;
  copy: string;
}

/** All that a supervisor needs to know. */
export interface Plan {
  argv: string[];
  cwd: string;
  /** Set inside alone, so that they cannot steer the supervisor. */
  env: Record<string, string>;
  unset: string[];
  /** Where the supervisor finds its own programs. */
  path: string;
  limits: Limits;
  logins: Login[];
  /** The folder through which a home's sandboxes share hosts and ports, and the file that takes this one's refusals. */
  shared: string;
  refusals: string;
  /** Where it makes its own scratch folder. */
  temporary: string;
  /** Ports of this machine that it must not take, even while they are free. */
  reserved: number[];
}

/** The command line that carries out a plan, once. */
export function commandFor(root: string, plan: Omit<Plan, "path">): string[] {
  const file = join(plan.shared, "plans", `${randomUUID()}.json`);
  writeAtomic(file, JSON.stringify({ ...plan, path: process.env.PATH }));
  return selfCommand(root, "internal", "confine", file);
}

export function sharedFolderOf({ run }: Pick<Home, "run">): string {
  return join(run, "sandbox");
}

/** Short, since sockets are made in it. */
export function temporaryFolderOf({ root }: Pick<Home, "root">): string {
  return join(realpathSync(privateTemporaryFolder()), createHash("sha256").update(root).digest("hex").slice(0, 10));
}

/** The limits as Linux can mount them at this moment: with what exists, and without the sockets that others listen on. */
export function mountable(limits: Limits): Limits {
  if (process.platform !== "linux") return limits;
  const sockets = readText("/proc/net/unix")?.match(/(?<=^\S+ \S+ \S+ \S+ \S+ \S+ +\d+ )\/.*$/gm) ?? [];
  const open = [...new Set(sockets)]
    .flatMap((path) => (existsSync(path) ? realpathSync(path) : []))
    .filter((path) => mayRead(limits, path) && !mayWrite(limits, path) && !path.startsWith("/dev/"));
  const present = (paths: string[]): string[] => paths.filter((path) => isPlain(path) && existsSync(path));
  return withPaths(joinLimits(limits, { hide: open.sort() }), present);
}
