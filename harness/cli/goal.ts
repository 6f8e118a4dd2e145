import { appendFileSync, mkdirSync, statSync } from "node:fs";
import type { Home } from "../home/layout.ts";
import { RelayError } from "../lib/errors.ts";
import { readText } from "../lib/files.ts";
import { formatTime } from "../lib/units.ts";
import { MAX_INTENT_BYTES } from "../memory/intent.ts";
import { ask } from "./prompt.ts";

/** The goal to add to the intent: the given one, none if the intent has one, or else the answer to a question. */
export async function chooseGoal(home: Home, given: string | undefined): Promise<string | undefined> {
  if (
    (statSync(home.intent, { throwIfNoEntry: false })?.size ?? 0) + Buffer.byteLength(given ?? "") >
    MAX_INTENT_BYTES
  ) {
    throw new RelayError(
      `The intent would be larger than 100 KB.`,
      `Move the details from ${home.intent} into notes, and name them there.`,
    );
  }
  if (given?.trim()) return given.trim();
  if (hasGoal(home)) return undefined;
  if (process.stdin.isTTY) {
    const answer = await ask("What should the agent work on?\n> ");
    if (answer) return answer;
  }
  throw new RelayError("There is no goal yet.", `Add --goal "…", or write it in ${home.intent}.`, "misuse");
}

/** What the owner wrote before is kept; a goal that it does not hold yet is added below. */
export function writeGoal(home: Home, goal: string): void {
  const intent = readText(home.intent) ?? "";
  if (`\n${intent}\n`.includes(`\n${goal.replace(/\r\n?/g, "\n")}\n`)) return;
  const heading = hasGoal(home) ? `\n\n## The goal from ${formatTime(Date.now())} on` : intent.trim() ? "" : "# Intent";
  mkdirSync(home.kb, { recursive: true });
  appendFileSync(home.intent, `${heading}\n\n${goal}\n`);
}

function hasGoal(home: Home): boolean {
  return /\S/.test((readText(home.intent) ?? "").replace(/<!--.*?-->/gs, "").replace(/^\s*#+ *intent\s*$/im, ""));
}
