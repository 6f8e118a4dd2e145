import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import * as z from "zod";
import { memberOf } from "../fleet/members.ts";
import { shareable } from "../home/attachments.ts";
import { type Message, receiptOf, SUPERSEDED } from "../inbox/message.ts";
import { answerIn, type Question } from "../inbox/questions.ts";
import { RelayError } from "../lib/errors.ts";
import { clip } from "../lib/text.ts";
import { withoutDuty } from "../rooms/prompt.ts";
import { runnerFor } from "./callers.ts";
import { agentName, count } from "./inputs.ts";
import { MAX_FILE_BYTES, type ShownMessage, shownMessage } from "./messages.ts";
import { type Call, verb } from "./verb.ts";

const ASKED_CHARS = 2000;
/** The last news of an agent is told just after it has ended. */
const LAST_NEWS_MS = 1000;

export type Remark = { key: string; at: number } & (
  | { kind: "message"; message: Omit<ShownMessage, "answer">; isAsk: boolean }
  | { kind: "answer"; text: string }
  | { kind: "question"; question: Pick<Question, "kind" | "text" | "outcome" | "answer"> }
  | { kind: "news"; text: string }
);

export const conversation = verb({
  summary: "List an agent's messages, answers, settled questions and news, in the order in which they came",
  input: { agent: agentName(), limit: count(50) },
  for: "owner",
  at: "agent",
  readsRecord: true,
  run(call: Call<"inbox" | "questions" | "alerts" | "secrets">, { agent, limit }) {
    const runner = runnerFor(call, agent);
    const { name } = runner.agent;
    const member = memberOf(runner);
    const messages = call.inbox.list(name, limit).reverse();
    const settled = call.questions.closed(name, limit).map(({ id, kind, text, outcome, answer, closedAt }): Remark => {
      const question = { kind, text: clip(call.secrets.mask(text), ASKED_CHARS), outcome, answer };
      return { kind: "question", key: `question ${id}`, at: closedAt ?? 0, question };
    });
    // News is kept under the name that the agent had then, which a later one may have now.
    const [spawnedAs = name, renamed] = name.split(".");
    const until = renamed ? (member?.endedAt ?? 0) + LAST_NEWS_MS : Number.MAX_SAFE_INTEGER;
    const news = call.alerts
      .under(`notice:${spawnedAs}`, member?.spawnedAt ?? 0, until, limit)
      .map(({ id, text, raisedAt }): Remark => ({ kind: "news", key: `news ${id}`, at: raisedAt, text }));
    const all = [...settled, ...messages.map((each) => askedIn(call, each)), ...answersTo(messages), ...news];
    return { remarks: all.sort((a, b) => a.at - b.at).slice(-limit), more: all.length >= limit };
  },
});

export const file = verb({
  summary: "Fetch a file of the knowledge base, or one that an agent has attached",
  input: { path: z.string().max(5000).describe("From the knowledge base, or absolute"), agent: agentName() },
  for: "owner",
  at: "agent",
  readsRecord: true,
  reveals: ["base64"],
  async run(call: Call<"home" | "secrets">, { path, agent }) {
    const found = shareable(resolve(call.home.kb, path), runnerFor(call, agent).services.cwd, call.home);
    if ((await stat(found)).size > MAX_FILE_BYTES) {
      throw new RelayError(`${path} is larger than 20 MB.`, "Open it on the machine itself.");
    }
    const bytes = await readFile(found);
    const text = bytes.toString();
    if (call.secrets.mask(text) !== text) {
      throw new RelayError(`${path} holds a secret.`, "Open it on the machine itself.");
    }
    return { base64: bytes.toString("base64") };
  },
});

/** With its sender's own words, and none of ours to the agent. */
function askedIn(call: Call<"secrets">, stored: Message): Remark {
  const body = stored.kind === "answer" ? answerIn(stored.body) : withoutDuty(stored.body);
  const { answer: _, ...message } = shownMessage(call, { ...stored, body });
  return { kind: "message", key: `message ${stored.id}`, at: stored.storedAt, message, isAsk: !!stored.owed };
}

/** The end of one turn answers all that it was given, with one text. */
function answersTo(messages: Message[]): Remark[] {
  const answered = messages.filter((each) => receiptOf(each) === "answered" && each.answer !== SUPERSEDED);
  const distinct = new Map(answered.map((each) => [`${each.answeredAt} ${each.answer}`, each]));
  return [...distinct.values()].flatMap(({ id, answeredAt, answer }) =>
    answer ? { kind: "answer", key: `answer ${id}`, at: answeredAt ?? 0, text: answer } : [],
  );
}
