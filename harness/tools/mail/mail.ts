import { createHash } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { placeFor } from "../../home/attachments.ts";
import { misuse } from "../../lib/errors.ts";
import { head, oneLine } from "../../lib/text.ts";
import { formatTime } from "../../lib/units.ts";
import { pagingHint } from "../result.ts";
import { untrusted } from "../untrusted.ts";
import { Arrivals } from "./arrivals.ts";
import { openMailbox } from "./backends.ts";
import { compose, type MailRequest } from "./compose.ts";
import type { Mailbox } from "./mailbox.ts";
import { Outbox } from "./outbox.ts";
import { headingOf, parseMail, textOf } from "./parse.ts";
import type { MailServices } from "./services.ts";
import { fixWindows1252 } from "./windows-1252.ts";

const READ_CHARS = 20_000;
const MAX_SAVED_FILES = 100;

/** The mail tools, in words for an agent, on either back end. */
export class Mail {
  readonly arrivals: Arrivals;
  readonly #services: MailServices;
  readonly #mailbox: Mailbox;
  readonly #outbox: Outbox;
  readonly #closed = new AbortController();

  private constructor(services: MailServices, mailbox: Mailbox) {
    this.#services = services;
    this.#mailbox = mailbox;
    this.#outbox = new Outbox(services, mailbox);
    this.arrivals = new Arrivals(services);
  }

  /** Starts watching for new mail, and for the owner's approvals. */
  static async open(services: MailServices): Promise<Mail> {
    const mail = new Mail(services, await openMailbox(services.config.mail));
    const { signal } = mail.#closed;
    // Later, because a question changes inside the transaction that holds its mail.
    const release = (): void => queueMicrotask(() => void mail.#outbox.release().catch(services.report));
    services.questions.on("change", release);
    signal.addEventListener("abort", () => services.questions.off("change", release));
    release();
    mail.arrivals.watch(mail.#mailbox, signal).catch(services.report);
    return mail;
  }

  async search(query: string, limit: number, page?: string): Promise<string> {
    const { mails, total, next } = await this.#mailbox.search(query, limit, page);
    if (!mails.length) return "No mail matches.";
    const lines = mails.map(({ id, at, from, to, subject, labels }) => {
      const isOwn = from.toLowerCase().split(" ")[0] === this.#services.config.mail.address.toLowerCase();
      const who = oneLine(isOwn ? `to ${to}` : from, 200);
      return [id, formatTime(at), who, oneLine(fixWindows1252(subject), 200), labels.join(" ")].join(" | ");
    });
    const more = next ? ` For more, search again with page "${next}".` : "";
    return `${untrusted("mails", lines.join("\n"))}\n${mails.length} of ${total}.${more}`;
  }

  async readMail(id: string, offset: number): Promise<string> {
    const { source, labels } = await this.#mailbox.fetch(id);
    const email = await parseMail(source);
    const digest = createHash("sha256").update(source).digest("hex");
    const folder = join(this.#services.home.files, "mail", digest.slice(0, 12));
    const files: string[] = [];
    for (const [index, { filename, mimeType, content }] of email.attachments.slice(0, MAX_SAVED_FILES).entries()) {
      const [path, bytes] = [placeFor(folder, filename ?? "", String(index + 1)), Buffer.from(content as ArrayBuffer)];
      await writeFile(path, bytes, { mode: 0o600 });
      files.push(`Attachment: ${path} (${oneLine(mimeType)}, ${bytes.length} bytes)`);
    }
    if (email.attachments.length > files.length) files.push(`Only the first ${files.length} attachments were saved.`);
    const text = await textOf(email);
    const shown = head(text.slice(offset), READ_CHARS);
    const more = pagingHint("read_email", offset + shown.length, text.length);
    return untrusted("mail", [headingOf(email), `Labels: ${labels.join(" ")}`, ...files, "", shown].join("\n")) + more;
  }

  async send(agent: string, request: MailRequest, again: boolean): Promise<string> {
    return this.#outbox.submit(agent, await compose(this.#mailbox, this.#services.config.mail, request, "send"), again);
  }

  async draft(request: MailRequest): Promise<string> {
    const draft = await compose(this.#mailbox, this.#services.config.mail, request, "draft");
    return `The draft is ${await this.#mailbox.draft(draft)}.`;
  }

  async modify(id: string, add: string[], remove: string[]): Promise<string> {
    if (!add.length && !remove.length) throw misuse("Give a label to add or remove.");
    const now = await this.#mailbox.modify(id, add, remove);
    return now === id ? "Changed." : `Moved. It is now ${now}.`;
  }

  async labels(): Promise<string> {
    return (await this.#mailbox.labels()).join("\n");
  }

  close(): void {
    this.#closed.abort();
    this.#mailbox.close();
  }
}
