import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { WebSocketServer } from "ws";

export interface Message {
  id: string;
  /** A channel's id, or `@` and a user's id. */
  chat: string;
  thread: string;
  user: string;
  text: string;
  at: number;
  mention?: boolean;
  replyTo?: string;
  buttons: string[];
  /** What each button sends back. */
  values: string[];
  reactions: string[];
  file?: { name: string; data: Buffer; voice?: boolean; size?: number };
  deleted?: boolean;
  /** Further fields of the platform's own form of the message. */
  wire?: object;
  /** The file is that of a message which this one forwards. */
  forwarded?: boolean;
}

export interface Call {
  method: string;
  url: URL;
  headers: Record<string, any>;
  body: Record<string, any>;
  raw: Buffer;
  /** Resolves when the client has gone. */
  gone: Promise<unknown>;
}

export type Answer = [status: number, body: unknown, headers?: Record<string, string>];

/** What the three platforms have in common: people, messages, rate limits and ways to fail. */
export abstract class Mock {
  abstract platform: "slack" | "discord" | "telegram";
  abstract token: string;
  abstract bot: string;
  /** Characters in one message. */
  abstract limit: number;
  url = "";
  /** The time that rate limits are counted in. */
  now = () => Date.now();
  messages: Message[] = [];
  /** Shown to one user only, after a press. */
  asides: string[] = [];
  /** Whom the bot's messages would have notified. */
  pings: string[] = [];
  /** Requests that break the platform's rules, or come before a retry hint is up. */
  violations: string[] = [];
  connections = 0;
  limited = 0;
  /** The socket stays open and answers pings, but brings no event. */
  silent = false;
  revoked = false;
  /** Every request gets a 503. */
  down = false;
  /** This many of the next messages get a 429, whatever the rate. */
  throttle = 0;
  /** This many of the next messages are posted, and their connection is cut before the answer. */
  cut = 0;
  /** Channels that the bot may not write in. */
  forbidden = new Set<string>();
  #buckets = new Map<string, { rested: number; notBefore: number }>();
  #server = createServer((request, response) => void this.#serve(request, response));
  /** Asked before a socket is let in. */
  onHandshake: () => unknown = () => undefined;
  /** Awaited before a request is answered. */
  onRequest: (call: Call) => unknown = () => undefined;
  protected sockets = new WebSocketServer({
    server: this.#server,
    verifyClient: (_, done) => void Promise.resolve(this.onHandshake()).then(() => done(true)),
  });

  abstract user(number: number): string;
  abstract channel(number: number): string;
  abstract get connected(): boolean;
  /** Delivers a message as an event; a second time, it is a replay. */
  abstract push(message: Message): void;
  abstract press(message: Message, label: string, user?: string): void;
  abstract react(message: Message, emoji: string, user?: string): void;
  /** A thread that a person starts. */
  abstract startThread(chat: string): string;
  protected abstract nextId(): string;
  protected abstract answer(call: Call): Answer | Promise<Answer>;

  get owner() {
    return this.user(1);
  }

  get direct() {
    return `@${this.owner}`;
  }

  /** The platform's section of the settings. */
  settings(more = {}): Record<string, any> {
    return { bot_token: this.token, api_url: this.url, allow_from: [this.owner], ...more };
  }

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.#server.address() as any).port}`;
    return this;
  }

  /** A person writes; by default the owner, directly. */
  say(text: string, more: Partial<Message> = {}) {
    const user = more.user ?? this.owner;
    const message = this.add({ chat: `@${user}`, user, text, ...more });
    this.push(message);
    return message;
  }

  /** What the bot has posted and not deleted. */
  posts() {
    return this.messages.filter(({ user, deleted }) => user === this.bot && !deleted);
  }

  get openSockets() {
    return this.sockets.clients.size;
  }

  drop() {
    for (const socket of this.sockets.clients) socket.terminate();
  }

  close() {
    this.drop();
    this.#server.closeAllConnections();
    this.#server.close();
  }

  protected add(message: Partial<Message>) {
    const whole = { id: this.nextId(), thread: "", text: "", at: Date.now(), buttons: [], values: [], reactions: [] };
    this.messages.push({ ...whole, user: this.bot, ...message } as Message);
    return this.messages.at(-1);
  }

  protected find(chat: string, id: unknown) {
    return this.messages.findLast((each) => each.id === String(id) && each.chat === chat && !each.deleted);
  }

  /** Takes one request from a bucket. Returns the seconds to wait if there is none left. */
  protected spend(name: string, gapMs: number, burst: number, isMessage = false) {
    const now = this.now();
    const bucket = this.#buckets.get(name) ?? { rested: 0, notBefore: 0 };
    this.#buckets.set(name, bucket);
    if (isMessage && now < bucket.notBefore - 20) this.violations.push(`${name} was retried too early`);
    const rested = Math.max(bucket.rested, now) + gapMs;
    const forced = isMessage && this.throttle > 0 && this.throttle--;
    if (!forced && rested - now <= burst * gapMs) {
      bucket.rested = rested;
      return 0;
    }
    const seconds = Math.max(1, Math.ceil((rested - now - burst * gapMs) / 1000));
    bucket.notBefore = now + seconds * 1000;
    this.limited++;
    return seconds;
  }

  protected broke<Result>(rule: string, answer: Result) {
    this.violations.push(rule);
    return answer;
  }

  /** The answer to a message that was posted. */
  protected posted(answer: Answer): Answer {
    return this.cut > 0 && this.cut-- ? [0, ""] : answer;
  }

  async #serve(request, response) {
    try {
      const raw = await buffer(request);
      const { method, headers } = request;
      const gone = once(response, "close");
      const call = {
        method,
        headers,
        raw,
        gone,
        url: new URL(request.url, this.url),
        body: await bodyOf(raw, headers),
      };
      await this.onRequest(call);
      const [status, body, more] = this.down ? [503, "upstream is away"] : await this.answer(call);
      if (!status) return response.destroy();
      const isJson = typeof body === "object" && !Buffer.isBuffer(body);
      response.writeHead(status, { "content-type": isJson ? "application/json" : "text/plain", ...more });
      response.end(isJson ? JSON.stringify(body) : body);
    } catch (error) {
      // A client that is killed leaves half a request.
      if (request.complete) this.violations.push(String((error as Error).stack));
      response.destroy();
    }
  }
}

async function bodyOf(raw: Buffer, { "content-type": type = "" }) {
  if (type.includes("json")) return JSON.parse(raw.toString() || "{}");
  if (type.includes("urlencoded")) return Object.fromEntries(new URLSearchParams(raw.toString()));
  const [, boundary] = /boundary=(.*)/.exec(type) ?? [];
  // Node's own reader refuses names without quotes, which the Telegram library writes.
  const parts = boundary ? raw.toString("latin1").split(`--${boundary}`).slice(1, -1) : [];
  return Object.fromEntries(
    parts.map((part) => {
      const split = part.indexOf("\r\n\r\n");
      const [head, data] = [
        Buffer.from(part.slice(0, split), "latin1").toString(),
        Buffer.from(part.slice(split + 4, -2), "latin1"),
      ];
      const name = /filename="?([^"\r\n]+)/.exec(head)?.[1];
      return [/\bname="?([^";\r\n]+)/.exec(head)[1], name ? { name, data } : data.toString()];
    }),
  );
}
