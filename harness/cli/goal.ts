import { realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../config/schema.ts";
import { withChecks } from "../goal/intent-text.ts";
import type { Home } from "../home/layout.ts";
import { misuse, RelayError } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { hasGoal, MAX_INTENT_BYTES, withGoal } from "../memory/intent.ts";
import type { Status } from "../verbs/status.ts";
import type { Client } from "./client.ts";
import { hasTerms, type Terms } from "./commands/goal.ts";
import { ask } from "./prompt.ts";

/** What `start` adds to the goal. */
export interface Addition extends Terms {
  goal?: string;
}

/** What was given, or the answers to questions if there is no goal at all. It refuses bad input, and changes nothing. */
export async function chooseGoal({ root, home }: Client, config: Config, given: Addition): Promise<Addition> {
  const tooLarge = new RelayError(
    `The intent would be larger than 100 KB.`,
    `Move the details from ${home.intent} into notes, and name them there.`,
  );
  if ((statSync(home.intent, { throwIfNoEntry: false })?.size ?? 0) > MAX_INTENT_BYTES) throw tooLarge;
  if (given.until !== undefined) await (await import("../verbs/goal.ts")).deadlineOf(config, given.until);
  const intent = readText(home.intent) ?? templateOf(root);
  const chosen = { ...given, goal: given.goal?.trim() };
  if (!chosen.goal && !hasGoal(intent)) {
    chosen.goal = process.stdin.isTTY ? await ask("What should the agent work on?\n> ") : "";
    if (!chosen.goal) throw misuse("There is no goal yet.", `Add --goal "…", or write it in ${home.intent}.`);
    if (!chosen.doneWhen && !config.relay.done_when) {
      const command = await ask("Which command shows that it is done, such as `npm test`? Enter skips this.\n> ");
      if (command) chosen.doneWhen = [command];
    }
  }
  const next = withChecks(chosen.goal ? withGoal(intent, chosen.goal) : intent, chosen.doneWhen ?? []);
  if (Buffer.byteLength(next) > MAX_INTENT_BYTES) throw tooLarge;
  return chosen;
}

/** Puts it in force in a home that has no daemon. */
export async function setGoal(client: Client, { goal, ...terms }: Addition): Promise<void> {
  const { root, home } = client;
  const intent = readText(home.intent);
  // The verb takes all or nothing, but it needs an intent to add to, and opening the home costs time.
  const isByVerb = hasTerms(terms) && hasGoal(intent ?? "");
  const text = goal && !isByVerb ? withGoal(intent ?? templateOf(root), goal) : intent;
  // The whole file is written again, since it may have been saved in another encoding.
  if (text && text !== intent) {
    writeAtomic(intent === undefined ? home.intent : realpathSync(home.intent), text, { flush: true });
  }
  if (hasTerms(terms)) await client.call("add_goal", { goal: isByVerb ? goal : undefined, ...terms });
}

/** Leads an owner who has no criteria to write some. An unreadable mark has its alert. */
export function criteriaAdvice({ agents: [main] }: Status, home: Home): string {
  if (main?.goal?.criteria.some(({ own }) => !own)) return `The goal is in ${home.intent}`;
  return `The goal has no criteria, so it cannot be verified. Add a check with \`relaygent goal --done-when "npm test"\`,\nor list criteria under "## Done when" in ${home.intent}`;
}

function templateOf(root: string): string {
  return readText(join(root, "kb-template/intent.md"))?.trimEnd() ?? "";
}
