import { resolve } from "node:path";
import * as z from "zod";
import { RelayError } from "../lib/errors.ts";
import { filePaths, words } from "./inputs.ts";
import { type AgentCaller, type Call, verb } from "./verb.ts";

export const reply = verb({
  summary: "Answer a message now, without ending your turn.",
  input: { message: z.number().describe("Its number"), text: words(100_000), files: filePaths() },
  for: "agent",
  tool: "loaded",
  live: true,
  async run(
    { caller: { live, runner }, inbox, parts }: Call<"inbox" | "parts", AgentCaller>,
    { message, text, files = [] },
  ) {
    const author = { agent: runner.agent.name, cwd: runner.services.cwd };
    const attached = files.map((file) => `\n\nAttached: ${resolve(author.cwd, file)}`).join("");
    const answer = (): void => {
      if (!inbox.answer(live, message, text + attached)) throw new RelayError(`You were given no message ${message}.`);
    };
    if (inbox.find(message)?.kind !== "chat") answer();
    else await (await parts.chat.core()).tools.reply(author, message, text, files, answer);
    return "Answered.";
  },
});
