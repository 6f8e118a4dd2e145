import { type KnownBlock, WebClient } from "@slack/web-api";
import type { Login } from "../../../config/chat.ts";
import { clip } from "../../../lib/text.ts";
import type {
  Adapter,
  Attachment,
  DirectChats,
  History,
  Identity,
  Incoming,
  Outgoing,
  Sink,
  Spot,
} from "../../adapter.ts";
import { ChatError, isDirect, TRANSFER_MS } from "../../adapter.ts";
import { optionsOf, rethrow } from "./client.ts";
import { SLACK } from "./format.ts";
import { historyOf } from "./history.ts";
import { decoded, emojiNamed, incomingOf, nameOfEmoji, type SlackMessage } from "./messages.ts";
import { SCOPES } from "./platform.ts";
import { holdSocket, type Payload } from "./socket.ts";

/** A message waits no longer than this for its sender's name. */
const NAME_MS = 1000;
/** Slack finds no mentions by itself, and fetches no address that an agent wrote. */
const INERT = { parse: "none", link_names: false, unfurl_links: false, unfurl_media: false } as const;

export default class Slack implements Adapter {
  readonly format = SLACK;
  readonly history: History;
  readonly #login: Login;
  readonly #directs: DirectChats;
  readonly #web: WebClient;
  readonly #names = new Map<string, Promise<string>>();
  #me = "";

