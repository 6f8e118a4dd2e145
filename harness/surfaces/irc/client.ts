import { isUtf8 } from "node:buffer";
import type { Socket } from "node:net";
import { formatLine, type IrcMessage, MAX_LINE_BYTES, parseLine, splitText, type Tags } from "./line.ts";

/** With its `@` and its space. */
const MAX_TAG_BYTES = 4096;
/** A client that is this far behind is dropped. It finds what it missed in the history. */
const MAX_BACKLOG_BYTES = 4 << 20;
/** In lines; each 512 bytes count as one more. A stranger's allowance is never renewed. */
const ALLOWANCE = { stranger: 200, burst: 50_000, perSecond: 5000 };
export const TIMES = { registerMs: 30_000, silenceMs: 120_000 };

export interface Listener {
  hear(client: Client, message: IrcMessage): void;
  /** All that has arrived has been heard. */
  settle(client: Client): void;
  lose(client: Client, reason: string): void;
}

/** One connection: its framing, its limits, and who it says it is. */
export class Client {
  nick = "*";
  user = "";
  realName = "";
  away = "";
  account: string | undefined;
  password: string | undefined;
  registered = false;
  negotiating = false;
  /** A SASL exchange under way, with what has come of it. */
  sasl: string | undefined;
  invisible = false;
  readonly caps = new Set<string>();
  /** By room, the name under which it was joined. */
  readonly channels = new Map<string, string>();
  readonly since = Date.now();
  spokeAt = Date.now();
  closed = false;
  readonly #socket: Socket;
  readonly #listener: Listener;
  readonly #server: string;
  #timer: NodeJS.Timeout;
  #pending: Buffer = Buffer.alloc(0);
  #skipping = false;
  #pinged = false;
  #allowance = { lines: ALLOWANCE.stranger, at: Date.now() };

  constructor(socket: Socket, server: string, listener: Listener) {
    this.#socket = socket;
    this.#server = server;
    this.#listener = listener;
    this.#timer = setTimeout(() => this.close("Registration timed out"), TIMES.registerMs).unref();
    socket.on("data", (chunk: Buffer) => this.#receive(chunk)).on("close", () => this.close("Connection closed"));
  }

  get mask(): string {
    return `${this.nick}!${this.user}@owner`;
  }

  admit(): void {
    this.registered = true;
    this.#allowance.lines = ALLOWANCE.burst;
    clearTimeout(this.#timer);
    this.#timer = setInterval(() => {
      if (this.#pinged) return this.close("Ping timeout");
      this.#pinged = true;
      this.write(formatLine({ command: "PING", params: [this.#server] }));
    }, TIMES.silenceMs).unref();
  }

  /** Sends a message with the tags that this client has asked for. */
  send(source: string | undefined, command: string, params: string[], tags: Tags = {}): void {
    const time = this.caps.has("server-time") ? { time: new Date().toISOString() } : undefined;
    this.write(formatLine({ tags: { ...time, ...tags }, source: source ?? this.#server, command, params }));
  }

  reply(numeric: string, ...params: string[]): void {
    // A parameter that echoes the client's must leave room for the rest.
    const echoed = params.map((param, index) => (index < params.length - 1 && param.length > 100 ? "*" : param));
    this.send(undefined, numeric, [this.nick, ...echoed]);
  }

  /** A reply whose last parameter is a list, in as many lines as it takes. */
  replyList(numeric: string, params: string[], items: string[]): void {
    const room = MAX_LINE_BYTES - Buffer.byteLength([this.#server, numeric, this.nick, ...params].join(" ")) - 3;
    for (const piece of items.length ? splitText(items.join(" "), room) : []) {
      this.reply(numeric, ...params, piece.trim());
    }
  }

  notice(text: string, target = this.nick): void {
    for (const piece of splitText(asText(text), 400 - this.#server.length)) {
      this.send(undefined, "NOTICE", [target, piece]);
    }
  }

  write(data: string | Buffer): void {
    if (this.closed) return;
    if (this.#socket.writableLength > MAX_BACKLOG_BYTES) {
      this.#socket.destroy();
      return this.close("SendQ exceeded");
    }
    this.#socket.write(data);
  }

  close(reason: string): void {
    if (this.closed) return;
    this.closed = true;
    clearTimeout(this.#timer);
    if (!this.#socket.destroyed) {
      this.#socket.end(formatLine({ command: "ERROR", params: [`Closing link: ${reason}`] }));
    }
    setTimeout(() => this.#socket.destroy(), 1000).unref();
    // Later, because this may be in the middle of a message that is being sent to all.
    queueMicrotask(() => this.#listener.lose(this, reason));
  }

  #receive(chunk: Buffer): void {
    if (this.closed) return;
    this.#pinged = false;
    if (this.registered) this.#timer.refresh();
    const bytes = this.#pending.length ? Buffer.concat([this.#pending, chunk]) : chunk;
    let start = 0;
    this.#socket.cork();
    for (let end = bytes.indexOf(10); end >= 0; end = bytes.indexOf(10, start)) {
      if (!this.#spend(1 + (end - start) / 512)) break;
      if (!this.#skipping) this.#take(bytes.subarray(start, bytes[end - 1] === 13 ? end - 1 : end));
      this.#skipping = false;
      start = end + 1;
    }
    const overlong = bytes.length - start > MAX_TAG_BYTES + MAX_LINE_BYTES + 1;
    if (overlong && this.#spend((bytes.length - start) / 512) && !this.#skipping) {
      this.#refuse("417", this.nick, "Input line was too long");
    }
    this.#skipping ||= overlong;
    this.#pending = Buffer.from(bytes.subarray(overlong ? bytes.length : start));
    this.#listener.settle(this);
    this.#socket.uncork();
  }

  #take(line: Buffer): void {
    const tagBytes = line[0] === 64 ? line.indexOf(32) + 1 : 0;
    if (tagBytes > MAX_TAG_BYTES || line.length - tagBytes > MAX_LINE_BYTES) {
      return this.#refuse("417", this.nick, "Input line was too long");
    }
    const text = line.toString();
    const message = parseLine(text);
    if (!message) return;
    message.command = message.command.toUpperCase();
    if (!isUtf8(line)) return this.#refuse("FAIL", message.command, "INVALID_UTF8", "This server takes only UTF-8");
    if (/[\0\r]/.test(text)) return this.#refuse("400", this.nick, message.command, "A line cannot hold NUL or CR");
    this.#listener.hear(this, message);
  }

  #refuse(command: string, ...params: string[]): void {
    this.#listener.settle(this);
    this.send(undefined, command, params);
  }

  #spend(lines: number): boolean {
    const allowance = this.#allowance;
    const now = Date.now();
    if (this.registered) {
      const earned = ((now - allowance.at) * ALLOWANCE.perSecond) / 1000;
      allowance.lines = Math.min(ALLOWANCE.burst, allowance.lines + earned);
    }
    allowance.at = now;
    allowance.lines -= lines;
    if (allowance.lines < 0) this.close("Excess flood");
    return !this.closed;
  }
}

/** Text that is not a person's has no control character, so that it can be neither a CTCP request nor a colour code. */
export function asText(text: string): string {
  // oxlint-disable-next-line no-control-regex -- these are what it removes
  return text.replace(/[\0-\x08\x0b\x0c\x0e-\x1f\x7f]/g, "");
}
