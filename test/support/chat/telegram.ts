import { EventEmitter, once } from "node:events";
import { delay } from "../wait.ts";
import { type Answer, type Call, type Message, Mock } from "./mock.ts";

/** Some of the few that Telegram allows. The knife is not one. */
const REACTIONS = ["👍", "👎", "❤", "🔥", "🎉", "👀", "🙏", "👌"];

const ok = (result: unknown): Answer => [200, { ok: true, result }];
const failure = (code: number, description: string, parameters?: object): Answer => [
  code,
  { ok: false, error_code: code, description, parameters },
];

/** The text that Telegram would show for its HTML, or undefined if it would refuse it. */
export function shownOfHtml(html: string) {
  const open: string[] = [];
  let [shown, loose] = ["", ""];
  for (const [piece, closing, tag] of html.matchAll(
    /<(\/?)(b|i|s|a|code|pre)(?: (?:href|class)="[^"<>]*")?>|&(?:amp|lt|gt);|[^]/gu,
  )) {
    if (tag && closing && open.pop() !== tag) return undefined;
    if (tag && !closing) open.push(tag);
    if (tag) continue;
    if ("<>&".includes(piece)) return undefined;
    const character = { "&amp;": "&", "&lt;": "<", "&gt;": ">" }[piece] ?? piece;
    shown += character;
    loose += open.some((each) => ["a", "code", "pre"].includes(each)) ? " " : character;
  }
  const pings = [...(loose.match(/(?<!\w)@\w{4,}/g) ?? []), ...(html.match(/href="tg:[^"]*/g) ?? [])];
  return open.length ? undefined : { shown, pings };
}

export class TelegramMock extends Mock {
  platform = "telegram" as const;
  token = "900:mock-telegram-token";
  bot = "900";
  limit = 4096;
  /** Another program polls with the same token. */
  rival = false;
  conflicts = 0;
  webhook = "";
  privateTopics = true;
  /** Not yet confirmed by a later offset. */
  updates: any[] = [];
  topics = new Set<string>();
  #changes = new EventEmitter();
  #poll: object | undefined;
  #allowed: string[] = ["message", "callback_query"];
  #count = 100;

  user = (number: number) => String(1000 + number);
  channel = (number: number) => String(-1_000_000_000_000 - number);

  get connected() {
    return !!this.#poll;
  }

  push(message: Message) {
    this.#update("message", this.#wire(message));
  }

  press(message: Message, label: string, user = this.owner) {
    const data = message.values[message.buttons.indexOf(label)];
    this.#update("callback_query", { id: this.nextId(), from: this.#person(user), message: this.#wire(message), data });
  }

  react(message: Message, emoji: string, user = this.owner) {
    if (!REACTIONS.includes(emoji)) throw new Error(`Telegram has no reaction ${emoji}.`);
    const { chat, message_id } = this.#wire(message);
    const change = { old_reaction: [], new_reaction: [{ type: "emoji", emoji }] };
    this.#update("message_reaction", { chat, message_id, user: this.#person(user), ...change });
  }

  startThread() {
    const id = this.nextId();
    this.topics.add(id);
    return id;
  }

  override drop() {
    this.#changes.emit("change", "drop");
  }

