import type { Platform } from "../config/chat.ts";
import { formatDuration } from "../lib/units.ts";

/** A number from the inbox, or a name such as `slack:C012#1700000000.000100`. */
export type MessageName = number | string;

export interface Fetched {
  message: string;
  time: string;
  from: string;
  role: "owner" | "ours" | "untrusted";
  text: string;
  attachments?: string[];
}

/** The agent that calls, and the folder that its paths start from. */
export interface Author {
  agent: string;
  cwd: string;
}

export interface ChatTools {
  /** Calls `answer` in the transaction that queues the reply. */
  reply(author: Author, message: number, text: string, files: string[], answer: () => void): Promise<void>;
  post(author: Author, chat: string | undefined, text: string, files: string[]): Promise<string>;
  react(message: MessageName, emoji: string): Promise<string>;
  edit(author: Author, message: MessageName, text: string): Promise<string>;
  fetch(chat: string, limit: number): Promise<Fetched[]>;
  download(message: MessageName): Promise<string[]>;
  createThread(name: string, where: { chat?: string; message?: MessageName }): Promise<string>;
}

export interface ChatCore {
  tools: ChatTools;
  welcome(platform: Platform, user: string): void;
}

export function lastContact(at: number | undefined): string {
  return at ? `last good contact ${formatDuration(Date.now() - at)} ago` : "no contact yet";
}
