import type { ReactionTypeEmoji, Update, UserFromGetMe } from "grammy/types";
// This entry uses Node's own fetch, where the default one brings another.
import { Api, GrammyError, HttpError, InputFile } from "grammy/web";
import type { Login } from "../../../config/chat.ts";
import { clip } from "../../../lib/text.ts";
import { orAfter } from "../../../lib/waiting.ts";
import type { Adapter, Attachment, Identity, Outgoing, Sink, Spot } from "../../adapter.ts";
import { ChatError, isDirect, REQUEST_MS, TRANSFER_MS } from "../../adapter.ts";
import { TELEGRAM } from "./format.ts";
import { chatOf, incomingOf } from "./messages.ts";

const POLL_SECONDS = 25;
const PROVING_SECONDS = 5;
const FORMAT = { parse_mode: "HTML", link_preview_options: { is_disabled: true } } as const;

/** The library's types name a stand-in for Node's own signal. */
type Signal = Parameters<Api["getMe"]>[0];

export default class Telegram implements Adapter {
  readonly format = TELEGRAM;
  readonly #api: Api;
  readonly #files: string;
  #me: UserFromGetMe | undefined;
  #listened = false;

  constructor({ bot_token, api_url }: Login) {
    const apiRoot = api_url || "https://api.telegram.org";
    this.#files = `${apiRoot}/file/bot${bot_token}`;
    this.#api = new Api(bot_token, { apiRoot, timeoutSeconds: TRANSFER_MS / 1000 });
    this.#api.config.use(async (call, method, payload, signal) => {
      const limit = method === "sendDocument" ? undefined : AbortSignal.timeout(REQUEST_MS);
      const response = await call(method, payload, signal ?? (limit as Signal)).catch(rethrow);
      return response.ok ? response : rethrow(new GrammyError("", response, method, {}));
    });
  }

  paceMs(chat: string): number {
    return isDirect(chat) ? 1000 : 3000;
  }

  async identify(): Promise<Identity> {
    const me = (this.#me = await this.#api.getMe());
    const { url } = await this.#api.getWebhookInfo();
    const webhook = "This bot has a webhook, so its messages go elsewhere. Make another bot, or call deleteWebhook.";
    const topics = "For a topic per agent in your direct chat, turn on Threaded Mode in @BotFather.";
    const privacy = "In a group, make the bot an admin that can manage topics, or it misses mentions and reactions.";
    return {
      id: String(me.id),
      name: `@${me.username}`,
      problems: url ? [webhook] : [],
      tips: [`The bot is at https://t.me/${me.username}`, ...(me.has_topics_enabled ? [] : [topics]), privacy],
    };
  }

  /** Telegram keeps the cursor: an update comes again until a poll names a later offset. */
  async listen(sink: Sink, signal: AbortSignal): Promise<void> {
    const allowed_updates = ["message", "callback_query", "message_reaction"] as const;
    let offset: number | undefined;
    // After a failure, a poll that did not wait would succeed even beside a rival that cuts off every other.
    const first = this.#listened ? PROVING_SECONDS : 0;
    this.#listened = true;
    for (let timeout = first; !signal.aborted; timeout = POLL_SECONDS) {
      // A poll whose connection died in silence would never end.
      const deadline = orAfter(signal, (timeout + 15) * 1000);
      const updates = await this.#api.getUpdates({ offset, timeout, allowed_updates }, deadline as Signal);
      sink.contact();
      for (const update of updates) await this.#take(update, sink);
      // No offset is kept past its use: after a quiet week, ids start again anywhere.
      const last = updates.at(-1);
      offset = last && last.update_id + 1;
    }
  }

  async send(spot: Spot, { text, replyTo, buttons }: Outgoing): Promise<string> {
    const keys = buttons.map((label, choice) => [{ text: clip(label, 60), callback_data: String(choice) }]);
    const sent = await this.#api.sendMessage(idOf(spot.chat), text, {
      ...FORMAT,
      ...topicOf(spot),
      reply_parameters: replyTo ? { message_id: Number(replyTo), allow_sending_without_reply: true } : undefined,
      reply_markup: keys.length ? { inline_keyboard: keys } : undefined,
    });
    return String(sent.message_id);
  }

  async upload(spot: Spot, { name, data }: { name: string; data: Buffer }): Promise<string> {
    return String((await this.#api.sendDocument(idOf(spot.chat), new InputFile(data, name), topicOf(spot))).message_id);
  }

  async edit({ chat }: Spot, id: string, text: string): Promise<void> {
    await this.#api.editMessageText(idOf(chat), Number(id), text, FORMAT).catch((error: Error) => {
      if (!error.message.includes("not modified")) throw error;
    });
  }

  async remove({ chat }: Spot, id: string): Promise<void> {
    await this.#api.deleteMessage(idOf(chat), Number(id));
  }

  async react({ chat }: Spot, id: string, given: string): Promise<void> {
    const emoji = given.replaceAll("\ufe0f", "") as ReactionTypeEmoji["emoji"];
    await this.#api.setMessageReaction(idOf(chat), Number(id), [{ type: "emoji", emoji }]);
  }

  async openThread(chat: string, name: string): Promise<string> {
    return String((await this.#api.createForumTopic(idOf(chat), clip(name, 128))).message_thread_id);
  }

  async download(_: Spot, { id }: Attachment): Promise<Response> {
    const { file_path } = await this.#api.getFile(id);
    return fetch(`${this.#files}/${file_path}`, { signal: AbortSignal.timeout(TRANSFER_MS) });
  }

  async #take({ message, callback_query: query, message_reaction: change }: Update, sink: Sink): Promise<void> {
    const incoming = message && this.#me && incomingOf(message, this.#me);
    if (incoming) await sink.message(incoming);
    if (query?.message) {
      const on = { chat: chatOf(query.message.chat), thread: "", message: String(query.message.message_id) };
      const refusal = await sink.press({ ...on, user: String(query.from.id), choice: Number(query.data) });
      // This only stops the button's spinner, and fails for a press that waited through downtime.
      this.#api.answerCallbackQuery(query.id, { text: refusal && clip(refusal, 200) }).catch(() => undefined);
    }
    if (change?.user) {
      const on = { chat: chatOf(change.chat), thread: "", message: String(change.message_id) };
      for (const added of change.new_reaction) {
        if (added.type === "emoji") sink.reaction({ ...on, user: String(change.user.id), emoji: added.emoji });
      }
    }
  }
}

function idOf(chat: string): number {
  return Number(chat.replace("@", ""));
}

function topicOf({ thread }: Spot): { message_thread_id?: number } {
  return thread ? { message_thread_id: Number(thread) } : {};
}

function rethrow(error: unknown): never {
  if (!(error instanceof GrammyError)) throw ChatError.from(error instanceof HttpError ? error.error : error);
  const { error_code: code, description, parameters } = error;
  // A token of the wrong shape is not found.
  if (code === 401 || code === 404) throw new ChatError("login", "Telegram does not accept the bot token.");
  if (code === 429) throw new ChatError("passing", description, (parameters.retry_after ?? 1) * 1000);
  if (code === 409) throw new ChatError("passing", `another program takes this bot's messages (${description})`);
  const moved = parameters.migrate_to_chat_id ? `; its id is now ${parameters.migrate_to_chat_id}` : "";
  throw new ChatError(code < 500 ? "refused" : "passing", description + moved);
}
