import type { Platform } from "../config/chat.ts";
import { messageOf } from "../lib/errors.ts";
import { oneLine } from "../lib/text.ts";
import { turns } from "../lib/turns.ts";
import { agentStatusOf } from "../verbs/status.ts";
import { nameOf, type Place, policyOf, roleOf } from "./access.ts";
import { type Incoming, isDirect } from "./adapter.ts";
import { runCommand } from "./commands.ts";
import { describeFile } from "./files.ts";
import { KNIFE, onReaction } from "./gestures.ts";
import { type Command, parseCommand } from "./grammar.ts";
import type { Hub } from "./hub.ts";
import { type Entry, isOurs } from "./ledger.ts";
import { plain } from "./markdown/render.ts";
import { turnAway } from "./pairing.ts";
import { answerInWords } from "./questions.ts";
import { hear } from "./voice.ts";

/** In these states a message waits for more than the agent's next step. */
const HELD = ["paused", "blocked"];
const HELD_NOTICE_MS = 3_600_000;
/** Guests must not be able to bury the owner's messages. */
const MAX_GUEST_BACKLOG = 100;

type Stored = Entry & { message: Incoming; agent: string };

/** Decides what becomes of each message, and stores that before the platform is told. */
export class Intake {
  readonly #hub: Hub;
  /** Commands keep their order, and so do voice notes, and neither waits for the other. */
  readonly nextCommand = turns();
  readonly #nextVoice = turns();

  constructor(hub: Hub) {
    this.#hub = hub;
  }

  /** Returns whether it was new. When this returns, the message is on disk. */
  take(platform: Platform, message: Incoming): boolean {
    const { context, ledger, places, outbox } = this.#hub;
    const { chat, thread, id, at } = message;
    const seen = { platform, chat, thread, id, at };
    if (message.bot || ledger.find(seen)) return false;
    const policy = policyOf(context.config, seen);
    if (!this.#admits(seen, message)) {
      context.db.transaction(() => {
        // So that history does not bring it back once the rules have changed.
        if (policy || isDirect(chat)) ledger.keep({ ...seen, state: "ignored" });
        if (!policy) turnAway(this.#hub, platform, message);
      });
      return true;
    }
    const entry: Stored = {
      ...seen,
      state: "pending",
      message,
      agent: this.#agentFor(seen, message),
      inbox: null,
      question: null,
    };
    const later = this.#laterWork(entry);
    const emoji = context.config.chat.stored_reaction;
    context.db.durably(() => {
      ledger.keep(entry);
      places.touch(seen);
      if (!later) this.#deliver(entry, message.text);
      const shown = emoji && emoji !== "off" && !message.unseen && ledger.find(seen)?.state !== "ignored";
      if (shown) outbox.add(seen, { kind: "react", message: id, emoji });
    });
    later?.().catch(context.report);
    return true;
  }

  /** Goes on with what the last daemon stored and did not finish. */
  resume(): void {
    for (const entry of this.#hub.ledger.open("pending") as Stored[]) {
      const later = this.#laterWork(entry);
      if (later) later().catch(this.#hub.context.report);
      else this.#hub.context.db.durably(() => this.#deliver(entry, entry.message.text));
    }
  }

  #admits(place: Place, message: Incoming): boolean {
    const { context, places } = this.#hub;
    if (!roleOf(context.config, place, message.user) || !(message.text || message.attachments.length)) return false;
    if (isDirect(place.chat) || message.mentioned || this.#parentOf(place, message)?.state === "asking") return true;
    const seat = places.seatAt(place);
    const byDefault = (seat && !seat.endedAt) || !policyOf(context.config, place)?.require_mention;
    return !!(places.find(place)?.listens ?? byDefault);
  }

  /** The thread's agent; else the one whose message is replied to, for chats that have no threads. */
  #agentFor(place: Place, message: Incoming): string {
    const seat = this.#hub.places.seatAt(place);
    const agent = seat ? !seat.endedAt && seat.agent : this.#parentOf(place, message)?.agent;
    return agent && this.#hub.context.runners.has(agent) ? agent : "main";
  }

  #parentOf(place: Place, { replyTo }: Incoming): Entry | undefined {
    const parent = replyTo ? this.#hub.ledger.find({ ...place, id: replyTo }) : undefined;
    return parent && isOurs(parent) ? parent : undefined;
  }

