import { RelayError } from "../../lib/errors.ts";
import type { Mailbox, MailSettings } from "./mailbox.ts";

export async function openMailbox(settings: MailSettings): Promise<Mailbox> {
  const { backend, address, imap, smtp, password, gmail } = settings;
  const needed = backend === "gmail" ? { "gmail.refresh_token": gmail.refresh_token } : { imap, smtp, password };
  const missing = Object.entries({ address, ...needed }).flatMap(([name, value]) => (value ? [] : `mail.${name}`));
  if (missing.length) throw new RelayError(`Mail lacks ${missing.join(", ")}.`, "Run `relaygent enable mail`.");
  return backend === "gmail"
    ? new (await import("./gmail.ts")).Gmail(settings)
    : new (await import("./imap.ts")).Imap(settings);
}
