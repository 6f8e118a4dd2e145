import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { placeFor } from "../../home/attachments.ts";
import { messageOf, RelayError } from "../../lib/errors.ts";
import { clip, oneLine } from "../../lib/text.ts";
import { DAY_MS, formatTime } from "../../lib/units.ts";
import { isListed } from "./addresses.ts";
import type { Composed } from "./compose.ts";
import { type Mailbox, NotSent } from "./mailbox.ts";
import type { MailServices } from "./services.ts";

const MAX_SHOWN_CHARS = 20_000;
const MAY_HAVE_GONE = "state IN ('sending', 'sent', 'unsure')";
const CHECK = "Do not send it again unless you learn that it did not arrive; then give `again`.";

type OutboxServices = Pick<MailServices, "home" | "db" | "config" | "inbox" | "questions" | "secrets">;

interface Row {
  id: number;
  agent: string;
  /** A JSON list. */
  recipients: string;
  thread: string | null;
  state: "held" | "sending" | "sent" | "unsure" | "failed" | "denied";
  question: number | null;
  at: number;
}

/** Mail on its way out. Each step is stored before it is taken, so that no restart sends one twice or drops one unsaid. */
export class Outbox {
  readonly #services: OutboxServices;
  readonly #mailbox: Mailbox;

  constructor(services: OutboxServices, mailbox: Mailbox) {
    this.#services = services;
    this.#mailbox = mailbox;
  }

