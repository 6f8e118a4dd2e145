import { resolve } from "node:path";
import { misuse } from "../../lib/errors.ts";
import { plural } from "../../lib/text.ts";
import type { InputOf, ResultOf } from "../../verbs/index.ts";
import { type Kit, wholeNumber } from "../kit.ts";
import { note, paint, table, write } from "../output.ts";

const AGENT = ["--agent <name>", "instead of main"] as const;

export function addReviewCommands(kit: Kit): void {
  kit.program.commandsGroup("Review, land and undo:");
  kit
    .command(
      "diff [what]",
      "show the whole goal's changes, or the work of a generation, a range like 3..5, or an agent",
    )
    .option(...AGENT)
    .option("--stat", "only the files")
    .action((what: string | undefined, options: { agent?: string; stat?: boolean }) => showDiff(kit, what, options));
  kit
    .command("land <name>", "put an agent's work on the branch that it came from, if the checks pass")
    .action(async (agent: string) => {
      const client = kit.client();
      const [now] = (await client.ask("status", { agent }).catch(() => undefined))?.result.agents ?? [];
      if (now && ["starting", "working", "handing-off"].includes(now.state)) note(`Waiting until ${now.name} is done.`);
      const landing = await client.call("land", { agent });
      await kit.print(landing, ({ text }) => text);
      if (landing.state !== "landed") process.exitCode = 1;
    });
  kit
    .command("undo", "take back a generation's changes, and keep the later ones")
    .argument("<generation>", "from history, or the @NUMBER that an undo or an alert gave", undoSubject)
    .option(...AGENT)
    .option("--note <text>", "why, for the agent and its successors")
    .option("--dry-run", "only list the files")
    .action((subject: InputOf<"undo">, options: InputOf<"undo">) =>
      kit.show("undo", { ...subject, ...options }, undoneView),
    );
  kit
    .command("rewind", "check out the project as a generation left it, as a new worktree")
    .argument("<generation>", "from history; 0 is the start", wholeNumber)
    .option(...AGENT)
    .option("--to <dir>", "the new folder")
    .action((generation: number, { to, agent }: { to?: string; agent?: string }) =>
      kit.show(
        "rewind",
        { generation, agent, to: to && resolve(to) },
        ({ folder }) => `The project as generation ${generation} left it is in ${folder}`,
      ),
    );
}

async function showDiff(
  kit: Kit,
  what: string | undefined,
  options: { agent?: string; stat?: boolean },
): Promise<void> {
  const [, from, through] = /^#?(\d{1,15})(?:\.\.(\d{1,15}))?$/.exec(what ?? "") ?? [];
  const isName = what !== undefined && from === undefined;
  if (isName && !/^[a-z]/i.test(what)) {
    throw misuse(`"${what}" is no generation, range or agent.`, "Write it like 4, 3..5 or nova.");
  }
  if (isName && options.agent) throw misuse("That names two agents.", "Give one of them.");
  const range = from ? { generation: Number(from), through: Number(through ?? from) } : {};
  const found = await kit.client().call("diff", { ...options, ...range, ...(isName && { agent: what }) });
  if (found.since < Number(from) - 1) {
    note(`The checkpoints between are gone, so this is all since generation ${found.since}.`);
  }
  const nothing = !from
    ? "Nothing has changed."
    : `Generation${through ? `s ${from} to ${through}` : ` ${from}`} changed nothing.`;
  if (!found.diff || kit.options.json) return kit.print(found, () => nothing);
  // Through a pipe a patch must stay byte for byte what it is.
  if (!process.stdout.isTTY) return write(`${found.diff}\n`);
  const colourOf = (line: string): "bold" | "blue" | "green" | "red" =>
    /^(diff|\+\+\+|---) /.test(line) ? "bold" : line.startsWith("@") ? "blue" : line.startsWith("+") ? "green" : "red";
  const coloured = found.diff.replace(/^(diff |@@|[+-]).*/gm, (line) => paint(colourOf(line), line));
  await (await import("../pager.ts")).page(coloured, resolve(kit.options.project ?? "."));
}

function undoSubject(text: string): InputOf<"undo"> {
  return text.startsWith("@") ? { checkpoint: wholeNumber(text.slice(1)) } : { generation: wholeNumber(text) };
}

function undoneView({ what, folder, files, checkpoint, lands }: ResultOf<"undo">): string {
  const subject = what.replace(/\btheir\b/g, "your");
  if (!files.length) return `Nothing of ${subject} is left to take back.`;
  const list = table(files.map(({ change, path }) => [change, /\p{Cc}/u.test(path) ? JSON.stringify(path) : path]));
  const count = `${plural(files.length, "file")} in ${folder}`;
  if (checkpoint === null) return `${list}\nUndoing ${subject} would change ${count}`;
  const onward = lands ? `\n\`relaygent land ${lands}\` takes it to the branch that it lands on.` : "";
  return `${list}\nUndid ${subject}: ${count}, uncommitted.\n\`relaygent undo @${checkpoint}\` takes this back.${onward}`;
}