  protected nextId() {
    return String(++this.#count);
  }

  protected async answer(call: Call): Promise<Answer> {
    const { url, body } = call;
    const [, file, token, method] = /^(\/file)?\/bot([^/]+)\/(.*)/.exec(url.pathname) ?? [];
    if (token !== this.token || this.revoked) return failure(401, "Unauthorized");
    if (file) return [200, this.messages.find(({ id }) => `files/${id}` === method).file.data];
    const chat = String(body.chat_id).replace(/^\d/, "@$&");
    const target = this.find(chat, body.message_id);
    if (body.message_id && !target) return failure(400, "Bad Request: message not found");
    switch (method) {
      case "getMe":
        return ok({ ...this.#person(this.bot), has_topics_enabled: this.privateTopics });
      case "getWebhookInfo":
        return ok({ url: this.webhook });
      case "getUpdates":
        return this.#getUpdates(call);
      case "sendMessage":
      case "sendDocument":
      case "editMessageText":
        return this.#write(method, chat, body, target);
      case "deleteMessage":
        return ok((target.deleted = true));
      case "setMessageReaction":
        if (!REACTIONS.includes(body.reaction[0].emoji)) return failure(400, "Bad Request: REACTION_INVALID");
        return ok(!!(target.reactions = [body.reaction[0].emoji]));
      case "createForumTopic":
        if (chat.startsWith("@") && !this.privateTopics) return failure(400, "Bad Request: the chat is not a forum");
        return ok({ message_thread_id: Number(this.startThread()), name: body.name });
      case "answerCallbackQuery":
        if (body.text) this.asides.push(body.text);
        return ok(true);
      case "getFile":
        if (this.messages.find(({ id }) => id === body.file_id).file.data.length > 20e6) {
          return failure(400, "Bad Request: file is too big");
        }
        return ok({ file_path: `files/${body.file_id}` });
      default:
        return this.broke(`unknown method ${method}`, failure(404, "Not Found"));
    }
  }

  async #getUpdates({ body, gone }: Call): Promise<Answer> {
    const conflict = () => ++this.conflicts && failure(409, "Conflict: terminated by other getUpdates request");
    if (this.webhook) return failure(409, "Conflict: can't use getUpdates method while webhook is active");
    if (this.rival) return conflict();
    this.#allowed = body.allowed_updates ?? this.#allowed;
    this.updates = this.updates.filter(({ update_id }) => update_id >= (body.offset ?? 0));
    this.#changes.emit("change", "conflict");
    const poll = (this.#poll = {});
    if (!this.updates.length && body.timeout) {
      const waited = new AbortController();
      const [why] = await Promise.race([
        once(this.#changes, "change", waited),
        delay(body.timeout * 1000, [], waited),
        gone.then(() => ["drop"]),
      ]).finally(() => waited.abort());
      if (why && this.#poll === poll) this.#poll = undefined;
      if (why) return why === "drop" ? [0, ""] : conflict();
    }
    this.#poll = undefined;
    return ok(this.updates.slice(0, body.limit ?? 100));
  }

  #write(method: string, chat: string, body: any, target?: Message): Answer {
    const thread = String(body.message_thread_id ?? "");
    if (this.forbidden.has(chat)) return failure(403, "Forbidden: bot was kicked from the supergroup chat");
    if (thread && !this.topics.has(thread)) return failure(400, "Bad Request: message thread not found");
    const wait = this.spend(chat, chat.startsWith("@") ? 1000 : 3000, 5, true) || this.spend("all", 1000 / 30, 30);
    if (wait) return failure(429, `Too Many Requests: retry after ${wait}`, { retry_after: wait });
    if (method === "sendDocument") {
      return this.posted(
        ok(this.#wire(this.add({ chat, thread, file: body[body.document.replace("attach://", "")] }))),
      );
    }
    const read = shownOfHtml(body.text);
    if (!read) return this.broke(`bad HTML: ${body.text}`, failure(400, "Bad Request: can't parse entities"));
    if (!read.shown.trim() || read.shown.length > this.limit) {
      return this.broke("length", failure(400, "Bad Request: text"));
    }
    this.pings.push(...read.pings);
    const keys = body.reply_markup?.inline_keyboard.flat() ?? [];
    const content = {
      text: body.text,
      buttons: keys.map(({ text }) => text),
      values: keys.map((key) => key.callback_data),
    };
    if (content.values.some((data) => Buffer.byteLength(data) > 64)) {
      return this.broke("data", failure(400, "BUTTON_DATA_INVALID"));
    }
    if (target) return ok(this.#wire(Object.assign(target, content)));
    const replyTo = body.reply_parameters && String(body.reply_parameters.message_id);
    return this.posted(ok(this.#wire(this.add({ chat, thread, replyTo, ...content }))));
  }

  #update(type: string, content: object) {
    if (!this.#allowed.includes(type)) return;
    this.updates.push({ update_id: Number(this.nextId()), [type]: content });
    this.#changes.emit("change");
  }

  #person(id: string) {
    return {
      id: Number(id),
      is_bot: id === this.bot,
      first_name: "A",
      username: id === this.bot ? "relay_bot" : `user${id}`,
    };
  }

  #wire({ id, chat, thread, user, text, at, mention, replyTo, file, wire }: Message) {
    const parent = replyTo && this.find(chat, replyTo);
    const topic = thread && { message_id: Number(thread), from: this.#person(this.bot), forum_topic_created: {} };
    const media = file && { file_id: id, file_name: file.name, file_size: file.size ?? file.data.length };
    return {
      message_id: Number(id),
      chat: { id: Number(chat.replace("@", "")), type: chat.startsWith("@") ? "private" : "supergroup" },
      from: this.#person(user),
      date: Math.floor(at / 1000),
      [file ? "caption" : "text"]: (mention ? `@relay_bot ${text}` : text) || undefined,
      ...(thread && { is_topic_message: true, message_thread_id: Number(thread) }),
      ...(media && { [file.voice ? "voice" : "document"]: media }),
      ...wire,
      reply_to_message: parent
        ? { message_id: Number(parent.id), from: this.#person(parent.user) }
        : topic || undefined,
    };
  }
}
