import { createHash } from "node:crypto";
import { once } from "node:events";
import { DESCRIPTIONS, TITLES } from "../config/chat.ts";
import { RelayError } from "../lib/errors.ts";
import { clip } from "../lib/text.ts";
import { formatTime } from "../lib/units.ts";
import type { Runner } from "../relay/runner.ts";
import type { ChatTools, Fetched, MessageName } from "../verbs/chat.ts";
import { isOwner, nameOf, openChats, type Place, parseName, policyOf } from "./access.ts";
import type { Incoming } from "./adapter.ts";
import { replyBy } from "./answers.ts";
import { describeFile, discard, download, type Staged, stage } from "./files.ts";
import { type Hub, homesOf } from "./hub.ts";
import { isOurs } from "./ledger.ts";
import type { Address, Errand, Outcome } from "./outbox.ts";

/** A tool waits this long to report how it went. After that the outbox goes on alone. */
const OUTCOME_MS = 5000;
const QUEUED = "It is queued, and goes out as soon as the platform takes it.";

/** What agents may do in chats. Every way in goes through `#place`, which admits only open ones. */
export class Tools implements ChatTools {
  readonly #hub: Hub;

  constructor(hub: Hub) {
    this.#hub = hub;
  }

  async reply(runner: Runner, inbox: number, text: string, paths: string[], answer: () => void): Promise<void> {
    const { context, ledger, outbox } = this.#hub;
    const [entry] = ledger.about(inbox);
    if (!entry) return answer();
    const files = await stage(this.#hub, runner.services.cwd, paths, entry.platform);
    // A call that is repeated after a lost result sends nothing more, unless its files may have changed.
    const key = files.length ? undefined : `reply:${inbox}:${createHash("sha256").update(text).digest("hex")}`;
    try {
      context.db.durably(() => {
        answer();
        ledger.keep({ ...entry, state: "done" });
        outbox.say(entry, text, key, { ...replyBy(runner.agent.name, entry), files });
      });
    } catch (error) {
      await discard(files);
      throw error;
    }
  }

  async post(runner: Runner, chat: string | undefined, text: string, paths: string[]): Promise<string> {
    const { name: agent } = runner.agent;
    const all = chat ? [this.#place(chat)] : homesOf(this.#hub, agent);
    if (!all.length) throw new RelayError("No chat is allowed yet.");
    const staged: Staged[][] = [];
    try {
      for (const to of all) staged.push(await stage(this.#hub, runner.services.cwd, paths, to.platform));
    } catch (error) {
      await discard(staged.flat());
      throw error;
    }
    const results = all.map(async (to, index) => {
      const outcome = await this.#send(to, { kind: "say", text, files: staged[index], agent, own: true });
      return outcome ? `Posted${outcome.sent ? ` as ${outcome.sent}` : ""}.` : QUEUED;
    });
    return (await Promise.all(results)).join("\n");
  }

  async react(name: MessageName, emoji: string): Promise<string> {
    const message = this.#message(name);
    return (await this.#send(message, { kind: "react", message: message.id, emoji })) ? "Done." : QUEUED;
  }

  async edit({ agent }: Runner, name: MessageName, text: string): Promise<string> {
    const { ledger, render, context } = this.#hub;
    const named = this.#message(name);
    const isText = ({ message }: { message: Incoming | null }): boolean =>
      !/^\[(file|continued)\]/.test(message?.text ?? "");
    const entry = /^\d+$/.test(String(name))
      ? ledger.about(Number(name)).filter(isOurs).findLast(isText)
      : ledger.find(named);
    // Least of all a question, whose buttons would then stand under other words.
    if (entry?.state !== "said" || entry.agent !== agent.name || !entry.message) {
      throw new RelayError("You can edit only what you wrote yourself, once it has been sent.");
    }
    const { format } = await this.#hub.adapter(entry.platform);
    const masked = context.secrets.mask(text);
    if (render(masked, format).length > 1) {
      throw new RelayError(`One ${TITLES[entry.platform]} message holds ${format.limit} characters.`, "Shorten it.");
    }
    ledger.keep({ ...entry, message: { ...entry.message, text: masked } });
    return (await this.#send(entry, { kind: "edit", message: entry.id, text })) ? "Edited." : QUEUED;
  }

  async fetch(chat: string, limit: number): Promise<Fetched[]> {
    const { context, ledger } = this.#hub;
    const place = this.#place(chat);
    return (await this.#recent(place, limit)).map(({ id, at, user, name, bot, text, attachments }) => {
      const entry = ledger.find({ ...place, id });
      const ours = entry && isOurs(entry);
      return {
        message: nameOf(place, id),
        time: formatTime(at),
        from: ours ? (entry.agent ?? "Relaygent") : name,
        role: ours ? "ours" : !bot && isOwner(context.config, place.platform, user) ? "owner" : "untrusted",
        text: clip(context.secrets.mask(text), 4000),
        attachments: attachments.length ? attachments.map(describeFile) : undefined,
      };
    });
  }

  async download(name: MessageName): Promise<string[]> {
    const named = this.#message(name);
    const stored = this.#hub.ledger.find(named)?.message;
    const message = stored ?? (await this.#recent(named, 100)).find(({ id }) => id === named.id);
    if (!message?.attachments.length) throw new RelayError(`Message ${name} has no attachment.`);
    return Promise.all(message.attachments.map((file) => download(this.#hub, named, file)));
  }

  async createThread(title: string, where: { chat?: string; message?: MessageName }): Promise<string> {
    const { context, places } = this.#hub;
    const on = where.message === undefined ? undefined : this.#message(where.message);
    const { platform, chat, thread: inside } = on ?? this.#place(where.chat ?? "");
    const adapter = await this.#hub.adapter(platform);
    const thread = await adapter.openThread(chat, context.secrets.mask(title), inside ? undefined : on?.id);
    places.touch({ platform, chat, thread });
    return nameOf({ platform, chat, thread });
  }

  async #recent(place: Place, limit: number): Promise<Incoming[]> {
    const { history } = await this.#hub.adapter(place.platform);
    return history ? history.recent(place, limit) : this.#hub.ledger.recent(place, limit);
  }

  /** Undefined if it is still waiting. */
  async #send(to: Address, errand: Errand): Promise<Outcome | undefined> {
    const { context, outbox } = this.#hub;
    const id = context.db.durably(() => outbox.add(to, errand));
    const done = once(outbox, `done:${id}`, { signal: AbortSignal.timeout(OUTCOME_MS) }) as Promise<[Outcome]>;
    const [outcome] = await done.catch(() => []);
    if (outcome?.refusal) throw new RelayError(`${TITLES[to.platform]} refused it: ${outcome.refusal}.`);
    return outcome;
  }

  #message(name: MessageName): Place & { id: string } {
    const entry = /^\d+$/.test(String(name)) ? this.#hub.ledger.about(Number(name))[0] : undefined;
    const written = entry ? nameOf(entry, entry.id) : String(name);
    const id = parseName(written)?.id;
    if (id) return { ...this.#place(written), id };
    const remedy = "Give the number of a message that came from a chat, or a name from `fetch_messages`.";
    throw new RelayError(`There is no chat message ${name}.`, remedy);
  }

  #place(name: string): Place {
    const { context, platforms } = this.#hub;
    const place = parseName(name);
    if (place && platforms().includes(place.platform) && policyOf(context.config, place) && this.#isReal(place)) {
      return place;
    }
    const open = platforms().flatMap((platform) =>
      openChats(context.config, platform).map((chat) => `${platform}:${chat}`),
    );
    throw new RelayError(
      `${name || "That"} is not an allowed chat.`,
      `Allowed: ${open.join(", ") || "none"}.`,
      "forbidden",
    );
  }

  #isReal(place: Place): boolean {
    const { places } = this.#hub;
    if (!DESCRIPTIONS[place.platform].threadsAreChannels) return true;
    return !place.thread || !!places.find(place) || !!places.seatAt(place);
  }
}
