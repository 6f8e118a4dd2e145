import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isInside, readText } from "../lib/files.ts";
import type { Call, Launch } from "./engine.ts";
import { sessionFile } from "./launch.ts";

/** A plan mode asks about every call that writes, whatever the owner has allowed. These need no answer from them. */
export interface PlanningRules {
  tools: string[];
  /** Markdown in the knowledge base, which includes the letter. */
  notes: boolean;
  /** Tools that are for a person at the terminal to approve, for as long as one is there. */
  unattended: string[];
}

const FILE = "planning.json";

export function writePlanningRules(launch: Launch, rules: PlanningRules): void {
  sessionFile(launch, FILE, JSON.stringify(rules));
}

/** Who must approve this call of a session in plan mode. */
export function approverOf({ tool, file }: Call, folder: string, kb: string): "nobody" | "terminal" | "owner" {
  const text = readText(join(folder, FILE));
  if (!text) return "owner";
  const { tools, notes, unattended } = JSON.parse(text) as PlanningRules;
  const isNote = file?.endsWith(".md") && isInside(realpathSync(kb), resolved(file));
  if (tools.includes(tool) || (notes && isNote)) return "nobody";
  return unattended.includes(tool) ? "terminal" : "owner";
}

/** A link in the knowledge base may lead out of it. */
function resolved(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(resolved(dirname(path)), basename(path));
}
