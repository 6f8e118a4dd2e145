import {
  API,
  type APIActionRowComponent,
  type APIButtonComponent,
  type APIMessage,
  type APIThreadChannel,
  ApplicationFlags,
  ButtonStyle,
  ChannelType,
  ComponentType,
  GatewayDispatchEvents,
  type GatewayDispatchPayload,
  GatewayIntentBits as Intent,
  InteractionType,
  PermissionFlagsBits as May,
  MessageFlags,
} from "@discordjs/core";
import { DiscordAPIError, REST, type RESTOptions } from "@discordjs/rest";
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
import { ChatError, compareIds, isDirect, TRANSFER_MS } from "../../adapter.ts";
import { DISCORD } from "./format.ts";
import { holdGateway } from "./gateway.ts";
import { filesOf, idAt, incomingOf } from "./messages.ts";

const PAGE = 100;
const UNKNOWN_CHANNEL = 10_003;
const THREAD_EXISTS = 160_004;
const INTENTS =
  Intent.Guilds |
  Intent.GuildMessages |
  Intent.GuildMessageReactions |
  Intent.DirectMessages |
  Intent.DirectMessageReactions;
const PERMISSIONS =
  May.ViewChannel |
  May.SendMessages |
  May.SendMessagesInThreads |
  May.CreatePublicThreads |
  May.ReadMessageHistory |
  May.AttachFiles |
  May.AddReactions;
/** Nobody is notified, and Discord fetches no address that an agent wrote. */
const INERT = { allowed_mentions: { parse: [], replied_user: false }, flags: MessageFlags.SuppressEmbeds };

export default class Discord implements Adapter {
  readonly format = DISCORD;
  readonly history: History = {
    idAt,
    since: (spot, after) => this.#since(spot, after).catch(rethrow),
    recent: async (spot, limit) => this.#incomingOf(await this.#page(spot, { limit }).catch(rethrow), spot),
  };
  readonly #token: string;
  readonly #directs: DirectChats;
  readonly #api: API;
  readonly #channels = new Map<string, Spot & { guild?: string }>();
  /** In each server the bot has a role of its own name, which people mention by mistake. */
  readonly #roles = new Set<string>();
  #me = "";
  #intents = INTENTS;

  constructor({ bot_token, api_url }: Login, directs: DirectChats) {
    this.#token = bot_token.replace(/^Bot /i, "");
    this.#directs = directs;
    // The library follows the rate limit headers. Other retries are the outbox's.
    // Its own HTTP client cannot upload once Slack's, a newer one, has been loaded.
    const makeRequest = fetch as RESTOptions["makeRequest"];
    this.#api = new API(new REST({ makeRequest, retries: 0, timeout: 60_000, ...(api_url && { api: api_url }) }));
  }

  paceMs(): number {
    return 0;
  }

  async identify(): Promise<Identity> {
    // The library forgets a token that was refused.
    this.#api.rest.setToken(this.#token);
    const user = await this.#api.users.getCurrent().catch(rethrow);
    const { id, flags } = await this.#api.applications.getCurrent().catch(rethrow);
    const reads = flags & (ApplicationFlags.GatewayMessageContent | ApplicationFlags.GatewayMessageContentLimited);
    this.#me = user.id;
    // Asking for an intent that is off would cost the connection, and direct messages need none.
    this.#intents = reads ? INTENTS | Intent.MessageContent : INTENTS;
    const intent = `The Message Content intent is off, so only direct messages and mentions can be read. Turn it on at https://discord.com/developers/applications/${id}/bot and run \`relaygent restart\`.`;
    const invite = `https://discord.com/oauth2/authorize?client_id=${id}&scope=bot&permissions=${PERMISSIONS}`;
    return {
      id: user.id,
      name: `@${user.username}`,
      problems: reads ? [] : [intent],
      tips: [`Add the bot to a server of yours, which direct messages need too: ${invite}`],
    };
  }

