import type { Platform } from "../config/chat.ts";
import { messageOf } from "../lib/errors.ts";
import { oneLine } from "../lib/text.ts";
import { turns } from "../lib/turns.ts";
import { nameOf, type Place, policyOf, roleOf } from "./access.ts";
import { type Incoming, isDirect } from "./adapter.ts";
import { type CommandNeeds, runCommand } from "./commands.ts";
import { describeFile } from "./files.ts";
import { parseCommand } from "./grammar.ts";
import { plain } from "./markdown/render.ts";
import { type Addressed, type Entry, isOurs } from "./messages.ts";
import { type PairingNeeds, turnAway } from "./pairing.ts";
import type { Needs } from "./parts.ts";
import { answerInWords, type ChoiceNeeds } from "./questions.ts";
import { KNIFE, onReaction, type ReactionNeeds } from "./reactions.ts";
import { type VoiceNeeds, voiceNoteText } from "./voice.ts";

type DeliveryNeeds = Needs<"inbox" | "statusOf" | "report">;
type IntakeNeeds = DeliveryNeeds & CommandNeeds & ChoiceNeeds & PairingNeeds & ReactionNeeds & VoiceNeeds;

/** In these states a message waits for more than the agent's next step. */
const HELD = ["paused", "blocked"];
const HELD_NOTICE_MS = 3_600_000;
/** Guests must not be able to bury the owner's messages. */
const MAX_GUEST_BACKLOG = 100;

/** Decides what becomes of each message, and stores that before the platform is told. */
export class Intake {
  readonly #parts: IntakeNeeds;
  /** Commands keep their order, and so do voice notes, and neither waits for the other. */
  readonly nextCommand = turns();
  readonly #nextVoice = turns();

  constructor(parts: IntakeNeeds) {
    this.#parts = parts;
  }

  /** Returns whether it was new. When this returns, the message is on disk. */
  take(platform: Platform, message: Incoming): boolean {
    const { config, db, messages, places, outbox, report } = this.#parts;
    const { chat, thread, id, at } = message;
    const seen = { platform, chat, thread, id, at };
    if (message.bot || messages.find(seen)) return false;
    const policy = policyOf(config, seen);
    if (!this.#admits(seen, message)) {
      db.transaction(() => {
        // So that history does not bring it back once the rules have changed.
        if (policy || isDirect(chat)) messages.keep({ ...seen, state: "ignored" });
        if (!policy) turnAway(this.#parts, platform, message);
      });
      return true;
    }
    const agent = this.#agentFor(seen, message);
    const entry: Addressed = { ...seen, state: "pending", message, agent, inbox: null, question: null };
    const later = this.#laterWork(entry);
    const emoji = config.chat.stored_reaction;
    db.durably(() => {
      messages.keep(entry);
      places.touch(seen);
      if (!later) this.#deliver(entry, message.text);
      const shown = emoji && emoji !== "off" && !message.unseen && messages.find(seen)?.state !== "ignored";
      if (shown) outbox.add(seen, { kind: "react", message: id, emoji });
    });
    later?.().catch(report);
    return true;
  }

  /** Goes on with what the last daemon stored and did not finish. */
  resume(): void {
    for (const entry of this.#parts.messages.open("pending") as Addressed[]) {
      const later = this.#laterWork(entry);
      if (later) later().catch(this.#parts.report);
      else this.#parts.db.durably(() => this.#deliver(entry, entry.message.text));
    }
  }

  #admits(place: Place, message: Incoming): boolean {
    const { config, places, agentThreads } = this.#parts;
    if (!roleOf(config, place, message.user) || !(message.text || hasMore(message))) return false;
    if (isDirect(place.chat) || message.mentioned || this.#parentOf(place, message)?.state === "asking") return true;
    const own = agentThreads.at(place);
    const byDefault = (own && !own.endedAt) || !policyOf(config, place)?.require_mention;
    return !!(places.find(place)?.listens ?? byDefault);
  }

  /** The thread's agent; else the one whose message is replied to, for chats that have no threads. */
  #agentFor(place: Place, message: Incoming): string {
    const own = this.#parts.agentThreads.at(place);
    const agent = own ? !own.endedAt && own.agent : this.#parentOf(place, message)?.agent;
    return agent && this.#parts.runners.has(agent) ? agent : "main";
  }

  #parentOf(place: Place, { replyTo }: Incoming): Entry | undefined {
    const parent = replyTo ? this.#parts.messages.find({ ...place, id: replyTo }) : undefined;
    return parent && isOurs(parent) ? parent : undefined;
  }

