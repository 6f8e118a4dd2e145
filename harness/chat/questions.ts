import { DESCRIPTIONS } from "../config/chat.ts";
import type { Question } from "../inbox/questions.ts";
import { clip } from "../lib/text.ts";
import { formatDuration } from "../lib/units.ts";
import { fenced, plain } from "./markdown/render.ts";
import type { Address } from "./outbox.ts";
import type { Needs } from "./parts.ts";
import { type AddressNeeds, addressesOf } from "./threads.ts";

export type QuestionNeeds = Needs<"db" | "secrets" | "questions" | "messages" | "outbox">;
export type ChoiceNeeds = Needs<"questions" | "callVerb">;

/** With this much at most, the message with the buttons is one on every platform, and so can be closed. */
const INLINE_CHARS = 300;
/** A longer label is cut off on a phone, so the options are listed too. */
const LABEL_CHARS = 30;

/** Puts each open question to every platform, once. */
export function askQuestions(parts: QuestionNeeds & AddressNeeds): void {
  for (const question of parts.questions.open().map((each) => masked(parts, each))) {
    const { id, agent, kind, options, askedAt } = question;
    const buttons = kind === "approval" ? ["Approve", "Deny"] : labelsOf(options);
    const key = `question:${id}:${askedAt}`;
    for (const to of addressesOf(parts, agent)) {
      if (isLong(question)) {
        parts.outbox.say(to, `${headingOf(question)}\n\n${bodyOf(question)}`, `${key}:text`, { agent });
      }
      parts.outbox.say(to, `${summaryOf(question)}\n\n${hintFor(question, to)}`, key, { agent, question: id, buttons });
    }
  }
}

/** Takes the buttons off every question that is closed, wherever that happened. */
export function closeQuestions(parts: QuestionNeeds): void {
  const { db, questions, messages, outbox } = parts;
  for (const entry of messages.open("asking")) {
    const question = masked(parts, questions.find(entry.question as number));
    const { outcome, answer } = question;
    if (!outcome) continue;
    const given = answer ? `: ${plain(clip(answer, 100))}` : "";
    const text = `${summaryOf(question)}\n\n**${outcome[0]?.toUpperCase()}${outcome.slice(1)}**${given}`;
    db.transaction(() => {
      messages.keep({ ...entry, state: "told" });
      outbox.add(entry, { kind: "edit", message: entry.id, text });
    });
  }
}

export async function choose({ questions, callVerb }: ChoiceNeeds, id: number, choice: number): Promise<void> {
  const { kind, options } = questions.find(id);
  if (kind === "approval") await callVerb(choice === 0 ? "approve" : "deny", { id });
  else await callVerb("answer", { id, text: options[choice] ?? "" });
}

/** Words in reply to an approval let it run only if they say just that. */
export async function answerInWords({ questions, callVerb }: ChoiceNeeds, id: number, text: string): Promise<void> {
  if (questions.find(id).kind === "question") await callVerb("answer", { id, text });
  else if (/^(y|yes|ok|okay|approved?|allow)[.!]?$/i.test(text)) await callVerb("approve", { id });
  else await callVerb("deny", { id, reason: clip(text, 5000) });
}

/** Before anything is escaped or cut, after which a secret would not be found. */
function masked({ secrets }: Needs<"secrets">, question: Question): Question {
  return JSON.parse(secrets.stringify(question)) as Question;
}

function hintFor({ id, kind, deadline, askedAt }: Question, { platform, agentThread }: Address): string {
  const how = DESCRIPTIONS[platform].repliesAreThreads && agentThread ? "write" : "reply to this, or write";
  if (kind === "question") return `To answer in words, ${how} \`answer ${id}: …\``;
  const limit = deadline ? `It is denied after ${formatDuration(deadline - askedAt + 500)}. ` : "";
  return `${limit}To deny with a reason, ${how} \`deny ${id}: …\``;
}

function summaryOf(question: Question): string {
  return isLong(question) ? `${headingOf(question)} See above.` : `${headingOf(question)}\n\n${bodyOf(question)}`;
}

function headingOf({ id, agent, kind }: Question): string {
  return `**${plain(agent)} ${kind === "approval" ? "asks to run this" : "asks"}** (${kind} ${id}).`;
}

/** The owner approves what they see, so a command is shown exactly and whole. */
function bodyOf({ kind, text, options }: Question): string {
  const list = areLong(options) ? options.map((option, index) => `${index + 1}. ${plain(option)}`) : [];
  return kind === "approval" ? fenced(text) : [text, "", ...list].join("\n");
}

function isLong(question: Question): boolean {
  const body = bodyOf(question);
  // A fence that is left open would swallow what follows.
  return body.length > INLINE_CHARS || (question.kind === "question" && /```|~~~/.test(body));
}

function areLong(options: string[]): boolean {
  return options.some(({ length }) => length > LABEL_CHARS);
}

function labelsOf(options: string[]): string[] {
  return areLong(options) ? options.map((option, index) => `${index + 1}. ${clip(option, LABEL_CHARS)}`) : options;
}
