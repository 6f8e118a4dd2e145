import type { Question } from "../../inbox/questions.ts";
import { misuse } from "../../lib/errors.ts";
import { oneLine } from "../../lib/text.ts";
import { onceKey } from "../client.ts";
import { type Kit, textOf, wholeNumber } from "../kit.ts";
import { note } from "../output.ts";
import { inboxView, intentView, pinsView, questionsView } from "../views/messages.ts";

/** Any message past this is refused by the daemon too; here it is refused before it is sent. */
const MAX_BYTES = 8 << 20;

export function addMessageCommands(kit: Kit): void {
  kit.program.commandsGroup("Steer the agent:");
  kit
    .command("send <text...>", "send a message; - reads standard input")
    .option("--to <name>", "the agent")
    .option("--wait", "print the answer")
    .action((words: string[], options: { to?: string; wait?: boolean }) => send(kit, words, options));
  kit
    .command("inbox [name]", "list the messages with their receipts")
    .option("-n, --limit <count>", "how many", wholeNumber, 20)
    .action((agent: string | undefined, { limit }: { limit: number }) =>
      kit.show("inbox", { agent, limit }, inboxView),
    );

  const closed = ({ id, outcome }: Question): string => `Question ${id} is ${outcome}.`;
  kit
    .command("questions", "list what waits for your answer")
    .option("--all", "closed ones too")
    .action((options: { all?: boolean }) => kit.show("questions", options, questionsView));
  kit
    .command("approve", "let a waiting tool call run")
    .argument("<id>", "from questions", wholeNumber)
    .action((id: number) => kit.show("approve", { id }, closed));
  kit
    .command("deny", "refuse a waiting tool call")
    .argument("<id>", "from questions", wholeNumber)
    .argument("[reason...]")
    .action((id: number, words: string[]) => kit.show("deny", { id, reason: words.join(" ") }, closed));
  kit
    .command("answer", "answer a question")
    .argument("<id>", "from questions", wholeNumber)
    .argument("<text...>")
    .action(async (id: number, words: string[]) => kit.show("answer", { id, text: await textOf(words) }, closed));

  const intent = kit
    .command("intent", "show the intent in force, and a change that is held")
    .action(() => kit.show("intent", {}, intentView));
  kit
    .command("accept", "put the held change in force", intent)
    .action(() => kit.show("accept_intent", {}, () => "The change is in force."));
  kit.command("reject", "undo the held change", intent).action(async () => {
    await kit.show("reject_intent", {}, ({ saved }) => `intent.md is restored. The rejected text is in ${saved}`);
  });

  kit.command("pin <text...>", "give a text to every session, word for word").action(async (words: string[]) => {
    await kit.show("pin", { text: await textOf(words) }, ({ id }) => `Pinned as ${id}.`);
  });
  kit.command("pins", "list the pins").action(() => kit.show("pins", {}, pinsView));
  kit
    .command("unpin", "remove a pin")
    .argument("<id>", "from pins", wholeNumber)
    .action((id: number) => kit.show("unpin", { id }, ({ text }) => `Unpinned: ${oneLine(text)}`));
}

async function send(kit: Kit, words: string[], { to, wait }: { to?: string; wait?: boolean }): Promise<void> {
  const client = kit.client();
  const text = await textOf(words);
  if (Buffer.byteLength(text) > MAX_BYTES) {
    throw misuse("The message is larger than 8 MB.", "Save it as a file and send its path.");
  }
  const message = { text, to, key: onceKey() };
  const stored = await client.call("send", message);
  const held = ["paused", "blocked", "stopped"].includes(stored.state)
    ? ` The agent is ${stored.state}, so it waits.`
    : "";
  if (!wait) return kit.print(stored, ({ id }) => `Stored as message ${id}.${held}`);
  if (held) note(`Stored as message ${stored.id}.${held}`);
  await kit.print(await client.call("send", { ...message, wait }), ({ answer }) => answer ?? "");
}
