import * as z from "zod";
import { parseConfig } from "../config/load.ts";
import { messageOf, misuse } from "../lib/errors.ts";
import { readText } from "../lib/files.ts";
import { openMailbox } from "../tools/mail/backends.ts";
import type { MailSettings } from "../tools/mail/mailbox.ts";
import { parsePeople } from "../tools/mail/people.ts";
import { requireSupported } from "../tools/mail/servers.ts";
import { settingsOf, turnOn } from "./enable.ts";
import { type Kit, textOf } from "./kit.ts";
import { openInBrowser } from "./open.ts";
import { note } from "./output.ts";
import { askUnseen } from "./prompt.ts";

export interface MailOptions {
  address?: string;
  imap?: string;
  smtp?: string;
  user?: string;
  gmail?: string | true;
  allow?: string;
}

/** The settings to try, and those of them that are to be stored. */
interface Trial {
  settings: MailSettings;
  changes: Record<string, string | undefined>;
}

export async function enableMail(kit: Kit, { gmail, allow, ...given }: MailOptions): Promise<void> {
  const known = settingsOf(kit, "enable").mail;
  const checked = check({ ...given, allow_from: allow });
  if (given.address) given.address = parsePeople([given.address])[0]?.address;
  const wanted = { ...known, ...given, ...(allow && { allow_from: checked.allow_from }) };
  const usesGmail = gmail ?? (known.backend === "gmail" && !given.imap);
  const { settings, changes } = await (usesGmail ? withGmail(wanted, gmail, given.address) : withPassword(wanted));
  const mailbox = await openMailbox(settings);
  await mailbox.check().finally(() => mailbox.close());
  const { address, backend, allow_from, allow_to = allow_from } = settings;
  const lines = [
    `The mailbox ${address} works.`,
    allow_from.length
      ? `Mail from ${allow_from.join(", ")} wakes the agent.`
      : "No mail wakes the agent: add senders with --allow.",
    `Mail to anyone${allow_to.length ? ` but ${allow_to.join(", ")}` : ""} waits for your approval.`,
  ];
  await turnOn(
    kit,
    "mail",
    { ...given, ...changes, backend, allow_from: allow && JSON.stringify(allow_from) },
    lines.join("\n"),
  );
}

function check(mail: object): MailSettings {
  try {
    return parseConfig(JSON.stringify({ mail }), "options", {}).mail;
  } catch (error) {
    throw misuse(messageOf(error).replace(/^options:1: mail\.([a-z]+)\S*/gm, "--$1"));
  }
}

async function withPassword(wanted: MailSettings): Promise<Trial> {
  const missing = (["address", "imap", "smtp"] as const).filter((name) => !wanted[name]);
  if (missing.length) {
    const example = "relaygent enable mail --address agent@example.com --imap imap.example.com --smtp smtp.example.com";
    throw misuse(`Give --${missing.join(", --")}, or --gmail FILE.`, `For example:\n  ${example}`);
  }
  requireSupported(wanted.imap);
  const keep = wanted.password ? " (Enter keeps the stored one)" : "";
  const typed = process.stdin.isTTY
    ? await askUnseen(`Password of ${wanted.user || wanted.address}${keep}: `)
    : (await textOf(["-"])).replace(/\r?\n$/, "");
  if (!typed && !wanted.password) throw misuse("No password was given.", "Type it, or pipe it in.");
  return { settings: { ...wanted, backend: "imap", password: typed || wanted.password }, changes: { password: typed } };
}

async function withGmail(
  wanted: MailSettings,
  file: MailOptions["gmail"],
  address: string | undefined,
): Promise<Trial> {
  const settings = { ...wanted, backend: "gmail" as const };
  if (!file && settings.gmail.refresh_token) return { settings, changes: {} };
  const keys = typeof file === "string" ? readKeys(file) : undefined;
  const client = { ...wanted.gmail, ...keys };
  if (!client.client_id) throw misuse("Give --gmail the JSON file of your OAuth client.", KEYS_HELP);
  const refresh_token = await (await import("../tools/mail/gmail-auth.ts")).signIn(client, (link, port) => {
    const remote = `If your browser is on another machine, first run there: ssh -L ${port}:127.0.0.1:${port} THIS_HOST`;
    note(
      `${openInBrowser(link) ? "Opening" : "Open"} this link, and sign in to the agent's account:\n${link}\n${remote}`,
    );
  });
  settings.gmail = { ...client, refresh_token };
  settings.address =
    address ?? (await new (await import("../tools/mail/gmail.ts")).Gmail(settings).addresses())[0] ?? "";
  const changes = { "gmail.client_id": keys?.client_id, "gmail.client_secret": keys?.client_secret };
  return { settings, changes: { ...changes, "gmail.refresh_token": refresh_token, address: settings.address } };
}

const KEYS_HELP =
  "In the Google Cloud console, enable the Gmail API, create an OAuth client of the type Desktop app, and download it.";

function readKeys(file: string): { client_id: string; client_secret: string } {
  const text = readText(file);
  if (text === undefined) throw misuse(`There is no file ${file}.`, KEYS_HELP);
  try {
    const keys = z.object({ installed: z.object({ client_id: z.string(), client_secret: z.string() }) });
    return keys.parse(JSON.parse(text)).installed;
  } catch {
    throw misuse(`${file} is not the file of a desktop OAuth client.`, KEYS_HELP);
  }
}
