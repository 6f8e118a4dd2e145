import * as z from "zod";
import { shareable } from "../home/attachments.ts";
import type { MailRequest } from "../tools/mail/compose.ts";
import type { Mail } from "../tools/mail/mail.ts";
import type { ToolResult } from "../tools/result.ts";
import { actorOf, type HandCall, handTool, masked } from "./hand-tool.ts";
import { words } from "./inputs.ts";
import { verb } from "./verb.ts";

const tool = handTool("mail");
const action = { ...tool, writes: true } as const;
/** A line break in a header would begin another. */
const line = (length: number): z.ZodString =>
  z
    .string()
    .max(length)
    .refine((text) => !/[\p{Cc}\u2028\u2029]/u.test(text), "must be one line");
const id = line(1000).min(1);
const addresses = z.array(line(500)).max(100).default([]);
const labels = z.array(line(500).min(1)).max(20).default([]);
const request = {
  to: addresses,
  cc: addresses,
  bcc: addresses,
  subject: line(900).optional(),
  body: words(1_000_000).describe("Plain text"),
  reply_to_id: id
    .optional()
    .describe("The mail that this answers. It gives the thread, and `to` and `subject` if you do not"),
  attachments: z.array(words(4000)).max(50).default([]).describe("Paths"),
};

export const MAIL_VERBS = {
  search_emails: verb({
    ...tool,
    summary: "Search the mailbox, newest first",
    input: {
      query: line(2000)
        .default("")
        .describe(
          'Words, "a phrase", from: to: subject: in:sent is:unread has:attachment after:2027-03-23 newer_than:2d; - negates',
        ),
      limit: z.int().min(1).max(100).default(20),
      page: line(200).optional(),
    },
    run: (call: HandCall, { query, limit, page }) => use(call, (mail) => mail.search(query, limit, page)),
  }),
  read_email: verb({
    ...tool,
    summary: "Read a mail, and save its attachments. It stays unread.",
    input: { id, offset: z.int().min(0).default(0) },
    run: (call: HandCall, input) => use(call, (mail) => mail.readMail(input.id, input.offset)),
  }),
  send_email: verb({
    ...action,
    summary: "Send a mail or a reply. One to an address that the owner has not allowed waits for their approval.",
    input: {
      ...request,
      again: z.boolean().default(false).describe("Send it although the same one may have gone out"),
    },
    run: (call: HandCall, { again, ...input }) =>
      use(call, (mail) => mail.send(actorOf(call).name, requestOf(call, input), again)),
  }),
  draft_email: verb({
    ...action,
    summary: "Save a mail among the drafts, and send nothing",
    input: request,
    run: (call: HandCall, input) => use(call, (mail) => mail.draft(requestOf(call, input))),
  }),
  modify_email: verb({
    ...action,
    summary: "Add or remove labels: UNREAD, STARRED, INBOX (remove it to archive), TRASH, SPAM or your own",
    input: { id, add: labels, remove: labels },
    run: (call: HandCall, input) => use(call, (mail) => mail.modify(input.id, input.add, input.remove)),
  }),
  list_email_labels: verb({
    ...tool,
    summary: "List the mailbox's labels or folders",
    input: {},
    run: (call: HandCall) => use(call, (mail) => mail.labels()),
  }),
};

function requestOf(call: HandCall, input: MailRequest): MailRequest {
  return { ...input, attachments: input.attachments.map((path) => shareable(path, actorOf(call).cwd, call.home)) };
}

async function use(call: HandCall, work: (mail: Mail) => Promise<string>): Promise<ToolResult> {
  return masked(call, { text: await work(await call.parts.hands.mail()) });
}
