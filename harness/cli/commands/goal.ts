import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { misuse } from "../../lib/errors.ts";
import { bullets, paragraphs } from "../../lib/text.ts";
import { parseDuration } from "../../lib/units.ts";
import { dollars, type Kit, repeated, textOf } from "../kit.ts";
import { criteriaView, goalView, paintedVerdict } from "../views/goal.ts";

/** What `start` and `goal` can set beside the goal's text. */
export interface Terms {
  doneWhen?: string[];
  budget?: number;
  until?: string;
}

interface GoalOptions extends Terms {
  agent?: string;
  accept?: string[];
}

export function withTerms(command: Command): Command {
  return command
    .option("--done-when <command>", "a check that must pass; repeat it for more", repeated)
    .option("--budget <dollars>", "pause when the goal has cost this much", dollars)
    .option("--until <when>", 'pause at this time, such as "in 2d" or "friday 5pm"');
}

export function hasTerms({ doneWhen, budget, until }: Terms): boolean {
  return [doneWhen, budget, until].some((each) => each !== undefined);
}

export function addGoalCommands(kit: Kit): void {
  kit.program.commandsGroup("The goal:");
  withTerms(kit.command("goal [text...]", "show the verdict and the criteria; with a text, begin the next goal"))
    .option("--accept <path...>", "accept changes to protected or suspect files, as they are now")
    .option("--agent <name>", "whose goal to show, or whose changes to accept")
    .action((words: string[], options: GoalOptions) => goal(kit, words, options));
  kit.command("check [name]", "run the goal's checks now; exit 1 unless they pass").action(async (agent?: string) => {
    const checked = await kit.client().call("check", { agent });
    await kit.print(checked, criteriaView);
    if (checked.criteria.some(({ kind, state }) => kind !== "sentence" && state !== "pass")) process.exitCode = 1;
  });
  kit
    .command("wait [name]", "wait until the goal ends or needs you; exit 0 only if it is verified")
    .option("--timeout <duration>", "give up after this long, such as 90s or 2h", duration)
    .action((agent: string | undefined, { timeout }: { timeout?: number }) => wait(kit, agent, timeout));
}

async function goal(kit: Kit, words: string[], { agent, accept, ...terms }: GoalOptions): Promise<void> {
  const isSetting = words.length > 0 || hasTerms(terms);
  if (!isSetting && !accept) return kit.show("goal", { agent }, goalView);
  if (isSetting && accept) {
    throw misuse("--accept goes with no text, check, budget or deadline.", "Run them one by one.");
  }
  if (isSetting && agent !== undefined && agent.toLowerCase() !== "main") {
    throw misuse("Only the goal of main can be set.", "Another agent gets its checks from `spawn --done-when`.");
  }
  const client = kit.client(accept ? "goal --accept" : words.length ? "goal TEXT" : "goal with options");
  if (accept) {
    const { agents } = await client.call("status", { agent });
    // A path is read as the shell completes it, where that leads into the agent's folder; else as `goal` prints it.
    const isLocal = (path: string): boolean => existsSync(path) && resolve(path).startsWith(`${agents[0]?.cwd}/`);
    const paths = accept.map((path) => (path !== "intent.md" && isLocal(path) ? resolve(path) : path));
    const done = await client.call("accept_changes", { paths, agent });
    return kit.print(done, ({ accepted }) => `Accepted as they are now:\n${bullets(accepted)}`);
  }
  if (!words.length) {
    await client.call("add_goal", terms);
    return kit.print(await client.call("goal", {}), goalView);
  }
  const text = (await textOf(words)).trim();
  if (!text) throw misuse("The goal is empty.", "Write one, or leave it out to see the current goal.");
  const { agents, daemon } = await client.call("status", { all: true });
  // Most commands take an agent's name here, and that slip would end the goal.
  const named = /\s/.test(text) ? [] : [...agents, ...(await client.call("list", { all: true }))];
  if (named.some(({ name }) => name === text.toLowerCase())) {
    throw misuse(`${text} is an agent, not a goal.`, `\`relaygent goal --agent ${text}\` shows its goal.`);
  }
  await kit.print(await client.call("new_goal", { text, ...terms }), (next) =>
    paragraphs(goalView(next), `The new goal is in ${next.path}${daemon ? "" : "\n`relaygent start` begins it."}`),
  );
}

async function wait(kit: Kit, agent: string | undefined, timeout: number | undefined): Promise<void> {
  const client = kit.client();
  const input = { agent, until: timeout === undefined ? undefined : Date.now() + timeout };
  const ended = await client.call("wait", input);
  await kit.print(ended, (shown) =>
    paragraphs(
      goalView(shown),
      shown.why ? `No verdict yet: ${shown.why}` : `The goal has ended: ${paintedVerdict(shown)}`,
    ),
  );
  if (ended.verdict !== "verified") process.exitCode = 1;
}

function duration(text: string): number {
  const ms = parseDuration(/^\d+(\.\d+)?$/.test(text) ? `${text}s` : text);
  if (Number.isNaN(ms)) throw new InvalidArgumentError("It must be a duration, such as 90s or 2h.");
  return ms;
}
