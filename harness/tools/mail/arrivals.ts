import { createHash } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { backoffMs } from "../../lib/backoff.ts";
import { messageOf, RelayError } from "../../lib/errors.ts";
import { head, oneLine, plural } from "../../lib/text.ts";
import { isListed } from "./addresses.ts";
import type { Cursor, Mailbox, Stored } from "./mailbox.ts";
import { authorOf, headerOf, headingOf, isForged, MAILER, parseMail, textOf } from "./parse.ts";
import { CURSOR, MAIL_ALERT, type MailServices } from "./services.ts";

const PREVIEW_CHARS = 4000;
const RETRY = { firstMs: 500, mostMs: 300_000 };
/** A connection that drops and comes back is no news. */
const ALERT_AFTER_MS = 120_000;

type ArrivalServices = Pick<MailServices, "db" | "config" | "inbox" | "alerts" | "secrets">;

/** Watches the inbox, and wakes `main` for mail from allowed senders. */
export class Arrivals {
  /** Why it is not watching, if it is not. */
  problem: string | undefined = "Connecting.";
  readonly #services: ArrivalServices;

  constructor(services: ArrivalServices) {
    this.#services = services;
  }

  /** Runs until the signal, connecting again whenever it must. */
  async watch(mailbox: Mailbox, signal: AbortSignal): Promise<void> {
    const { alerts } = this.#services;
    let [failures, failingSince] = [0, 0];
    const caughtUp = (): void => {
      [failures, this.problem] = [0, undefined];
      alerts.clear(MAIL_ALERT);
    };
    const watcher = { cursor: this.#cursor(signal), signal, caughtUp, arrived: this.#arrived.bind(this) };
    while (!signal.aborted) {
      const error: unknown = await mailbox.watch(watcher).catch((thrown: unknown) => thrown);
      if (signal.aborted) return;
      this.problem = this.#services.secrets.mask(messageOf(error));
      if (!failures++) failingSince = Date.now();
      const refused = error instanceof RelayError && error.kind === "forbidden";
      if (refused || Date.now() - failingSince > ALERT_AFTER_MS) {
        alerts.raise(MAIL_ALERT, `New mail is not noticed. ${this.problem}`);
      }
      // Trying a wrong password often gets an account locked.
      const pause = refused ? RETRY.mostMs : backoffMs(failures - 1, RETRY.firstMs, RETRY.mostMs);
      await delay(pause, undefined, { signal }).catch(() => undefined);
    }
  }

  async #arrived(id: string, from: string, fetch: () => Promise<Stored>): Promise<void> {
    const { config, inbox, secrets } = this.#services;
    const { allow_from, address } = config.mail;
    if (!isListed(allow_from, from)) return;
    const post = (name: string, body: string): void => {
      const key = `mail:${createHash("sha256").update(`${address} ${from} ${name}`).digest("hex")}`;
      inbox.post({ agent: "main", sender: "mail", source: from, body: secrets.mask(body), key });
    };
    // One mail that cannot be read must not hold up those behind it; a lost connection must not skip it.
    const unreadable = (error: unknown): undefined => {
      if (!(error instanceof RelayError) || error.kind !== "misuse") throw error;
      post(id, `Mail ${id} has come, but: ${error.message}`);
    };
    const email = await fetch()
      .then(({ source }) => parseMail(source))
      .catch(unreadable);
    if (!email || authorOf(email) === "responder" || isForged(email)) return;
    if (from.toLowerCase() === address.toLowerCase() && headerOf(email, "x-mailer") === MAILER.toLowerCase()) return;
    const text = await textOf(email);
    const files = email.attachments.map(({ filename }) => filename ?? "unnamed");
    const lines = [
      `Mail ${id}. Its sender gets an answer only through send_email, with this as reply_to_id.`,
      headingOf(email),
      ...(files.length
        ? [`${plural(files.length, "attachment")}, which read_email saves: ${oneLine(files.join(", "), 500)}`]
        : []),
      `\n${head(text, PREVIEW_CHARS)}`,
      ...(text.length > PREVIEW_CHARS ? ["[This is only the start. read_email has all of it.]"] : []),
    ];
    // By its Message-ID, since a mail that is moved back into the inbox comes under a new id.
    post(email.messageId ? `${email.messageId} ${email.date}` : id, lines.join("\n"));
  }

  #cursor(signal: AbortSignal): Cursor {
    const { db, config } = this.#services;
    const { backend, address, imap, user } = config.mail;
    const account = [backend, address, imap, user].join(" ");
    return {
      load<Value>(): Value | undefined {
        const stored = db.recall(CURSOR);
        return stored?.account === account ? (stored.value as Value) : undefined;
      },
      save(value): void {
        if (!signal.aborted) db.remember(CURSOR, { account, value });
      },
    };
  }
}