  /** What cannot be done within the transaction that stores it. Undefined for plain talk. */
  #laterWork(entry: Addressed): (() => Promise<void>) | undefined {
    const parts = this.#parts;
    const { config, db, runners } = parts;
    const { message, platform } = entry;
    const voice = message.attachments.find((file) => file.voice);
    if (voice) {
      return async () => {
        const heard = await voiceNoteText(parts, entry, voice, this.#nextVoice);
        db.durably(() => this.#deliver(entry, [message.text, heard].join("\n").trim()));
      };
    }
    if (roleOf(config, entry, message.user) !== "owner" || hasMore(message)) return undefined;
    const parent = this.#parentOf(entry, message);
    const command = parseCommand(message.text, (name) => runners.has(name) || name.includes("@"));
    let work: () => Promise<string | void>;
    // Not every platform has it as a reaction.
    if (parent && message.text === KNIFE) {
      work = async () =>
        onReaction(parts, platform, { ...parent, message: parent.id, user: message.user, emoji: KNIFE });
    } else if (command) work = () => runCommand(parts, entry, command);
    else if (parent?.state === "asking") work = () => answerInWords(parts, parent.question as number, message.text);
    else return undefined;
    return () => this.nextCommand(() => this.#obey(entry, work));
  }

  async #obey(entry: Addressed, work: () => Promise<string | void>): Promise<void> {
    const { db, messages, outbox } = this.#parts;
    const text = await work().catch((error: unknown) => `⚠️ ${messageOf(error)}`);
    db.durably(() => {
      messages.keep({ ...entry, state: "done" });
      if (text) outbox.say(entry, text, undefined, { replyTo: entry.message.unseen ? undefined : entry.id });
    });
  }

  #deliver(entry: Addressed, text: string): void {
    const { config, runners, inbox, messages, outbox, statusOf } = this.#parts;
    const { message, platform } = entry;
    const sender = roleOf(config, entry, message.user);
    const runner = runners.get(entry.agent) ?? runners.get("main");
    if (!sender || !runner) return messages.keep({ ...entry, state: "ignored", message: null });
    const hour = Math.floor(Date.now() / HELD_NOTICE_MS);
    if (sender === "guest" && messages.guestBacklog() >= MAX_GUEST_BACKLOG) {
      const notice = `${MAX_GUEST_BACKLOG} messages from guests wait for an answer, so no more are taken for now.`;
      outbox.say(entry, notice, `backlog:${entry.chat}:${hour}`);
      return messages.keep({ ...entry, state: "ignored", message: null });
    }
    const quoted = this.#parentOf(entry, message)?.message?.text;
    const heard = message.attachments.find(({ voice }) => voice);
    const files = message.attachments.filter((file) => file !== heard).map(describeFile);
    const unread = oneLine([...new Set(message.unread)].join(", ").replaceAll("_", " "), 200);
    const body = [
      ...(quoted ? [`[in reply to: ${oneLine(quoted, 200)}]`] : []),
      ...(text ? [text] : []),
      ...(files.length ? [`[attached: ${files.join(", ")}; \`download_attachment\` fetches]`] : []),
      ...(unread ? [`[a part could not be read, and the sender has been told: ${unread}]`] : []),
    ];
    const { name: agent } = runner.agent;
    // With its time, because another bot may count the same ids in the same chat.
    const key = `chat:${platform}:${entry.chat}:${entry.id}:${entry.at}`;
    const source = `${oneLine(message.name, 60)} in ${nameOf(entry)}`;
    const { id } = inbox.post({ agent, sender, source, body: body.join("\n"), kind: "chat", key });
    messages.keep({ ...entry, state: "waiting", agent, inbox: id });
    const missed = `${plain(agent)} cannot read this part of your message: ${plain(unread)}. Send it as text or as a file.`;
    if (unread) outbox.say(entry, missed, `unread:${key}`, { replyTo: entry.id });
    const { state, reason, cause } = statusOf(runner);
    if (sender !== "owner" || !HELD.includes(state) || cause === "approval") return;
    const notice = `Stored, but ${plain(agent)} is ${state} (${plain(oneLine(reason ?? "", 200))}). Write \`resume\` to go on.`;
    outbox.say(entry, notice, `held:${agent}:${state}:${nameOf(entry)}:${hour}`, { agent });
  }
}

function hasMore({ attachments, unread }: Incoming): boolean {
  return !!(attachments.length || unread?.length);
}
