import PostalMime, { type Email } from "postal-mime";
import { messageOf, misuse } from "../../lib/errors.ts";
import { oneLine } from "../../lib/text.ts";
import { peopleIn, showPeople } from "./people.ts";
import { fixWindows1252 } from "./windows-1252.ts";

/** On what we send. */
export const MAILER = "Relaygent";
/** Far more than a newsletter has. The HTML parser's time grows with the square of the nesting, which this bounds. */
const MAX_TAGS = 25_000;

export async function parseMail(source: Buffer): Promise<Email> {
  const email = await PostalMime.parse(source).catch((error: unknown) => {
    throw misuse(`The mail cannot be read (${messageOf(error)}).`, "Ask the owner to open it.");
  });
  for (const field of ["subject", "text", "html"] as const) email[field] &&= fixWindows1252(email[field]);
  return email;
}

export async function textOf({ text, html }: Email): Promise<string> {
  if (text?.trim() || !html) return (text ?? "").replace(/\r\n/g, "\n").trim();
  const { convert } = await import("html-to-text");
  const headings = ["h1", "h2", "h3", "h4", "h5", "h6"].map((selector) => ({
    selector,
    options: { uppercase: false },
  }));
  const tags = /<[a-z]/gi;
  let count = 0;
  while (tags.test(html) && count++ < MAX_TAGS);
  const rest = tags.lastIndex ? `\n[The mail has more than ${MAX_TAGS} HTML elements, and the rest is left out.]` : "";
  const converted = convert(html.slice(0, tags.lastIndex ? tags.lastIndex - 2 : undefined), {
    wordwrap: false,
    limits: { maxDepth: 200, maxInputLength: html.length },
    selectors: [
      ...headings,
      { selector: "a", options: { hideLinkHrefIfSameAsText: true } },
      { selector: "img", format: "skip" },
      // Mail is laid out in tables, whose cells would otherwise run together.
      { selector: "tr", format: "block", options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
      ...["td", "th"].map((selector) => ({
        selector,
        format: "inlineSurround",
        options: { prefix: "", suffix: " " },
      })),
    ],
  });
  return converted.trim() + rest;
}

export function headingOf(email: Email): string {
  const fields = {
    From: showPeople(peopleIn([email.from])),
    "Reply-To": showPeople(peopleIn(email.replyTo)),
    To: showPeople(peopleIn(email.to)),
    Cc: showPeople(peopleIn(email.cc)),
    Date: oneLine(email.date ?? ""),
    Subject: oneLine(email.subject ?? "", 1000),
  };
  return Object.entries(fields)
    .flatMap(([name, value]) => (value ? `${name}: ${value}` : []))
    .join("\n");
}

/** Who wrote it: a person, a program of its own accord, or a program in answer to a mail (RFC 3834, and what is in use). */
export function authorOf(email: Email): "person" | "program" | "responder" {
  const header = (name: string): string => headerOf(email, name);
  const answers =
    header("auto-submitted").startsWith("auto-replied") ||
    /auto.?reply/.test(header("precedence")) ||
    !!(header("x-autoreply") || header("x-autorespond")) ||
    header("return-path") === "<>" ||
    header("content-type").startsWith("multipart/report") ||
    /^(mailer-daemon|postmaster)@/i.test(email.from?.address ?? "");
  if (answers) return "responder";
  const automatic = header("auto-submitted").startsWith("auto-") || /^(bulk|junk|list)/.test(header("precedence"));
  return automatic || header("list-id") ? "program" : "person";
}

/** Whether the receiving server found that the sender's domain disowns it. The first such header is that server's. */
export function isForged(email: Email): boolean {
  return /\bdmarc=fail\b/.test(headerOf(email, "authentication-results"));
}

export function headerOf({ headers }: Email, name: string): string {
  return (
    headers
      .find(({ key }) => key === name)
      ?.value.trim()
      .toLowerCase() ?? ""
  );
}
