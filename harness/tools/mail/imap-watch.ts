import type { ImapFlow, MailboxObject } from "imapflow";
import { RelayError } from "../../lib/errors.ts";
import { DAY_MS } from "../../lib/units.ts";
import { fetchStored, idOf } from "./imap-mails.ts";
import type { MailSettings, Watcher } from "./mailbox.ts";
import { connectImap } from "./servers.ts";

interface Position {
  validity: string;
  uid: number;
  /** When the mail with that UID came, or watching began. */
  at: number;
}

/** Waits in IDLE on a connection of its own, and reports each mail after the cursor. */
export async function watchImap(settings: MailSettings, watcher: Watcher): Promise<void> {
  const client = await connectImap(settings, { watching: true });
  const close = (): void => client.close();
  let behind = true;
  let wake = (): void => undefined;
  client.on("exists", () => ((behind = true), wake())).on("close", () => wake());
  watcher.signal.addEventListener("abort", close);
  try {
    const inbox = await client.mailboxOpen("INBOX", { readOnly: true });
    while (client.usable && !watcher.signal.aborted) {
      if (!behind) await new Promise<void>((resolve) => (wake = resolve));
      else {
        behind = false;
        await catchUp(client, inbox, watcher);
      }
    }
    throw new RelayError(`${settings.imap} closed the connection.`);
  } finally {
    watcher.signal.removeEventListener("abort", close);
    close();
  }
}

async function catchUp(client: ImapFlow, inbox: MailboxObject, { cursor, arrived, caughtUp }: Watcher): Promise<void> {
  const validity = String(inbox.uidValidity);
  const lastUid = inbox.uidNext - 1;
  // What was there before mail was enabled is not new.
  let position = cursor.load<Position>() ?? { validity, uid: lastUid, at: Date.now() };
  // A server that has renumbered the folder leaves only the time to go by.
  const renumbered = position.validity !== validity;
  const since = renumbered ? Math.floor(position.at / 1000) * 1000 : 0;
  if (renumbered) position = { ...position, validity, uid: 0 };
  const range = renumbered ? { since: new Date(since - DAY_MS) } : `${position.uid + 1}:*`;
  const mails = inbox.exists ? await client.fetchAll(range, { envelope: true, internalDate: true }, { uid: true }) : [];
  for (const { uid, envelope, internalDate } of mails.sort((a, b) => a.uid - b.uid)) {
    // `n:*` gives the last mail even if it is below n.
    if (uid <= position.uid) continue;
    const at = new Date(internalDate ?? Date.now()).getTime();
    const from = envelope?.from?.[0]?.address ?? "";
    if (at >= since) await arrived(idOf({ ...inbox, uid }), from, () => fetchStored(client, uid));
    position = { validity, uid, at: Math.max(at, position.at) };
  }
  cursor.save(renumbered ? { ...position, uid: Math.max(position.uid, lastUid) } : position);
  caughtUp();
}
