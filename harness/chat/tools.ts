import { createHash } from "node:crypto";
import { once } from "node:events";
import { bridgedPlatforms, DESCRIPTIONS, TITLES } from "../config/chat.ts";
import { forbidden, RelayError } from "../lib/errors.ts";
import { clip } from "../lib/text.ts";
import { formatTime } from "../lib/units.ts";
import type { Author, ChatTools, Fetched, MessageName } from "../verbs/chat-core.ts";
import { isOwner, nameOf, openChats, type Place, parseName, policyOf } from "./access.ts";
import type { Incoming } from "./adapter.ts";
import { replyBy } from "./answers.ts";
import { type DownloadNeeds, describeFile, discard, download, stage } from "./files.ts";
import { isOurs } from "./messages.ts";
import type { Action, Address, Outcome, Staged } from "./outbox.ts";
import type { Needs } from "./parts.ts";
import { type AddressNeeds, addressesOf } from "./threads.ts";

type ToolNeeds = AddressNeeds & DownloadNeeds & Needs<"db" | "secrets" | "messages" | "places" | "outbox" | "render">;

/** A tool waits this long to report how it went. After that the outbox goes on alone. */
const OUTCOME_MS = 5000;
const QUEUED = "It is queued, and goes out as soon as the platform takes it.";

/** What agents may do in chats. Every way in goes through `#place`, which admits only open ones. */
export class Tools implements ChatTools {
  readonly #parts: ToolNeeds;

  constructor(parts: ToolNeeds) {
    this.#parts = parts;
  }

