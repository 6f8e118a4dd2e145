import type { Login, Platform } from "../config/chat.ts";
import { backoffMs } from "../lib/backoff.ts";
import { messageOf } from "../lib/errors.ts";
import type { Format } from "./markdown/format.ts";

export const REQUEST_MS = 30_000;
export const TRANSFER_MS = 300_000;

/** `chat` is a channel's id, or `@` and a user's id for direct messages. `thread` is empty outside a thread. */
export interface Spot {
  chat: string;
  thread: string;
}

export interface Attachment {
  id: string;
  name: string;
  size: number;
  voice: boolean;
}

export interface Incoming extends Spot {
  id: string;
  at: number;
  user: string;
  name: string;
  bot: boolean;
  /** Without the mention of our bot. */
  text: string;
  mentioned: boolean;
  replyTo?: string;
  attachments: Attachment[];
  /** The kinds of its parts that cannot be read. */
  unread?: string[];
  /** A slash command, which leaves no message to react or reply to. */
  unseen?: boolean;
}

export type Press = Spot & { message: string; user: string; choice: number };
/** `ours` is set where the platform says that our bot wrote the message. */
export type Reaction = Spot & { message: string; user: string; emoji: string; ours?: boolean };

/** Where an adapter reports. A message may be acknowledged once `message` has resolved, and not before. */
export interface Sink {
  /** A socket has opened, and messages may have been missed before it. */
  ready(): void;
  /** The connection is down, and the library is bringing it back by itself. */
  lost(): void;
  contact(): void;
  message(message: Incoming): Promise<void>;
  /** Resolves with why the press did nothing, for that user's eyes only. */
  press(press: Press): Promise<string | undefined>;
  reaction(reaction: Reaction): void;
}

export interface Outgoing {
  /** In the adapter's format, and within its limit. */
  text: string;
  replyTo?: string;
  buttons: string[];
  /** The same for each attempt at one message. */
  nonce: string;
}

export interface Identity {
  id: string;
  name: string;
  /** What is missing, such as a scope, each with its remedy. */
  problems: string[];
  /** What to do next when setting up. */
  tips: string[];
}

export interface History {
  /** An id that no later message lies before. */
  idAt(time: number): string;
  /** All messages after an id, oldest first, and the threads of a chat with their newest message. */
  since(spot: Spot, after: string): Promise<{ messages: Incoming[]; threads: Map<string, string> }>;
  /** Oldest first. */
  recent(spot: Spot, limit: number): Promise<Incoming[]>;
}

/** One platform. Every failure is a `ChatError`. */
export interface Adapter {
  format: Format;
  /** The platform's lasting rate for one chat, as time between messages. */
  paceMs(chat: string): number;
  /** Checks the tokens. Comes before all else. */
  identify(): Promise<Identity>;
  /** At set-up, checks what otherwise only `listen` would. */
  checkListening?(): Promise<void>;
  /** Ends when the connection does. */
  listen(sink: Sink, signal: AbortSignal): Promise<void>;
  send(spot: Spot, message: Outgoing): Promise<string>;
  upload(spot: Spot, file: { name: string; data: Buffer; nonce: string }): Promise<string | undefined>;
  /** Takes the buttons away too. */
  edit(spot: Spot, id: string, text: string): Promise<void>;
  remove(spot: Spot, id: string): Promise<void>;
  react(spot: Spot, id: string, emoji: string): Promise<void>;
  openThread(chat: string, name: string, on?: string): Promise<string>;
  download(message: Spot & { id: string }, attachment: Attachment): Promise<Response>;
  /** Not needed where the platform keeps what it could not deliver. */
  history?: History;
}

/** The platform's own id of the direct chat with a user. `open` costs a request, so it is called only once. */
export type DirectChats = (user: string, open: () => Promise<string>) => Promise<string>;

export async function loadAdapter(platform: Platform, login: Login, directs: DirectChats): Promise<Adapter> {
  type Module = { default: new (login: Login, directs: DirectChats) => Adapter };
  return new ((await import(`./platforms/${platform}/adapter.ts`)) as Module).default(login, directs);
}

export function isDirect(chat: string): boolean {
  return chat.startsWith("@");
}

/** `passing` is worth another try, `login` waits for the owner, and `gone` is the refusal for a deleted thread or chat. */
export class ChatError extends Error {
  readonly kind: "passing" | "refused" | "gone" | "login";
  /** The platform's own hint. */
  readonly retryMs: number | undefined;

  constructor(kind: ChatError["kind"], message: string, retryMs?: number) {
    super(message);
    this.kind = kind;
    this.retryMs = retryMs;
  }

  get isRefusal(): boolean {
    return this.kind === "refused" || this.kind === "gone";
  }

  /** What is not known to last is taken to pass, so that nothing is dropped for it. */
  static from(error: unknown): ChatError {
    if (error instanceof ChatError) return error;
    let cause = error;
    while (cause instanceof Error && cause.cause) cause = cause.cause;
    return new ChatError("passing", messageOf(cause) || messageOf(error));
  }
}

export function retryDelayMs(failures: number): number {
  return backoffMs(failures, 250, 30_000);
}

/** Ids are numbers too long for a double, and any decimals are fixed in count. */
export function compareIds(a: string, b: string): number {
  return a.length - b.length || Number(a > b) - Number(a < b);
}
