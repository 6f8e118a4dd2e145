import { Readable } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import { gmail, type gmail_v1 } from "@googleapis/gmail";
import { addressParser, decodeWords } from "postal-mime";
import { codeOf, forbidden, messageOf, misuse, RelayError } from "../../lib/errors.ts";
import { oneLine } from "../../lib/text.ts";
import { parseDuration } from "../../lib/units.ts";
import { oauthClient } from "./gmail-auth.ts";
import {
  type Mailbox,
  type MailSettings,
  NotSent,
  noSuchMail,
  type Outgoing,
  type Stored,
  type Summary,
  type Watcher,
} from "./mailbox.ts";
import { type Person, peopleIn, showPeople } from "./people.ts";

const ME = { userId: "me" };
/** A mail may show in a search some time after its date, so each poll looks back this far. */
const OVERLAP_MS = 3_600_000;
/** Gmail limits the requests that one user has open. */
const AT_ONCE = 10;
/** A larger mail goes as an upload, since a plain request has a lower limit. */
const MAX_INLINE_BYTES = 3 << 20;

interface Position {
  began: number;
  polled: number;
  seen: string[];
}

/** The Gmail API. */
export class Gmail implements Mailbox {
  readonly #settings: MailSettings;
  readonly #api: gmail_v1.Resource$Users;
  /** Uploads take it from each call. */
  readonly #root: { rootUrl?: string };

  constructor(settings: MailSettings) {
    this.#settings = settings;
    this.#root = settings.gmail.api_url ? { rootUrl: settings.gmail.api_url } : {};
    this.#api = gmail({ version: "v1", auth: oauthClient(settings.gmail), ...this.#root }).users;
  }