  constructor(login: Login, directs: DirectChats) {
    this.#login = login;
    this.#directs = directs;
    this.#web = new WebClient(login.bot_token, optionsOf(login));
    this.history = historyOf(this.#web, this.#channelOf.bind(this), this.#incomingOf.bind(this));
  }

  paceMs(): number {
    return 1000;
  }

  async identify(): Promise<Identity> {
    const { app_token } = this.#login;
    const { user_id = "", user, team, bot_id, response_metadata } = await this.#web.auth.test().catch(rethrow);
    if (!bot_id) throw new ChatError("login", "That is not a bot token, which starts with xoxb-.");
    if (!app_token) throw new ChatError("login", "Slack needs an app token too, which starts with xapp-.");
    this.#me = user_id;
    const missing = Object.entries(SCOPES).filter(([scope]) => response_metadata?.scopes?.includes(scope) === false);
    const lacking = missing.map(([scope, use]) => `${scope} (for ${use})`).join(", ");
    const scopes = `Missing scopes: ${lacking}. Add them under OAuth & Permissions, and reinstall the app.`;
    const tips = [`To use a channel, type /invite @${user} there.`];
    return { id: user_id, name: `@${user} in ${team}`, problems: lacking ? [scopes] : [], tips };
  }

  async checkListening(): Promise<void> {
    const app = new WebClient(this.#login.app_token, optionsOf(this.#login));
    await app.apps.connections.open().catch((error: unknown) => rethrow(error, "app token"));
  }

  listen(sink: Sink, signal: AbortSignal): Promise<void> {
    return holdSocket(this.#login, { ready: () => sink.ready(), take: (payload) => this.#take(payload, sink) }, signal);
  }

  async send({ chat, thread }: Spot, { text, buttons }: Outgoing): Promise<string> {
    const to = { channel: await this.#channelOf(chat), thread_ts: thread || undefined };
    const blocks = buttons.length ? blocksOf(text, buttons) : undefined;
    return (await this.#web.chat.postMessage({ ...to, ...INERT, text, blocks }).catch(rethrow)).ts ?? "";
  }

  /** Slack shares the file later, so its message has no id yet. */
  async upload({ chat, thread }: Spot, { name, data }: { name: string; data: Buffer }): Promise<undefined> {
    const slow = new WebClient(this.#login.bot_token, optionsOf(this.#login, TRANSFER_MS));
    const file = { channel_id: await this.#channelOf(chat), filename: name, file: data };
    await slow.filesUploadV2(thread ? { ...file, thread_ts: thread } : file).catch(rethrow);
  }

  async edit({ chat }: Spot, ts: string, text: string): Promise<void> {
    const channel = await this.#channelOf(chat);
    await this.#web.chat.update({ channel, ts, text, blocks: [], parse: "none", link_names: false }).catch(rethrow);
  }

  async remove({ chat }: Spot, ts: string): Promise<void> {
    await this.#web.chat.delete({ channel: await this.#channelOf(chat), ts }).catch(rethrow);
  }

  async react({ chat }: Spot, timestamp: string, emoji: string): Promise<void> {
    const reaction = { channel: await this.#channelOf(chat), timestamp, name: nameOfEmoji(emoji) };
    await this.#web.reactions
      .add(reaction)
      .catch((error: Error) => error.message.includes("already_") || rethrow(error));
  }

  /** Any message can carry a thread. */
  async openThread(chat: string, name: string, on?: string): Promise<string> {
    return on ?? this.send({ chat, thread: "" }, { text: `*${SLACK.text(name)}*`, buttons: [], nonce: "" });
  }

  async download(_: Spot, { id }: Attachment): Promise<Response> {
    const { file } = await this.#web.files.info({ file: id }).catch(rethrow);
    const url = new URL(file?.url_private_download ?? file?.url_private ?? "about:blank");
    // A shared file may live anywhere, and the token goes to Slack alone.
    const { origin } = new URL(this.#web.slackApiUrl);
    if (url.origin !== origin && !/^https:\/\/[\w.-]+\.slack\.com$/.test(url.origin)) {
      throw new ChatError("refused", "the file is not kept by Slack");
    }
    const headers = { authorization: `Bearer ${this.#login.bot_token}` };
    return fetch(url, { headers, signal: AbortSignal.timeout(TRANSFER_MS) });
  }

  async #take({ event, actions, command, ...payload }: Payload, sink: Sink): Promise<void> {
    sink.contact();
    if (event?.type === "message" || event?.type === "app_mention") {
      const incoming = await this.#incomingOf(event, this.#chatOf(event.channel, event.user));
      if (incoming) await sink.message(incoming);
    } else if (event?.type === "reaction_added") {
      const { user = "", item, item_user, reaction = "" } = event;
      const on = { chat: this.#chatOf(item?.channel, user), thread: "", message: item?.ts ?? "" };
      sink.reaction({ ...on, user, emoji: emojiNamed(reaction), ours: item_user === this.#me });
    } else if (actions) {
      const [channel = "", user = ""] = [payload.channel?.id, payload.user?.id];
      const on = { chat: this.#chatOf(channel, user), thread: "", message: payload.message?.ts ?? "" };
      const refusal = await sink.press({ ...on, user, choice: Number(actions[0]?.value) });
      const aside = { channel, user, thread_ts: payload.message?.thread_ts };
      if (refusal) this.#web.chat.postEphemeral({ ...aside, text: SLACK.text(refusal) }).catch(() => undefined);
    } else if (command) {
      const { user_id: user = "", channel_id, trigger_id: id = "", text = "" } = payload;
      const sender = { user, name: await this.#nameOf(user), bot: false, chat: this.#chatOf(channel_id, user) };
      const said = { text: `${command} ${decoded(text)}`.trim(), mentioned: true, attachments: [], unseen: true };
      await sink.message({ id, at: Date.now(), thread: "", ...sender, ...said });
    }
  }

  async #incomingOf(message: SlackMessage, chat: string): Promise<Incoming | undefined> {
    const incoming = incomingOf(message, chat, this.#me);
    return !incoming || incoming.bot ? incoming : { ...incoming, name: await this.#nameOf(incoming.user) };
  }

  /** The id stands in for a name that cannot be had. After a passing failure, the next message asks again. */
  #nameOf(id: string): Promise<string> {
    const ask = async (): Promise<string> => {
      const hasty = new WebClient(this.#login.bot_token, optionsOf(this.#login, NAME_MS));
      const { user } = await hasty.users.info({ user: id }).catch(rethrow);
      return user?.profile?.display_name || user?.real_name || id;
    };
    const standIn = (error: ChatError): string => {
      if (!error.isRefusal) this.#names.delete(id);
      return id;
    };
    const name = this.#names.get(id) ?? ask().catch(standIn);
    this.#names.set(id, name);
    return name;
  }

  #chatOf(channel = "", user = ""): string {
    return channel.startsWith("D") ? `@${user}` : channel;
  }

  async #channelOf(chat: string): Promise<string> {
    if (!isDirect(chat)) return chat;
    const users = chat.slice(1);
    const open = async (): Promise<string> => (await this.#web.conversations.open({ users })).channel?.id ?? "";
    return this.#directs(users, () => open().catch(rethrow));
  }
}

function blocksOf(text: string, buttons: string[]): KnownBlock[] {
  const elements = buttons.map((label, choice) => ({
    type: "button" as const,
    text: { type: "plain_text" as const, text: clip(label, 75) },
    action_id: `choice-${choice}`,
    value: String(choice),
  }));
  // Without `verbatim`, a block turns a plain @here into a mention.
  return [
    { type: "section", text: { type: "mrkdwn", text, verbatim: true } },
    { type: "actions", elements },
  ];
}
