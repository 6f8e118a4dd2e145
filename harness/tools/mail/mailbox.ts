import type { Config } from "../../config/schema.ts";
import { misuse, RelayError } from "../../lib/errors.ts";

export type MailSettings = Config["mail"];

/** Twice what the large providers let through. */
export const MAX_MAIL_BYTES = 70 << 20;

export interface Summary {
  id: string;
  at: number;
  from: string;
  to: string;
  subject: string;
  labels: string[];
}

export interface Stored {
  source: Buffer;
  labels: string[];
  thread?: string;
}

export interface Outgoing {
  source: Buffer;
  recipients: string[];
  thread?: string;
}

export interface Sent {
  refused: string[];
  /** Why the mailbox has no copy of it. */
  unfiled?: string;
}

/** Where watching has got to, in the back end's own form. It is kept across restarts. */
export interface Cursor {
  load<Value>(): Value | undefined;
  save(value: unknown): void;
}

export interface Watcher {
  cursor: Cursor;
  signal: AbortSignal;
  /** Called for each mail that comes into the inbox, at least once. `from` is the bare address. */
  arrived(id: string, from: string, fetch: () => Promise<Stored>): Promise<void>;
  /** Nothing is left to fetch. */
  caughtUp(): void;
}

/** What a back end does. Labels are Gmail's: INBOX, UNREAD, STARRED, SENT, DRAFT, TRASH, SPAM and the user's own. */
export interface Mailbox {
  /** Signs in to all that it needs, and changes nothing. */
  check(): Promise<void>;
  search(query: string, limit: number, page?: string): Promise<{ mails: Summary[]; total: number; next?: string }>;
  fetch(id: string): Promise<Stored>;
  /** Throws `NotSent` if nothing went out; after any other error, it may have. */
  send(mail: Outgoing): Promise<Sent>;
  draft(mail: Outgoing): Promise<string>;
  /** Returns the mail's id from now on. */
  modify(id: string, add: string[], remove: string[]): Promise<string>;
  labels(): Promise<string[]>;
  /** Runs until the signal, or until the connection is lost. */
  watch(watcher: Watcher): Promise<void>;
  close(): void;
}

export class NotSent extends Error {}

export function noSuchMail(id: string): RelayError {
  return misuse(`There is no mail ${id}.`, "It may have been moved or deleted: search for it.");
}

export function tooLarge(): RelayError {
  return misuse(`The mail is larger than ${MAX_MAIL_BYTES >> 20} MB.`, "Ask the owner to open it.");
}