  /** Sends the mail, or holds it for the owner, and says which. */
  async submit(agent: string, mail: Composed, again: boolean): Promise<string> {
    const { db, questions } = this.#services;
    const recent = `SELECT * FROM mail_out WHERE digest = ? AND (state = 'held' OR at > ? AND ${MAY_HAVE_GONE})`;
    const same = db.get<Row>(`${recent} ORDER BY id DESC`, mail.digest, Date.now() - DAY_MS);
    if (same?.state === "held") return waits(same);
    if (same?.state === "sending") return "The same mail is being sent just now, so this one was not.";
    if (same && !again) {
      return `The same mail ${same.state === "sent" ? "went" : "may have gone"} out at ${formatTime(same.at)}, so this one did not. ${CHECK}`;
    }
    const reason = this.#whyHeld(mail);
    const row = db.durably(() => {
      const sql = `INSERT INTO mail_out (agent, digest, recipients, thread, state, at)
        VALUES (?, ?, ?, ?, ?, ?) RETURNING *`;
      const values = [mail.digest, JSON.stringify(mail.recipients), mail.thread];
      const added = db.get<Row>(sql, agent, ...values, reason ? "held" : "sending", Date.now()) as Row;
      if (!reason) return added;
      // What is approved is what goes out, whatever becomes of the attached files meanwhile.
      mkdirSync(this.#services.home.outbox, { recursive: true, mode: 0o700 });
      writeFileSync(fileOf(this.#services, added), mail.source, { mode: 0o600, flush: true });
      const text = `Send mail ${added.id}? ${reason}\n${this.#shown(added, mail)}`;
      const { id } = questions.ask({ agent, kind: "approval", text });
      return db.get<Row>("UPDATE mail_out SET question = ? WHERE id = ? RETURNING *", id, added.id) as Row;
    });
    if (reason) return `${reason} ${waits(row)}`;
    const { state, text } = await this.#send(row, () => mail.source);
    this.#set(row, state);
    if (state !== "sent") throw new RelayError(text);
    return text;
  }

  /** Acts on the approvals that the owner has settled. */
  async release(): Promise<void> {
    const { db, questions } = this.#services;
    const settled = db.all<Row>("SELECT * FROM mail_out WHERE state = 'held'").map(async (row) => {
      const { outcome, answer } = questions.find(row.question as number);
      if (!outcome) return;
      if (outcome !== "approved") {
        return conclude(this.#services, row, "denied", `It was not sent: the approval was ${outcome}. ${answer ?? ""}`);
      }
      this.#set(row, "sending");
      const { state, text } = await this.#send(row, () => readFileSync(fileOf(this.#services, row)));
      conclude(this.#services, row, state, `The owner approved it. ${text}`);
    });
    await Promise.all(settled);
  }

  #whyHeld({ recipients, answersProgram, shown, attached }: Composed): string | undefined {
    const { config, db, secrets } = this.#services;
    const { allow_from, allow_to = allow_from, daily_limit } = config.mail;
    const strangers = recipients.filter((address) => !isListed(allow_to, address));
    if (strangers.length) return `Not among the allowed recipients: ${strangers.join(", ")}.`;
    if (answersProgram) return "It answers an automatic mail, which could start a loop.";
    if ([shown, ...attached.map(String)].some((text) => secrets.mask(text) !== text)) {
      return "It holds a stored secret.";
    }
    const sql = `SELECT count(*) FROM mail_out, json_each(recipients)
      WHERE at > ? AND ${MAY_HAVE_GONE} AND lower(value) = lower(?)`;
    const flooded = recipients.find((each) => (db.value<number>(sql, Date.now() - DAY_MS, each) ?? 0) >= daily_limit);
    return flooded && `${flooded} has been sent ${daily_limit} mails in 24 hours, which could be a loop.`;
  }

  #shown({ id }: Row, { shown }: Composed): string {
    if (shown.length <= MAX_SHOWN_CHARS) return shown;
    const file = placeFor(join(this.#services.home.files, "mail"), "text.txt", `held-${id}`);
    writeFileSync(file, shown, { mode: 0o600 });
    return `${clip(shown, MAX_SHOWN_CHARS)}\n[All ${shown.length} characters are in ${file}]`;
  }

  async #send(row: Row, readSource: () => Buffer): Promise<{ state: Row["state"]; text: string }> {
    const recipients = JSON.parse(row.recipients) as string[];
    let source: Buffer | undefined;
    try {
      source = readSource();
      const { refused, unfiled } = await this.#mailbox.send({ source, recipients, thread: row.thread ?? undefined });
      const reached = recipients.filter((each) => !refused.includes(each));
      const but = refused.length ? ` The server refused ${refused.join(", ")}.` : "";
      const copy = unfiled ? ` Do not send it again, though the Sent folder has no copy: ${unfiled}` : "";
      return { state: "sent", text: `Sent to ${reached.join(", ")}.${but}${copy}` };
    } catch (error) {
      if (error instanceof NotSent || !source) return { state: "failed", text: `It was not sent. ${messageOf(error)}` };
      const cause = oneLine(messageOf(error));
      return { state: "unsure", text: `It may have gone out: the server gave no answer (${cause}). ${CHECK}` };
    }
  }

  #set({ id }: Row, state: Row["state"]): void {
    const { db } = this.#services;
    db.durably(() => db.run("UPDATE mail_out SET state = ?, at = ? WHERE id = ?", state, Date.now(), id));
  }
}

/** For a new daemon: tells of the sends that the last one was in the middle of. */
export function reportInterrupted(services: OutboxServices): void {
  for (const row of services.db.all<Row>("SELECT * FROM mail_out WHERE state = 'sending'")) {
    conclude(services, row, "unsure", `It may have gone out: the relay ended while sending it. ${CHECK}`);
  }
}

/** For when mail is turned off, so that the owner is not asked for what would not happen. */
export function withdrawHeld(services: OutboxServices): void {
  const { db, questions } = services;
  for (const row of db.all<Row>("SELECT * FROM mail_out WHERE state = 'held'")) {
    if (!questions.find(row.question as number).outcome) questions.close(row.question as number, "withdrawn");
    conclude(services, row, "denied", "It was not sent: mail has been turned off.");
  }
}

/** Stores an outcome that no call waits for, and tells the agent. */
function conclude(services: OutboxServices, row: Row, state: Row["state"], text: string): void {
  const { db, inbox } = services;
  const to = (JSON.parse(row.recipients) as string[]).join(", ");
  db.durably(() => {
    db.run("UPDATE mail_out SET state = ? WHERE id = ?", state, row.id);
    // No subject: that of a reply is a stranger's text, and this message is not marked as untrusted.
    const body = `Your mail ${row.id}, to ${to}: ${text}`.trim();
    inbox.post({ agent: row.agent, sender: "relay", body, key: `mail-out:${row.id}` });
  });
  rmSync(fileOf(services, row), { force: true });
}

function fileOf({ home }: OutboxServices, { id }: Row): string {
  return join(home.outbox, `${id}.eml`);
}

function waits({ id, question }: Row): string {
  return `Mail ${id} waits for the owner's approval, as question ${question}. A message will say what became of it; do not send it again.`;
}