  async reply({ agent, cwd }: Author, inbox: number, text: string, paths: string[], answer: () => void): Promise<void> {
    const { db, messages, outbox } = this.#parts;
    const [entry] = messages.about(inbox);
    if (!entry) return answer();
    const files = await stage(this.#parts, cwd, paths, entry.platform);
    // A call that is repeated after a lost result sends nothing more, unless its files may have changed.
    const key = files.length ? undefined : `reply:${inbox}:${createHash("sha256").update(text).digest("hex")}`;
    try {
      db.durably(() => {
        answer();
        messages.keep({ ...entry, state: "done" });
        outbox.say(entry, text, key, { ...replyBy(agent, entry), files });
      });
    } catch (error) {
      await discard(files);
      throw error;
    }
  }

  async post({ agent, cwd }: Author, chat: string | undefined, text: string, paths: string[]): Promise<string> {
    const all = chat ? [this.#place(chat)] : addressesOf(this.#parts, agent);
    if (!all.length) throw new RelayError("No chat is allowed yet.");
    const staged: Staged[][] = [];
    try {
      for (const to of all) staged.push(await stage(this.#parts, cwd, paths, to.platform));
    } catch (error) {
      await discard(staged.flat());
      throw error;
    }
    const results = all.map(async (to, index) => {
      const outcome = await this.#send(to, { kind: "say", text, files: staged[index], agent, own: true });
      return outcome ? `Posted${outcome.name ? ` as ${outcome.name}` : ""}.` : QUEUED;
    });
    return (await Promise.all(results)).join("\n");
  }

  async react(name: MessageName, emoji: string): Promise<string> {
    const message = this.#message(name);
    return (await this.#send(message, { kind: "react", message: message.id, emoji })) ? "Done." : QUEUED;
  }

  async edit({ agent }: Author, name: MessageName, text: string): Promise<string> {
    const { messages, render, secrets } = this.#parts;
    const named = this.#message(name);
    const isText = ({ message }: { message: Incoming | null }): boolean =>
      !/^\[(file|continued)\]/.test(message?.text ?? "");
    const entry = /^\d+$/.test(String(name))
      ? messages.about(Number(name)).filter(isOurs).findLast(isText)
      : messages.find(named);
    // Least of all a question, whose buttons would then stand under other words.
    if (entry?.state !== "said" || entry.agent !== agent || !entry.message) {
      throw new RelayError("You can edit only what you wrote yourself, once it has been sent.");
    }
    const { format } = await this.#parts.adapter(entry.platform);
    const masked = secrets.mask(text);
    if (render(masked, format).length > 1) {
      throw new RelayError(`One ${TITLES[entry.platform]} message holds ${format.limit} characters.`, "Shorten it.");
    }
    messages.keep({ ...entry, message: { ...entry.message, text: masked } });
    return (await this.#send(entry, { kind: "edit", message: entry.id, text })) ? "Edited." : QUEUED;
  }

  async fetch(chat: string, limit: number): Promise<Fetched[]> {
    const { config, secrets, messages } = this.#parts;
    const place = this.#place(chat);
    return (await this.#recent(place, limit)).map(({ id, at, user, name, bot, text, attachments }) => {
      const entry = messages.find({ ...place, id });
      const ours = entry && isOurs(entry);
      return {
        message: nameOf(place, id),
        time: formatTime(at),
        from: ours ? (entry.agent ?? "Relaygent") : name,
        role: ours ? "ours" : !bot && isOwner(config, place.platform, user) ? "owner" : "untrusted",
        text: clip(secrets.mask(text), 4000),
        attachments: attachments.length ? attachments.map(describeFile) : undefined,
      };
    });
  }

  async download(name: MessageName): Promise<string[]> {
    const named = this.#message(name);
    const stored = this.#parts.messages.find(named)?.message;
    const message = stored ?? (await this.#recent(named, 100)).find(({ id }) => id === named.id);
    if (!message?.attachments.length) throw new RelayError(`Message ${name} has no attachment.`);
    return Promise.all(message.attachments.map((file) => download(this.#parts, named, file)));
  }

  async createThread(title: string, where: { chat?: string; message?: MessageName }): Promise<string> {
    const { secrets, places } = this.#parts;
    const on = where.message === undefined ? undefined : this.#message(where.message);
    const { platform, chat, thread: inside } = on ?? this.#place(where.chat ?? "");
    const adapter = await this.#parts.adapter(platform);
    const thread = await adapter.openThread(chat, secrets.mask(title), inside ? undefined : on?.id);
    places.touch({ platform, chat, thread });
    return nameOf({ platform, chat, thread });
  }

  async #recent(place: Place, limit: number): Promise<Incoming[]> {
    const { history } = await this.#parts.adapter(place.platform);
    return history ? history.recent(place, limit) : this.#parts.messages.recent(place, limit);
  }

  /** Undefined if it is still waiting. */
  async #send(to: Address, action: Action): Promise<{ name?: string } | undefined> {
    const { db, outbox } = this.#parts;
    const id = db.durably(() => outbox.add(to, action));
    const done = once(outbox, `done:${id}`, { signal: AbortSignal.timeout(OUTCOME_MS) }) as Promise<[Outcome]>;
    const [outcome] = await done.catch(() => []);
    if (outcome?.kind === "refused") throw new RelayError(`${TITLES[to.platform]} refused it: ${outcome.reason}.`);
    return outcome;
  }

  #message(name: MessageName): Place & { id: string } {
    const entry = /^\d+$/.test(String(name)) ? this.#parts.messages.about(Number(name))[0] : undefined;
    const written = entry ? nameOf(entry, entry.id) : String(name);
    const id = parseName(written)?.id;
    if (id) return { ...this.#place(written), id };
    const remedy = "Give the number of a message that came from a chat, or a name from `fetch_messages`.";
    throw new RelayError(`There is no chat message ${name}.`, remedy);
  }

  #place(name: string): Place {
    const { config } = this.#parts;
    const [place, platforms] = [parseName(name), bridgedPlatforms(config)];
    if (place && platforms.includes(place.platform) && policyOf(config, place) && this.#isReal(place)) return place;
    const open = platforms.flatMap((platform) => openChats(config, platform).map((chat) => `${platform}:${chat}`));
    const remedy = `Allowed: ${open.join(", ") || "none"}.`;
    throw forbidden(`${name || "That"} is not an allowed chat.`, remedy);
  }

  #isReal(place: Place): boolean {
    if (!place.thread || !DESCRIPTIONS[place.platform].threadsAreChannels) return true;
    return !!(this.#parts.places.find(place) ?? this.#parts.agentThreads.at(place));
  }
}
