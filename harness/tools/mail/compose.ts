import { createHash } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import { basename } from "node:path";
import MailComposer from "nodemailer/lib/mail-composer";
import { misuse } from "../../lib/errors.ts";
import { oneLine } from "../../lib/text.ts";
import type { Mailbox, MailSettings, Outgoing } from "./mailbox.ts";
import { authorOf, MAILER, parseMail } from "./parse.ts";
import { type Person, parsePeople, peopleIn } from "./people.ts";

/** What the large providers accept. */
const MAX_ATTACHED_BYTES = 25_000_000;
const MAX_REFERENCES = 20;

export interface MailRequest {
  to: string[];
  cc: string[];
  bcc: string[];
  subject?: string;
  body: string;
  reply_to_id?: string;
  attachments: string[];
}

export interface Composed extends Outgoing {
  /** The same for the same words and files to the same people. */
  digest: string;
  /** All that it says, for the owner to approve. */
  shown: string;
  attached: Buffer[];
  answersProgram: boolean;
}

/** A draft is the owner's to send, so it is not marked as automatic. */
export async function compose(
  mailbox: Mailbox,
  settings: MailSettings,
  request: MailRequest,
  purpose: "send" | "draft",
): Promise<Composed> {
  const stored = request.reply_to_id ? await mailbox.fetch(request.reply_to_id) : undefined;
  const original = stored && (await parseMail(stored.source));
  const isOwn = original?.from?.address?.toLowerCase() === settings.address.toLowerCase();
  const answered = peopleIn(isOwn ? original?.to : (original?.replyTo ?? [original?.from]));
  const to = parsePeople(request.to.length ? request.to : answered.map(({ address }) => address));
  const [cc, bcc] = [parsePeople(request.cc), parsePeople(request.bcc)];
  const recipients = [...new Set([...to, ...cc, ...bcc].map(({ address }) => address))];
  if (!recipients.length && purpose === "send") throw misuse("Give `to`, or `reply_to_id`.");
  const subject = request.subject ?? (original && oneLine(original.subject ?? "", 900).replace(/^(re: *)*/i, "Re: "));
  if (subject === undefined) throw misuse("Give `subject`, or `reply_to_id`.");

  const attachments = await readAttachments(request.attachments);
  const idsIn = (text = ""): string[] => text.match(/<[!-;=?-~]{1,900}>/g) ?? [];
  const references = [...idsIn(original?.references ?? original?.inReplyTo), ...idsIn(original?.messageId)];
  // These ask vacation responders to stay silent, and keep another relay from answering an answer.
  const automatic = {
    "Auto-Submitted": original ? "auto-replied" : "auto-generated",
    "X-Auto-Response-Suppress": "OOF, AutoReply",
  };
  const message = new MailComposer({
    from: { name: settings.name, address: settings.address },
    to,
    cc,
    bcc,
    subject,
    text: request.body,
    attachments,
    inReplyTo: idsIn(original?.messageId)[0],
    references: references.filter((_, index) => index === 0 || index > references.length - MAX_REFERENCES),
    headers: { "X-Mailer": MAILER, ...(purpose === "send" && automatic) },
    newline: "windows",
  }).compile();
  // Gmail takes the recipients from the headers and removes this one itself. Over SMTP everyone would read it.
  message.keepBcc = purpose === "draft" || settings.backend === "gmail";

  const line = (name: string, people: Person[]): string[] =>
    people.length ? [`${name}: ${people.map(({ address }) => address).join(", ")}`] : [];
  const files = request.attachments.map(
    (path, index) => `Attached: ${path} (${attachments[index]?.content.length} bytes)`,
  );
  const heading = [...line("To", to), ...line("Cc", cc), ...line("Bcc", bcc), `Subject: ${subject}`, ...files];
  const shown = `${heading.join("\n")}\n\n${request.body}`;
  const attached = attachments.map(({ content }) => content);
  const hash = createHash("sha256").update(`${shown}\n${references.at(-1)}`);
  for (const content of attached) hash.update(content);
  const answersProgram = !!original && !isOwn && authorOf(original) !== "person";
  const source = await message.build();
  return { source, recipients, thread: stored?.thread, digest: hash.digest("hex"), shown, attached, answersProgram };
}

async function readAttachments(paths: string[]): Promise<{ filename: string; content: Buffer }[]> {
  const sizes = await Promise.all(paths.map(async (path) => (await stat(path)).size));
  if (sizes.reduce((sum, size) => sum + size, 0) > MAX_ATTACHED_BYTES) {
    throw misuse("The attachments are larger than 25 MB together.", "Send fewer, or a link.");
  }
  return Promise.all(paths.map(async (path) => ({ filename: basename(path), content: await readFile(path) })));
}
