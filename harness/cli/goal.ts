import { realpathSync, statSync } from "node:fs";
import type { Home } from "../home/layout.ts";
import { misuse, RelayError } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { hasGoal, MAX_INTENT_BYTES, withGoal } from "../memory/intent.ts";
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
  if (hasGoal(readText(home.intent) ?? "")) return undefined;
  if (process.stdin.isTTY) {
    const answer = await ask("What should the agent work on?\n> ");
    if (answer) return answer;
  }
  throw misuse("There is no goal yet.", `Add --goal "…", or write it in ${home.intent}.`);
}

/** The whole file is written again, since it may have been saved in another encoding. */
export function writeGoal(home: Home, goal: string): void {
  const intent = readText(home.intent);
  const text = withGoal(intent ?? "", goal);
  if (text !== intent) {
    writeAtomic(intent === undefined ? home.intent : realpathSync(home.intent), text, { flush: true });
  }
}
