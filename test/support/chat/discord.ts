import { randomUUID } from "node:crypto";
import { type Answer, type Call, type Message, Mock } from "./mock.ts";

const GUILD = "500000000000000001";
const MESSAGE_CONTENT = 1 << 15;

const failure = (status: number, code: number, message: string): Answer => [status, { code, message }];

export class DiscordMock extends Mock {
  platform = "discord" as const;
  token = "mock.discord.token";
  bot = "300000000000000900";
  role = "700000000000000001";
  limit = 2000;
  contentIntent = true;
  heartbeatMs = 41_250;
  resumes = 0;
  /** Each thread's parent. */
  threads = new Map<string, string>();
  /** Holds every event since it began, to replay on a resume. */
  #session: { id: string; events: any[]; socket?: any } | undefined;
  #nonces = new Map<string, Message>();
  #last = 0n;

  constructor() {
    super();
    this.sockets.on("connection", (socket) => {
      socket
        .on("error", () => undefined)
        .on("message", (data: Buffer) => this.#gateway(socket, JSON.parse(data.toString())));
      socket.on("close", (code) => {
        if (this.#session?.socket === socket) {
          this.#session = code === 1000 ? undefined : { ...this.#session, socket: undefined };
        }
      });
      socket.send(JSON.stringify({ op: 10, d: { heartbeat_interval: this.heartbeatMs } }));
    });
  }

  user = (number: number) => String(300000000000000000n + BigInt(number));
  channel = (number: number) => String(400000000000000000n + BigInt(number));

  get connected() {
    return !!this.#session?.socket;
  }

  push(message: Message) {
    this.#dispatch("MESSAGE_CREATE", { ...this.#wire(message), ...this.#where(message) });
  }

  press(message: Message, label: string, id = this.owner) {
    const { channel_id, guild_id } = this.#where(message);
    const data = { custom_id: message.values[message.buttons.indexOf(label)], component_type: 2 };
    const who = guild_id ? { guild_id, member: { user: { id } } } : { user: { id } };
    const interaction = { id: this.nextId(), token: randomUUID(), type: 3, channel: { id: channel_id }, data };
    this.#dispatch("INTERACTION_CREATE", { ...interaction, ...who, message: this.#wire(message) });
  }

  react(message: Message, name: string, user_id = this.owner) {
    const reaction = { user_id, message_id: message.id, message_author_id: message.user, emoji: { id: null, name } };
    this.#dispatch("MESSAGE_REACTION_ADD", { ...reaction, ...this.#where(message) });
  }

  startThread(chat: string, id = this.nextId()) {
    this.threads.set(id, chat);
    return id;
  }

  protected nextId() {
    const now = (BigInt(Date.now() - 1_420_070_400_000) << 22n) + 1n;
    this.#last = now > this.#last ? now : this.#last + 1n;
    return String(this.#last);
  }

  protected answer({ method, url, headers, body }: Call): Answer {
    const path = decodeURIComponent(url.pathname).replace("/v10", "");
    const [, , id, , messageId, , emoji] = path.split("/");
    if (path.startsWith("/cdn/")) return [200, this.messages.find((each) => each.id === id).file.data];
    if (path.startsWith("/interactions/")) {
      return [204, body.type === 4 ? void this.asides.push(body.data.content) : undefined];
    }
    if (headers.authorization !== `Bot ${this.token}` || this.revoked) return failure(401, 0, "401: Unauthorized");
    const wait = this.spend("global", 20, 50);
    if (wait) return limited(wait, { "x-ratelimit-global": "true", "x-ratelimit-scope": "global" });
    const chat = this.threads.get(id) ?? id?.replace(/^6/, "@3");
    const thread = this.threads.has(id) ? id : "";
    const target = this.find(chat, messageId);
    if (path.startsWith("/channels/") && !/^(@3|4)/.test(chat)) return failure(404, 10_003, "Unknown Channel");
    if (this.forbidden.has(chat)) return failure(403, 50_001, "Missing Access");
    if (messageId && target?.thread !== thread && /\/messages\//.test(path)) {
      return failure(404, 10_008, "Unknown Message");
    }
    switch (`${method} ${path.replace(/\d{17,}/g, "ID").replace(/reactions\/.*/, "reactions")}`) {
      case "GET /users/@me":
        return [200, { id: this.bot, username: "relaygent" }];
      case "GET /applications/@me":
        return [200, { id: this.bot, flags: this.contentIntent ? 1 << 19 : 0 }];
      case "GET /gateway/bot": {
        const session_start_limit = {
          total: 1000,
          remaining: 1000 - this.connections,
          reset_after: 86_400_000,
          max_concurrency: 1,
        };
        return [200, { url: this.url.replace("http", "ws"), shards: 1, session_start_limit }];
      }
      case "POST /users/@me/channels":
        return [200, { id: body.recipient_id.replace(/^3/, "6") }];
      case "GET /channels/ID":
        return [
          200,
          {
            id,
            guild_id: GUILD,
            ...(thread ? { type: 11, parent_id: chat, thread_metadata: {} } : { type: 0, parent_id: "1" }),
          },
        ];
      case "GET /guilds/ID/roles":
        return [200, [{ id: GUILD }, { id: this.role, tags: { bot_id: this.bot } }]];
      case "GET /guilds/ID/threads/active": {
        const newest = (each: string) => this.messages.findLast((message) => message.thread === each)?.id ?? null;
        return [
          200,
          {
            threads: [...this.threads].map(([each, parent_id]) => ({
              id: each,
              parent_id,
              last_message_id: newest(each),
            })),
          },
        ];
      }
      case "GET /channels/ID/messages":
        return this.#history(chat, thread, url.searchParams);
      case "GET /channels/ID/messages/ID":
        return [200, this.#wire(target)];
      case "POST /channels/ID/messages":
      case "PATCH /channels/ID/messages/ID":
        return this.#write(
          { chat, thread, file: body["files[0]"] },
          body.payload_json ? JSON.parse(body.payload_json) : body,
          target,
        );
      case "DELETE /channels/ID/messages/ID":
        return [204, void (target.deleted = true)];
      case "PUT /channels/ID/messages/ID/reactions":
        if (!/\p{Extended_Pictographic}/u.test(emoji)) return failure(400, 10_014, "Unknown Emoji");
        return [204, void (target.reactions = [...new Set([...target.reactions, emoji])])];
      case "POST /channels/ID/threads":
      case "POST /channels/ID/messages/ID/threads":
        if (chat.startsWith("@") || thread) return failure(400, 50_024, "Cannot execute action on this channel type");
        if (this.threads.has(messageId)) {
          return failure(400, 160_004, "A thread has already been created for this message");
        }
        return [201, { id: this.startThread(chat, messageId) }];
      default:
        return this.broke(`unknown route ${method} ${path}`, failure(404, 0, "404: Not Found"));
    }
  }

  /** Newest first, also when it is the oldest ones after an id that are asked for. */
  #history(chat: string, thread: string, query: URLSearchParams): Answer {
    const [after, limit] = [query.get("after"), Number(query.get("limit") ?? 50)];
    if (limit > 100) return this.broke("limit", failure(400, 50_035, "Invalid Form Body"));
    const here = this.messages.filter((each) => each.chat === chat && each.thread === thread && !each.deleted);
    const page = after ? here.filter(({ id }) => BigInt(id) > BigInt(after)).slice(0, limit) : here.slice(-limit);
    return [200, page.reverse().map((message) => this.#wire(message))];
  }

  #write(where: Partial<Message>, body: any, target?: Message): Answer {
    const wait = this.spend(where.thread || where.chat, 1000, 5, true);
    if (wait) {
      return limited(wait, { "x-ratelimit-scope": "user", "x-ratelimit-limit": "5", "x-ratelimit-remaining": "0" });
    }
    const { content: text = "", components = [], nonce = "" } = body;
    const buttons = components.flatMap((row) => row.components);
    const crowded =
      components.some((row) => row.components.length > 5) || buttons.some(({ label }) => label.length > 80);
    if (text.length > this.limit || !(text.trim() || where.file) || nonce.length > 25 || crowded) {
      return this.broke("form", failure(400, 50_035, "Invalid Form Body"));
    }
    if (where.file?.data.length > 10 << 20) return this.broke("size", failure(413, 40_005, "Request entity too large"));
    if (body.allowed_mentions?.parse?.length !== 0) this.pings.push(...(text.match(/@everyone|@here|<@&?\d+>/g) ?? []));
    const content = {
      text,
      buttons: buttons.map(({ label }) => label),
      values: buttons.map(({ custom_id }) => custom_id),
    };
    if (target) return [200, this.#wire(Object.assign(target, body.components ? content : { text }))];
    const known = body.enforce_nonce && this.#nonces.get(nonce);
    const message = known || this.add({ ...where, ...content, replyTo: body.message_reference?.message_id });
    this.#nonces.set(nonce, message);
    if (!known) this.push(message);
    return this.posted([200, this.#wire(message)]);
  }

  #gateway(socket: any, { op, d }: any) {
    const send = (payload: object) => socket.send(JSON.stringify(payload));
    if (op === 1) return send({ op: 11 });
    if (d.token !== this.token || this.revoked) return socket.close(4004);
    if (op === 2 && d.intents & MESSAGE_CONTENT && !this.contentIntent) return socket.close(4014);
    if (op === 6 && d.session_id !== this.#session?.id) return send({ op: 9, d: false });
    this.connections++;
    if (op === 2) {
      this.#session = { id: randomUUID(), events: [], socket };
      const ready = { session_id: this.#session.id, resume_gateway_url: this.url.replace("http", "ws") };
      return this.#dispatch("READY", { ...ready, user: { id: this.bot } });
    }
    this.resumes++;
    this.#session.socket = socket;
    // Also the last that the client already has, as happens in practice.
    for (const event of this.#session.events.slice(Math.max(1, d.seq - 2))) if (event.t !== "RESUMED") send(event);
    this.#dispatch("RESUMED", {});
  }

  #dispatch(t: string, d: object) {
    if (!this.#session || (this.silent && !t.startsWith("RE"))) return;
    const { events, socket } = this.#session;
    events.push({ op: 0, t, d, s: events.length + 1 });
    socket?.send(JSON.stringify(events.at(-1)));
  }

  #where({ chat, thread }: Message) {
    return { channel_id: thread || chat.replace("@3", "6"), guild_id: chat.startsWith("@") ? undefined : GUILD };
  }

  #wire(message: Message) {
    const { id, chat, user, text, mention, replyTo, file } = message;
    const parent = replyTo && this.find(chat, replyTo);
    const attachments = file
      ? [{ id, filename: file.name, size: file.size ?? file.data.length, url: `${this.url}/cdn/${id}` }]
      : [];
    return {
      id,
      channel_id: this.#where(message).channel_id,
      type: parent ? 19 : 0,
      author: { id: user, username: `user${user}`, bot: user === this.bot },
      content: mention ? `<@${this.bot}> ${text}` : text,
      mentions: mention ? [{ id: this.bot }] : [],
      mention_roles: text.match(/(?<=<@&)\d+/g) ?? [],
      flags: file?.voice ? 1 << 13 : 0,
      attachments: message.forwarded ? [] : attachments,
      ...(message.forwarded && { message_snapshots: [{ message: { content: "Theirs.", attachments, embeds: [] } }] }),
      ...message.wire,
      ...(parent && {
        message_reference: { message_id: replyTo },
        referenced_message: { author: { id: parent.user } },
      }),
    };
  }
}

function limited(seconds: number, headers: Record<string, string>): Answer {
  const hints = { "retry-after": String(seconds), "x-ratelimit-reset-after": String(seconds), ...headers };
  return [
    429,
    { message: "You are being rate limited.", retry_after: seconds, global: !!headers["x-ratelimit-global"] },
    hints,
  ];
}