  /** What cannot be done within the transaction that stores it. Undefined for plain talk. */
  #laterWork(entry: Stored): (() => Promise<void>) | undefined {
    const { context } = this.#hub;
    const { message, platform } = entry;
    const voice = message.attachments.find((file) => file.voice);
    if (voice) {
      return async () => {
        const heard = await hear(this.#hub, entry, voice, this.#nextVoice);
        context.db.durably(() => this.#deliver(entry, [message.text, heard].join("\n").trim()));
      };
    }
    if (roleOf(context.config, entry, message.user) !== "owner" || message.attachments.length) return undefined;
    const parent = this.#parentOf(entry, message);
    const command: Command | undefined = parseCommand(
      message.text,
      (name) => context.runners.has(name) || name.includes("@"),
    );
    let work: () => Promise<string | void>;
    // Not every platform has it as a reaction.
    if (parent && message.text === KNIFE) {
      work = async () =>
        onReaction(this.#hub, platform, { ...parent, message: parent.id, user: message.user, emoji: KNIFE });
    } else if (command) work = () => runCommand(this.#hub, entry, command);
    else if (parent?.state === "asking") work = () => answerInWords(this.#hub, parent.question as number, message.text);
    else return undefined;
    return () => this.nextCommand(() => this.#obey(entry, work));
  }

  async #obey(entry: Stored, work: () => Promise<string | void>): Promise<void> {
    const { context, ledger, outbox } = this.#hub;
    const text = await work().catch((error: unknown) => `⚠️ ${messageOf(error)}`);
    context.db.durably(() => {
      ledger.keep({ ...entry, state: "done" });
      if (text) outbox.say(entry, text, undefined, { replyTo: entry.message.unseen ? undefined : entry.id });
    });
  }

  #deliver(entry: Stored, text: string): void {
    const { context, ledger, outbox } = this.#hub;
    const { message, platform } = entry;
    const sender = roleOf(context.config, entry, message.user);
    const runner = context.runners.get(entry.agent) ?? context.runners.get("main");
    if (!sender || !runner) return ledger.keep({ ...entry, state: "ignored", message: null });
    if (sender === "guest" && ledger.guestBacklog() >= MAX_GUEST_BACKLOG) {
      const key = `backlog:${entry.chat}:${Math.floor(Date.now() / HELD_NOTICE_MS)}`;
      outbox.say(
        entry,
        `${MAX_GUEST_BACKLOG} messages from guests wait for an answer, so no more are taken for now.`,
        key,
      );
      return ledger.keep({ ...entry, state: "ignored", message: null });
    }
    const quoted = this.#parentOf(entry, message)?.message?.text;
    const files = message.attachments.filter(({ voice }) => !voice).map(describeFile);
    const body = [
      ...(quoted ? [`[in reply to: ${oneLine(quoted, 200)}]`] : []),
      ...(text ? [text] : []),
      ...(files.length ? [`[attached: ${files.join(", ")}; \`download_attachment\` fetches]`] : []),
    ];
    const { name: agent } = runner.agent;
    // With its time, because another bot may count the same ids in the same chat.
    const key = `chat:${platform}:${entry.chat}:${entry.id}:${entry.at}`;
    const source = `${oneLine(message.name, 60)} in ${nameOf(entry)}`;
    const { id } = context.inbox.post({ agent, sender, source, body: body.join("\n"), key });
    ledger.keep({ ...entry, state: "waiting", agent, inbox: id });
    const { state, reason, cause } = agentStatusOf(context, runner);
    if (sender !== "owner" || !HELD.includes(state) || cause === "approval") return;
    const notice = `Stored, but ${plain(agent)} is ${state} (${plain(oneLine(reason ?? "", 200))}). Write \`resume\` to go on.`;
    outbox.say(entry, notice, `held:${agent}:${state}:${nameOf(entry)}:${Math.floor(Date.now() / HELD_NOTICE_MS)}`, {
      agent,
    });
  }
}