  listen(sink: Sink, signal: AbortSignal): Promise<void> {
    const take = (event: GatewayDispatchPayload): Promise<void> => this.#take(event, sink);
    const gateway = { token: this.#token, intents: this.#intents, rest: this.#api.rest, take };
    return holdGateway(gateway, sink, signal).catch(rethrow);
  }

  async send(spot: Spot, { text, replyTo, buttons, nonce }: Outgoing): Promise<string> {
    const message_reference = replyTo ? { message_id: replyTo, fail_if_not_exists: false } : undefined;
    const message = { ...INERT, content: text, components: rowsOf(buttons), message_reference };
    const channel = await this.#channelOf(spot);
    return (await this.#api.channels.createMessage(channel, { ...message, nonce, enforce_nonce: true }).catch(rethrow))
      .id;
  }

  async upload(spot: Spot, { nonce, ...file }: { name: string; data: Buffer; nonce: string }): Promise<string> {
    const message = { files: [file], nonce, enforce_nonce: true };
    return (await this.#api.channels.createMessage(await this.#channelOf(spot), message).catch(rethrow)).id;
  }

  async edit(spot: Spot, id: string, content: string): Promise<void> {
    const change = { ...INERT, content, components: [] };
    await this.#api.channels.editMessage(await this.#channelOf(spot), id, change).catch(rethrow);
  }

  async remove(spot: Spot, id: string): Promise<void> {
    await this.#api.channels.deleteMessage(await this.#channelOf(spot), id).catch(rethrow);
  }

  async react(spot: Spot, id: string, emoji: string): Promise<void> {
    await this.#api.channels.addMessageReaction(await this.#channelOf(spot), id, emoji).catch(rethrow);
  }

  async openThread(chat: string, name: string, on?: string): Promise<string> {
    if (isDirect(chat)) throw new ChatError("refused", "Discord has no threads in direct messages");
    const thread = { name: clip(name, 100), auto_archive_duration: 10_080, type: ChannelType.PublicThread as const };
    try {
      return (await this.#api.channels.createThread(chat, thread, on)).id;
    } catch (error) {
      // A thread on a message has that message's id.
      return on && error instanceof DiscordAPIError && error.code === THREAD_EXISTS ? on : rethrow(error);
    }
  }

  /** An attachment's address expires, so the message is read again. */
  async download(message: Spot & { id: string }, { id }: Attachment): Promise<Response> {
    const fresh = await this.#api.channels.getMessage(await this.#channelOf(message), message.id).catch(rethrow);
    const url = filesOf(fresh).find((file) => file.id === id)?.url;
    if (!url) throw new ChatError("refused", "the attachment was removed");
    return fetch(url, { signal: AbortSignal.timeout(TRANSFER_MS) });
  }

  async #take({ t: type, d: data }: GatewayDispatchPayload, sink: Sink): Promise<void> {
    sink.contact();
    if (type === GatewayDispatchEvents.MessageCreate && !data.author.bot) {
      const spot = await this.#spotOf(data, data.author.id);
      const incoming = spot && incomingOf(data, spot, this.#me, this.#roles);
      if (incoming) await sink.message(incoming);
    } else if (type === GatewayDispatchEvents.MessageReactionAdd && data.user_id !== this.#me) {
      const spot = await this.#spotOf(data, data.user_id);
      const reaction = { message: data.message_id, user: data.user_id, emoji: data.emoji.name ?? "" };
      if (spot) sink.reaction({ ...spot, ...reaction, ours: data.message_author_id === this.#me });
    } else if (type === GatewayDispatchEvents.InteractionCreate && data.type === InteractionType.MessageComponent) {
      const user = (data.member?.user ?? data.user)?.id ?? "";
      const spot = await this.#spotOf({ guild_id: data.guild_id, channel_id: data.channel.id }, user);
      const press = { message: data.message.id, user, choice: Number(data.data.custom_id) };
      const content = spot && (await sink.press({ ...spot, ...press }));
      const { interactions } = this.#api;
      const answered = content
        ? interactions.reply(data.id, data.token, { ...INERT, content, flags: MessageFlags.Ephemeral })
        : interactions.deferMessageUpdate(data.id, data.token);
      answered.catch(() => undefined);
    }
  }

  async #since(spot: Spot, after: string): ReturnType<History["since"]> {
    const all: APIMessage[] = [];
    for (let full = true; full; ) {
      const page = await this.#page(spot, { after: all.at(-1)?.id ?? after, limit: PAGE });
      all.push(...page);
      full = page.length === PAGE;
    }
    const guild = spot.thread || isDirect(spot.chat) ? undefined : (await this.#channel(spot.chat)).guild;
    const active = guild ? ((await this.#api.guilds.getActiveThreads(guild)).threads as APIThreadChannel[]) : [];
    const threads = active.flatMap(({ id, parent_id, last_message_id }) =>
      parent_id === spot.chat && last_message_id ? [[id, last_message_id] as const] : [],
    );
    return { messages: this.#incomingOf(all, spot), threads: new Map(threads) };
  }

  async #page(spot: Spot, query: { after?: string; limit: number }): Promise<APIMessage[]> {
    const page = await this.#api.channels.getMessages(await this.#channelOf(spot), query);
    return page.sort((a, b) => compareIds(a.id, b.id));
  }

  #incomingOf(messages: APIMessage[], { chat, thread }: Spot): Incoming[] {
    return messages.flatMap((message) => incomingOf(message, { chat, thread }, this.#me, this.#roles) ?? []);
  }

  /** A thread is a channel of its own, and only a request tells its parent. Undefined if it is gone. */
  async #spotOf(where: { guild_id?: string; channel_id: string }, user: string): Promise<Spot | undefined> {
    if (!where.guild_id) return { chat: `@${user}`, thread: "" };
    try {
      const { chat, thread } = await this.#channel(where.channel_id);
      return { chat, thread };
    } catch (error) {
      if (error instanceof DiscordAPIError && error.status !== 401) return undefined;
      throw error;
    }
  }

  async #channel(id: string): Promise<Spot & { guild?: string }> {
    const known = this.#channels.get(id);
    if (known) return known;
    const { thread_metadata, parent_id, guild_id: guild } = (await this.#api.channels.get(id)) as APIThreadChannel;
    const found = thread_metadata ? { chat: parent_id ?? "", thread: id, guild } : { chat: id, thread: "", guild };
    const isNew = guild && ![...this.#channels.values()].some((each) => each.guild === guild);
    for (const role of isNew ? await this.#api.guilds.getRoles(guild) : []) {
      if (role.tags?.bot_id === this.#me) this.#roles.add(role.id);
    }
    this.#channels.set(id, found);
    return found;
  }

  async #channelOf({ chat, thread }: Spot): Promise<string> {
    if (!isDirect(chat)) return thread || chat;
    const user = chat.slice(1);
    return this.#directs(user, async () => (await this.#api.users.createDM(user).catch(rethrow)).id);
  }
}

function rowsOf(labels: string[]): APIActionRowComponent<APIButtonComponent>[] {
  const buttons = labels.map(
    (label, choice): APIButtonComponent => ({
      type: ComponentType.Button,
      style: ButtonStyle.Secondary,
      label: clip(label, 80),
      custom_id: String(choice),
    }),
  );
  return Array.from({ length: Math.ceil(buttons.length / 5) }, (_, row) => ({
    type: ComponentType.ActionRow,
    components: buttons.slice(row * 5, row * 5 + 5),
  }));
}

function rethrow(error: unknown): never {
  if (!(error instanceof DiscordAPIError)) throw ChatError.from(error);
  if (error.status === 401) throw new ChatError("login", "Discord does not accept the bot token.");
  throw new ChatError(error.code === UNKNOWN_CHANNEL ? "gone" : "refused", error.message);
}
