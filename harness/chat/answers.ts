import type { Message } from "../inbox/message.ts";
import { nameOf } from "./access.ts";
import { isDirect } from "./adapter.ts";
import type { Hub } from "./hub.ts";
import type { Entry } from "./ledger.ts";
import type { Saying } from "./outbox.ts";

const WITHHELD =
  "The answer was also to something that you said in private, so the agent is asked for another. `relaygent inbox` has it.";

/** Sends each turn's answer to where its messages came from, once for each place. */
export function sendAnswers(hub: Hub): void {
  const { context, ledger, outbox } = hub;
  const answered = ledger.answered();
  if (!answered.length) return;
  context.db.transaction(() => {
    for (const entry of answered) {
      const message = context.inbox.find(entry.inbox as number) as Message;
      const { id, agent, answer, answeredAt } = message;
      ledger.keep({ ...entry, state: "done" });
      if (!answer?.trim() || answer === "(superseded)") continue;
      if (wouldLeak(hub, message, entry)) {
        const body = `Your last answer was also to what the owner said elsewhere, so it was not shown where message ${id} came from. Answer that with \`reply\`.`;
        if (message.sender === "owner") outbox.say(entry, WITHHELD, `withheld:${id}`, { agent });
        context.inbox.post({ agent, sender: "relay", body, key: `withheld:${id}` });
      } else outbox.say(entry, answer, `answer:${agent}:${answeredAt}:${nameOf(entry)}`, replyBy(agent, entry));
    }
  });
}

export function replyBy(agent: string, { id, inbox, message }: Entry): Partial<Saying> {
  return { agent, own: true, inbox: inbox ?? undefined, replyTo: message?.unseen ? undefined : id };
}

/** One turn has one answer. A channel must not read it if it is also to the owner in private, nor a guest if elsewhere at all. */
function wouldLeak({ context, ledger }: Hub, { agent, sender, answeredAt, answer }: Message, here: Entry): boolean {
  if (isDirect(here.chat)) return false;
  const sql = "SELECT id, key FROM messages WHERE agent = ? AND sender = 'owner' AND answeredAt = ? AND answer = ?";
  return context.db.all<Message>(sql, agent, answeredAt, answer).some(({ id, key }) => {
    const [there] = ledger.about(id);
    if (sender === "guest") return there?.platform !== here.platform || there.chat !== here.chat;
    // The answer to a question is as open as the question, which every platform was shown.
    return there ? isDirect(there.chat) : !key.startsWith("answer:");
  });
}
