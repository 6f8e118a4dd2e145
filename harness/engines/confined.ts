import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Config } from "../config/schema.ts";
import { pathsIn } from "../lib/files.ts";
import type { Limits } from "../sandbox/limits.ts";
import type { Login } from "../sandbox/plan.ts";

/** The part of a session's folder that the session itself may write. */
export const OWN = "own";

/** The APIs of the vendors that engines with many providers are most often used with. */
export const VENDORS = [
  "api.anthropic.com console.anthropic.com platform.claude.com api.openai.com auth.openai.com chatgpt.com",
  "generativelanguage.googleapis.com openrouter.ai api.x.ai api.groq.com api.mistral.ai api.deepseek.com",
].flatMap((line) => line.split(" "));

/** Where an engine is about to run in a sandbox. */
export interface Place {
  config: Config;
  cwd: string;
  /** The session's folder, one that lasts as long as the agent, and its temporary one. */
  folder: string;
  kept: string;
  temporary: string;
  /** It must not see the other conversations of its folder. */
  apart: boolean;
}

/** What an engine needs there. */
export interface Needs extends Partial<Limits> {
  env?: Record<string, string>;
  logins?: Login[];
  /** The owner's credentials that it signs in with. */
  variables?: RegExp;
}

/**
 * For a folder in which an engine keeps both its data and what it runs: all that is there is guarded but for `data`.
 * `settings` are made first, with the content that means nothing (none for a folder), since Linux guards only what exists.
 */
export function dataOnly(folder: string, data: RegExp, settings: Record<string, string | null>): Partial<Limits> {
  for (const [name, content] of Object.entries(settings)) {
    const path = join(folder, name);
    mkdirSync(content === null ? path : dirname(path), { recursive: true });
    if (content !== null && !existsSync(path)) writeFileSync(path, content, { mode: 0o600 });
  }
  return { write: [folder], guard: pathsIn(folder).filter((path) => !data.test(basename(path))) };
}