  /** The addresses that the account may send as, its own first. */
  async addresses(): Promise<string[]> {
    const { sendAs = [] } = await ask(this.#api.settings.sendAs.list(ME));
    return sendAs.sort((a, b) => Number(!!b.isPrimary) - Number(!!a.isPrimary)).map((each) => each.sendAsEmail ?? "");
  }

  async check(): Promise<void> {
    const { address } = this.#settings;
    const known = await this.addresses();
    if (known.some((each) => each.toLowerCase() === address.toLowerCase())) return;
    throw new RelayError(`The account that signed in is ${known[0]}, not ${address}.`, "Sign in to the other.");
  }

  async search(q: string, maxResults: number, pageToken?: string): ReturnType<Mailbox["search"]> {
    const includeSpamTrash = /\b(in|label):(spam|trash|anywhere)\b/i.test(q);
    const [found, names] = await Promise.all([
      ask(this.#api.messages.list({ ...ME, q, maxResults, pageToken, includeSpamTrash })),
      this.#labelNames(),
    ]);
    const ids = (found.messages ?? []).map(({ id }) => id ?? "");
    const mails: Summary[] = [];
    for (let at = 0; at < ids.length; at += AT_ONCE) {
      const batch = await Promise.all(ids.slice(at, at + AT_ONCE).map((id) => this.#headers(id)));
      for (const { from, to, labels, ...rest } of batch.flat()) {
        const named = labels.map((id) => names.get(id) ?? id);
        mails.push({ ...rest, from: showPeople(from), to: showPeople(to), labels: named });
      }
    }
    return { mails, total: found.resultSizeEstimate ?? mails.length, next: found.nextPageToken ?? undefined };
  }

  async fetch(id: string): Promise<Stored> {
    const [{ raw, labelIds, threadId }, names] = await Promise.all([
      ask(this.#api.messages.get({ ...ME, id: checked(id), format: "raw" }), id),
      this.#labelNames(),
    ]);
    const labels = (labelIds ?? []).map((label) => names.get(label) ?? label);
    return { source: Buffer.from(raw ?? "", "base64url"), labels, thread: threadId ?? undefined };
  }

  async send({ source, thread }: Outgoing): ReturnType<Mailbox["send"]> {
    // An upload is not repeated with a new token, so a plain request first shows that this one is good.
    await this.#labelNames().catch((error: unknown) => Promise.reject(new NotSent(messageOf(error))));
    const { raw, media } = contentOf(source);
    const upload = { ...ME, requestBody: { threadId: thread, raw }, media };
    await this.#api.messages.send(upload, { ...this.#root, retry: false }).catch((error: unknown) => {
      const refused =
        (statusOf(error) ?? 500) < 500 || /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN)$/.test(codeOf(error) ?? "");
      throw refused ? new NotSent(failure(error).message) : error;
    });
    return { refused: [] };
  }

  async draft({ source, thread }: Outgoing): Promise<string> {
    const { raw, media } = contentOf(source);
    const upload = { ...ME, requestBody: { message: { threadId: thread, raw } }, media };
    return (await ask(this.#api.drafts.create(upload, this.#root))).message?.id ?? "";
  }

  async modify(id: string, add: string[], remove: string[]): Promise<string> {
    const known = [...(await this.#labelNames())];
    const find = (label: string): string | undefined =>
      known.find((pair) => pair.some((spelled) => spelled.toLowerCase() === label.toLowerCase()))?.[0];
    const unknown = remove.find((label) => !find(label));
    if (unknown) throw misuse(`There is no label ${unknown}.`, "list_email_labels lists them.");
    const create = async (name: string): Promise<string> =>
      (await ask(this.#api.labels.create({ ...ME, requestBody: { name } }))).id ?? "";
    const addLabelIds = await Promise.all(add.map(async (label) => find(label) ?? create(label)));
    const requestBody = { addLabelIds, removeLabelIds: remove.map(find) as string[] };
    await ask(this.#api.messages.modify({ ...ME, id: checked(id), requestBody }), id);
    return id;
  }

  async labels(): Promise<string[]> {
    return [...(await this.#labelNames()).values()];
  }

  /** Gmail pushes only through Cloud Pub/Sub, which few owners have, so this polls. */
  async watch({ cursor, signal, arrived, caughtUp }: Watcher): Promise<void> {
    for (; ; await delay(Math.max(100, parseDuration(this.#settings.gmail.poll)), undefined, { signal })) {
      const now = Date.now();
      const { began, polled, seen } = cursor.load<Position>() ?? { began: now, polled: now, seen: [] };
      const ids = await this.#inboxSince(Math.max(began, polled - OVERLAP_MS));
      const known = new Set(seen);
      for (const id of ids.filter((each) => !known.has(each)).reverse()) {
        const [mail] = await this.#headers(id);
        if (mail && mail.at >= began) await arrived(id, mail.from[0]?.address ?? "", () => this.fetch(id));
      }
      cursor.save({ began, polled: now, seen: ids });
      caughtUp();
    }
  }

  close(): void {}

  async #inboxSince(time: number): Promise<string[]> {
    const ids: string[] = [];
    const query = { ...ME, labelIds: ["INBOX"], q: `after:${Math.floor(time / 1000) - 1}`, maxResults: 500 };
    for (let pageToken: string | undefined; ; ) {
      const { messages = [], nextPageToken } = await ask(this.#api.messages.list({ ...query, pageToken }));
      ids.push(...messages.map(({ id }) => id ?? ""));
      if (!nextPageToken) return ids;
      pageToken = nextPageToken;
    }
  }

  /** Nothing, if the mail was deleted since it was listed. */
  async #headers(id: string): Promise<(Omit<Summary, "from" | "to"> & { from: Person[]; to: Person[] })[]> {
    const wanted = { ...ME, id, format: "metadata", metadataHeaders: ["From", "To", "Subject"] };
    const mail = await this.#api.messages.get(wanted).catch((error: unknown) => {
      if (statusOf(error) !== 404) throw failure(error);
    });
    if (!mail) return [];
    const { payload, internalDate, labelIds } = mail.data;
    const header = (name: string): string =>
      payload?.headers?.find((each) => each.name?.toLowerCase() === name)?.value ?? "";
    const [from, to] = [peopleIn(addressParser(header("from"))), peopleIn(addressParser(header("to")))];
    return [
      { id, at: Number(internalDate), from, to, subject: decodeWords(header("subject")), labels: labelIds ?? [] },
    ];
  }

  async #labelNames(): Promise<Map<string, string>> {
    const { labels = [] } = await ask(this.#api.labels.list(ME));
    return new Map(labels.map(({ id, name }) => [id ?? "", name ?? ""]));
  }
}

async function ask<Data>(request: Promise<{ data: Data }>, id?: string): Promise<Data> {
  try {
    return (await request).data;
  } catch (error) {
    throw id && statusOf(error) === 404 ? noSuchMail(id) : failure(error);
  }
}

/** It becomes part of a URL. */
function checked(id: string): string {
  if (/^[\w-]+$/.test(id)) return id;
  throw noSuchMail(id);
}

function contentOf(source: Buffer): { raw?: string; media?: { mimeType: string; body: Readable } } {
  return source.length <= MAX_INLINE_BYTES
    ? { raw: source.toString("base64url") }
    : { media: { mimeType: "message/rfc822", body: Readable.from([source]) } };
}

function statusOf(error: unknown): number | undefined {
  return (error as { status?: number }).status;
}

function failure(error: unknown): RelayError {
  if (/invalid_grant|invalid_client/.test(messageOf(error)) || statusOf(error) === 401) {
    return forbidden("Google no longer accepts the sign-in.", "Run `relaygent enable mail --gmail`.");
  }
  return new RelayError(`Gmail failed: ${oneLine(messageOf(error), 400)}`);
}
