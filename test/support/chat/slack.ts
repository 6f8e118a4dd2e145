import { randomUUID } from "node:crypto";
import { SCOPES } from "../../../harness/chat/platforms/slack/platform.ts";
import { type Answer, type Call, type Message, Mock } from "./mock.ts";

const NAMES = { "👀": "eyes", "👍": "+1", "👎": "-1", "🔪": "hocho", "🎉": "tada" };
/** Each method's scope, and its requests a minute. */
const METHODS = {
  "auth.test": ["", 600],
  "users.info": ["users:read", 100],
  "conversations.open": ["im:write", 50],
  "conversations.history": ["im:history", 50],
  "conversations.replies": ["im:history", 50],
  "chat.postMessage": ["chat:write", 6000],
  "chat.postEphemeral": ["chat:write", 100],
  "chat.update": ["chat:write", 50],
  "chat.delete": ["chat:write", 50],
  "reactions.add": ["reactions:write", 50],
  "files.info": ["files:read", 100],
  "files.getUploadURLExternal": ["files:write", 100],
  "files.completeUploadExternal": ["files:write", 100],
};

const failure = (error: string, more = {}): Answer => [200, { ok: false, error, ...more }];
const limited = (seconds: number): Answer => [
  429,
  { ok: false, error: "ratelimited" },
  { "retry-after": String(seconds) },
];

export class SlackMock extends Mock {
  platform = "slack" as const;
  token = "xoxb-mock-bot-token";
  appToken = "xapp-mock-app-token";
  threadError = "";
  bot = "UBOT";
  limit = 4000;
  scopes = Object.keys(SCOPES);
  /** Slack may give fewer than were asked for. */
  pageSize = 200;
  /** Sent and not acknowledged. They are retried on the next socket. */
  unacknowledged = new Map<string, any>();
  #uploads = new Map<string, { name: string; data?: Buffer }>();
  #last = 0;

  constructor() {
    super();
    this.sockets.on("connection", (socket) => {
      this.connections++;
      socket.on("error", () => undefined);
      socket.on("message", (data: Buffer) => this.unacknowledged.delete(JSON.parse(data.toString()).envelope_id));
      socket.send(JSON.stringify({ type: "hello" }));
      for (const envelope of this.unacknowledged.values()) {
        socket.send(JSON.stringify({ ...envelope, retry_attempt: 1, retry_reason: "timeout" }));
      }
    });
  }

  user = (number: number) => `U${1000 + number}`;
  channel = (number: number) => `C${1000 + number}`;

  get connected() {
    return this.sockets.clients.size > 0;
  }

  override settings(more = {}) {
    return super.settings({ app_token: this.appToken, ...more });
  }

