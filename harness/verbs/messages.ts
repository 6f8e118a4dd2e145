import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { HUMAN } from "../fleet/names.ts";
import { placeFor } from "../home/attachments.ts";
import { type Message, receiptOf } from "../inbox/message.ts";
import { RelayError } from "../lib/errors.ts";
import { clip } from "../lib/text.ts";
import { until } from "../lib/waiting.ts";
import { localName } from "../nodes/subjects.ts";
import { runnerFor } from "./callers.ts";
import { agentName, count } from "./inputs.ts";
import type { AgentParts } from "./status.ts";
import { agentStatusOf } from "./status.ts";
import { type Call, verb } from "./verb.ts";

const LISTED_CHARS = 10_000;
export const MAX_FILE_BYTES = 20 << 20;
export const send = verb({
  summary: "Store a message for the agent, and wake it",
  input: {
    text: z.string().refine((text) => /\S/.test(text), "must not be empty"),
    to: agentName(),
    key: z.string().max(200).optional().describe("A second call with the same key stores nothing"),
    wait: z.boolean().default(false).describe("Return only when it is answered"),
  },
  for: "owner",
  async run(call: Call<AgentParts>, { text, to, key, wait }) {
    const { inbox, cancel } = call;
    const remote = localName(call.config, to ?? "").includes("@") ? call.peers.resolve(HUMAN, to ?? "") : undefined;
    const runner = runnerFor(call, remote ? undefined : to);
    if (wait && !call.daemon) {
      throw new RelayError(
        "The message is stored, but the relay is stopped, so no answer can come.",
        "Run `relaygent start`.",
      );
    }
    const stored = inbox.post({
      agent: remote?.name ?? runner.agent.name,
      sender: "owner",
      body: text,
      key: key && `send:${key}`,
    });
    const answered = (): Message | undefined =>
      [inbox.find(stored.id) as Message].find((now) => ["answered", "withdrawn"].includes(receiptOf(now)));
    const message = wait ? await until(inbox, "receipt", cancel, answered) : stored;
    return { ...shownMessage(call, message), state: remote?.state ?? agentStatusOf(call, runner).state };
  },
});

export const upload = verb({
  summary: "Keep a file where the agent can read it, to name in a message",
  input: {
    name: z.string().max(200),
    base64: z.base64().max(Math.ceil(MAX_FILE_BYTES / 3) * 4, "must be at most 20 MB"),
  },
  for: "owner",
  async run({ home }: Call<"home">, { name, base64 }) {
    const path = placeFor(join(home.files, "attachments"), name);
    await writeFile(path, Buffer.from(base64, "base64"), { mode: 0o600 });
    return { path };
  },
});

export const inbox = verb({
  summary: "List the messages with their receipts",
  input: { agent: agentName(), limit: count(20) },
  for: "both",
  at: "agent",
  readsRecord: true,
  run: (call: Call<"inbox" | "secrets">, { agent, limit }) =>
    call.inbox
      .list(runnerFor(call, agent).agent.name, limit)
      .reverse()
      .map((message) => shownMessage(call, message)),
});

export interface ShownMessage
  extends Pick<
    Message,
    "id" | "agent" | "sender" | "source" | "storedAt" | "deliveredAt" | "deliveredTo" | "answeredAt" | "answer"
  > {
  text: string;
  receipt: ReturnType<typeof receiptOf>;
}

export function shownMessage({ secrets }: Call<"secrets">, message: Message): ShownMessage {
  const { id, agent, sender, source, body, storedAt, deliveredAt, deliveredTo, answeredAt, answer } = message;
  // Masked before it is cut, since half a secret would not be found.
  const text = clip(secrets.mask(body), LISTED_CHARS);
  return {
    id,
    agent,
    sender,
    source,
    text,
    receipt: receiptOf(message),
    storedAt,
    deliveredAt,
    deliveredTo,
    answeredAt,
    answer,
  };
}
