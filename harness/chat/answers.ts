import type { Message } from "../inbox/message.ts";
import { nameOf } from "./access.ts";
import { isDirect } from "./adapter.ts";
import type { Entry } from "./messages.ts";
import type { Post } from "./outbox.ts";
import type { Needs } from "./parts.ts";

export type AnswerNeeds = Needs<"db" | "inbox" | "messages" | "outbox">;

const WITHHELD =
  "The answer was also to something that you said in private, so the agent is asked for another. `relaygent inbox` has it.";

/** Sends each turn's answer to where its messages came from, once for each place. */
export function sendAnswers(parts: AnswerNeeds): void {
  const { db, inbox, messages, outbox } = parts;
  const answered = messages.answered();
  if (!answered.length) return;
  db.transaction(() => {
    for (const entry of answered) {
      const message = inbox.find(entry.inbox as number) as Message;
      const { id, agent, answer, answeredAt } = message;
      messages.keep({ ...entry, state: "done" });
      if (!answer?.trim()) continue;
      if (wouldLeak(parts, message, entry)) {
        const body = `Your last answer was also to what the owner said elsewhere, so it was not shown where message ${id} came from. Answer that with \`reply\`.`;
        if (message.sender === "owner") outbox.say(entry, WITHHELD, `withheld:${id}`, { agent });
        inbox.post({ agent, sender: "relay", body, key: `withheld:${id}` });
      } else outbox.say(entry, answer, `answer:${agent}:${answeredAt}:${nameOf(entry)}`, replyBy(agent, entry));
    }
  });
}

export function replyBy(agent: string, { id, inbox, message }: Entry): Partial<Post> {
  return { agent, own: true, inbox: inbox ?? undefined, replyTo: message?.unseen ? undefined : id };
}

/** One turn has one answer. A channel must not read it if it is also to the owner in private, nor a guest if elsewhere at all. */
function wouldLeak({ inbox, messages }: AnswerNeeds, message: Message, here: Entry): boolean {
  if (isDirect(here.chat)) return false;
  return inbox.answeredWith(message).some(({ id, kind }) => {
    const [there] = messages.about(id);
    if (message.sender === "guest") return there?.platform !== here.platform || there.chat !== here.chat;
    // The answer to a question is as open as the question, which every platform was shown.
    return there ? isDirect(there.chat) : kind !== "answer";
  });
}