  /** Each is marked as a retry, which may be the only delivery. */
  push(message: Message) {
    const event = { ...this.#wire(message), channel: channelOf(message.chat) };
    this.#send("events_api", { type: "event_callback", event }, { retry_attempt: 1 });
  }

  press(message: Message, label: string, user = this.owner) {
    const actions = [{ value: message.values[message.buttons.indexOf(label)] }];
    const where = { channel: { id: channelOf(message.chat) }, message: this.#wire(message) };
    this.#send("interactive", { type: "block_actions", user: { id: user }, actions, ...where });
  }

  react({ chat, id, user: item_user }: Message, emoji: string, user = this.owner) {
    const item = { type: "message", channel: channelOf(chat), ts: id };
    this.#send("events_api", { event: { type: "reaction_added", user, reaction: NAMES[emoji], item_user, item } });
  }

  slash(command: string) {
    const from = { user_id: this.owner, channel_id: channelOf(this.direct), trigger_id: `${this.nextId()}.abc` };
    this.#send("slash_commands", { command, text: "", ...from });
  }

  /** As Slack does every few hours. */
  refresh() {
    for (const socket of this.sockets.clients) socket.send('{"type":"disconnect","reason":"refresh_requested"}');
  }

  startThread(chat: string) {
    return this.add({ chat, user: this.user(99), text: "A thread." }).id;
  }

  protected nextId() {
    this.#last = Math.max(this.#last + 1, Date.now() * 1000 + 1);
    return String(this.#last).replace(/\d{6}$/, ".$&");
  }

  protected answer({ url, headers, body }: Call): Answer {
    const [, first, second] = url.pathname.split("/");
    const token = headers.authorization?.replace("Bearer ", "");
    if (first === "upload") return [200, `OK - ${(this.#uploads.get(second).data = body.body.data).length}`];
    if (this.revoked) return failure("token_revoked");
    if (first === "apps.connections.open") {
      if (token !== this.appToken) return failure(token === this.token ? "not_allowed_token_type" : "invalid_auth");
      return [200, { ok: true, url: this.url.replace("http", "ws") }];
    }
    if (token !== this.token) return first === "file" ? [403, "Sign in"] : failure("invalid_auth");
    if (first === "file") return [200, this.messages.find(({ id }) => id === second).file.data];
    if (!METHODS[first]) return this.broke(`unknown method ${first}`, failure("unknown_method"));
    const [scope, perMinute] = METHODS[first];
    if (scope && !this.scopes.includes(scope)) return failure("missing_scope", { needed: scope });
    const wait = this.spend(first, 60_000 / perMinute, perMinute);
    const result = wait ? limited(wait) : this.#call(first, body);
    return Array.isArray(result)
      ? (result as Answer)
      : [200, { ok: true, ...result }, { "x-oauth-scopes": this.scopes.join() }];
  }

  #call(method: string, body: any): Answer | object {
    const chat = (body.channel ?? body.channel_id ?? "").replace(/^D/, "@U");
    const target = this.find(chat, body.ts ?? body.timestamp);
    if (this.forbidden.has(chat)) return failure("not_in_channel");
    if ((body.ts ?? body.timestamp) && !target) return failure("message_not_found");
    switch (method) {
      case "auth.test":
        return { user_id: this.bot, user: "relaygent", team: "Mock", bot_id: "B1" };
      case "users.info":
        return { user: { real_name: `user${body.user}` } };
      case "conversations.open":
        return { channel: { id: channelOf(`@${body.users}`) } };
      case "conversations.history":
        return this.#history(chat, body);
      case "conversations.replies":
        return this.threadError ? failure(this.threadError) : this.#history(chat, body);
      case "chat.postMessage":
      case "chat.update":
        return this.#write(chat, body, target);
      case "chat.postEphemeral":
        return { count: this.asides.push(body.text) };
      case "chat.delete":
        return target.user === this.bot ? { ok: (target.deleted = true) } : failure("cant_delete_message");
      case "reactions.add": {
        const emoji = Object.keys(NAMES).find((each) => NAMES[each] === body.name);
        if (!emoji || target.reactions.includes(emoji)) return failure(emoji ? "already_reacted" : "invalid_name");
        return { count: target.reactions.push(emoji) };
      }
      case "files.info":
        return { file: { url_private_download: `${this.url}/file/${body.file}` } };
      case "files.getUploadURLExternal": {
        const file_id = randomUUID();
        this.#uploads.set(file_id, { name: body.filename });
        return { file_id, upload_url: `${this.url}/upload/${file_id}` };
      }
      default:
        this.add({ chat, thread: body.thread_ts ?? "", file: this.#uploads.get(JSON.parse(body.files)[0].id) as any });
        return {};
    }
  }

  /** A channel comes newest first. A thread comes oldest first, after its parent. */
  #history(chat: string, { ts = "", oldest = "", cursor = 0, limit = 100 }) {
    const here = this.messages.filter(
      (each) => each.chat === chat && each.thread === ts && each.id > oldest && !each.deleted,
    );
    const all = ts ? [this.find(chat, ts), ...here] : here.reverse();
    const end = Number(cursor) + Math.min(limit, this.pageSize);
    const messages = all.slice(Number(cursor), end).map((message) => {
      const latest_reply = this.messages.findLast((each) => each.thread === message.id)?.id;
      return { ...this.#wire(message), ...(latest_reply && { latest_reply, thread_ts: message.id }) };
    });
    return {
      messages,
      has_more: end < all.length,
      response_metadata: { next_cursor: end < all.length ? String(end) : "" },
    };
  }

  #write(chat: string, body: any, target?: Message): Answer {
    const wait = target ? 0 : this.spend(chat, 1000, 5, true);
    if (wait) return limited(wait);
    const [section, actions] = JSON.parse(body.blocks ?? "[]");
    const buttons = actions?.elements ?? [];
    if (!body.text || body.text.length > this.limit) return this.broke("length", failure("msg_too_long"));
    if (section?.text.text.length > 3000 || buttons.some(({ text }) => text.text.length > 75)) {
      return this.broke("blocks", failure("invalid_blocks"));
    }
    // An update finds names unless it is told not to, and so does a block.
    const findsNames =
      (target && body.parse !== "none") || body.link_names === "true" || (section && !section.text.verbatim);
    this.pings.push(...(body.text.match(findsNames ? /<[@!][^>]*>|@\w+/g : /<[@!][^>]*>/g) ?? []));
    const shown = body.blocks && {
      buttons: buttons.map(({ text }) => text.text),
      values: buttons.map(({ value }) => value),
    };
    if (target) return [200, { ok: true, ts: Object.assign(target, { text: body.text }, shown).id }];
    const message = this.add({ chat, thread: body.thread_ts ?? "", text: body.text, ...shown });
    this.push(message);
    return this.posted([200, { ok: true, ts: message.id }]);
  }

  /** With no socket, an event is lost. */
  #send(type: string, payload: object, more = {}) {
    const socket = [...this.sockets.clients].at(-1);
    const envelope = { envelope_id: randomUUID(), type, payload, ...more };
    if (!socket || this.silent) return;
    this.unacknowledged.set(envelope.envelope_id, envelope);
    socket.send(JSON.stringify(envelope));
  }

  #wire({ id, thread, user, text, mention, file, forwarded, wire }: Message) {
    const written =
      user === this.bot ? text : text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
    const files = file && [
      { id, name: file.name, size: file.size ?? file.data.length, subtype: file.voice && "slack_audio" },
    ];
    return {
      type: "message",
      ts: id,
      user,
      bot_id: user === this.bot ? "B1" : undefined,
      text: mention ? `<@${this.bot}> ${written}` : written,
      thread_ts: thread || undefined,
      ...(forwarded
        ? { attachments: [{ is_share: true, text: "Theirs.", files }] }
        : files && { subtype: "file_share", files }),
      ...wire,
    };
  }
}

function channelOf(chat: string) {
  return chat.replace("@U", "D");
}
