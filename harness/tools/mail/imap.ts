import type { ImapFlow, MailboxObject } from "imapflow";
import { messageOf, misuse, RelayError } from "../../lib/errors.ts";
import { oneLine } from "../../lib/text.ts";
import { turns } from "../../lib/turns.ts";
import { fetchStored, idOf, labelsOf, placeOf } from "./imap-mails.ts";
import { watchImap } from "./imap-watch.ts";
import { type Mailbox, type MailSettings, noSuchMail, type Outgoing, type Stored, type Watcher } from "./mailbox.ts";
import { showPeople } from "./people.ts";
import { parseQuery } from "./query.ts";
import { connectImap, submit } from "./servers.ts";

/** Labels that stand for a folder by its use, and the name that it gets if there is none. */
const SPECIAL = new Map([
  ["SENT", ["\\Sent", "Sent"]],
  ["DRAFT", ["\\Drafts", "Drafts"]],
  ["DRAFTS", ["\\Drafts", "Drafts"]],
  ["TRASH", ["\\Trash", "Trash"]],
  ["SPAM", ["\\Junk", "Junk"]],
  ["ARCHIVE", ["\\Archive", "Archive"]],
]);
const BY_UID = { uid: true };

/** IMAP with SMTP. A label is a folder, but for UNREAD and STARRED, which are flags. */
export class Imap implements Mailbox {
  readonly #settings: MailSettings;
  readonly #inTurn = turns();
  #client: ImapFlow | undefined;

  constructor(settings: MailSettings) {
    this.#settings = settings;
  }

  async check(): Promise<void> {
    await this.#use((client) => client.mailboxOpen("INBOX"));
    await submit(this.#settings);
  }

  search(query: string, limit: number, page?: string): ReturnType<Mailbox["search"]> {
    const { folder, criteria } = parseQuery(query);
    if (page && !/^\d+$/.test(page)) {
      throw misuse(`There is no page ${page}.`, "Give the one that a search named.");
    }
    return this.#use(async (client) => {
      const { path, uidValidity } = await open(client, await findFolder(client, folder));
      const uids = await client.search(criteria, BY_UID);
      if (!uids) throw new RelayError("The server refused the search.", "Try a simpler one.");
      // A page begins below a UID, so that mail which comes meanwhile shifts nothing.
      const rest = uids.filter((uid) => uid < Number(page ?? Infinity)).sort((a, b) => b - a);
      const shown = rest.slice(0, limit);
      const found = shown.length
        ? await client.fetchAll(shown, { envelope: true, flags: true, internalDate: true }, BY_UID)
        : [];
      const mails = found
        .sort((a, b) => b.uid - a.uid)
        .map((mail) => ({
          id: idOf({ path, uidValidity, uid: mail.uid }),
          at: new Date(mail.internalDate ?? 0).getTime(),
          from: showPeople(mail.envelope?.from),
          to: showPeople(mail.envelope?.to),
          subject: mail.envelope?.subject ?? "",
          labels: labelsOf(mail, path),
        }));
      return { mails, total: uids.length, next: rest.length > limit ? String(shown.at(-1)) : undefined };
    });
  }

  fetch(id: string): Promise<Stored> {
    return this.#use(async (client) => fetchStored(client, await reach(client, id)));
  }

  async send(mail: Outgoing): ReturnType<Mailbox["send"]> {
    const refused = await submit(this.#settings, mail);
    // The mail has gone, whatever becomes of its copy. Google's servers file one themselves.
    const unfiled = await this.#use(async (client): Promise<undefined> => {
      if (client.capabilities.has("X-GM-EXT-1")) return;
      await client.append(await findFolder(client, "SENT", { create: true }), mail.source, ["\\Seen"]);
    }).catch(messageOf);
    return { refused, unfiled };
  }

  draft({ source }: Outgoing): Promise<string> {
    return this.#use(async (client) => {
      const path = await findFolder(client, "DRAFT", { create: true });
      const saved = await client.append(path, source, ["\\Seen", "\\Draft"]);
      if (!saved) throw new RelayError("The server did not take the draft.");
      return saved.uid && saved.uidValidity
        ? idOf({ path, uid: saved.uid, uidValidity: saved.uidValidity })
        : `in ${path}`;
    });
  }

  modify(id: string, add: string[], remove: string[]): Promise<string> {
    const has = (labels: string[], name: string): boolean => labels.some((each) => each.toUpperCase() === name);
    const folders = (labels: string[]): string[] => labels.filter((each) => !/^(unread|starred)$/i.test(each));
    const [wanted, ...more] = folders(add);
    if (more.length) throw misuse("In this mailbox a mail is in one folder.", "Add one label.");
    return this.#use(async (client) => {
      const uid = await reach(client, id);
      if (!(await client.fetchOne(uid, { flags: true }, BY_UID))) throw noSuchMail(id);
      const { path } = placeOf(id);
      const flags = (seen: boolean, starred: boolean): string[] => [
        ...(seen ? ["\\Seen"] : []),
        ...(starred ? ["\\Flagged"] : []),
      ];
      const set = flags(has(remove, "UNREAD"), has(add, "STARRED"));
      const cleared = flags(has(add, "UNREAD"), has(remove, "STARRED"));
      if (set.length && !(await client.messageFlagsAdd([uid], set, BY_UID))) throw refusal();
      if (cleared.length && !(await client.messageFlagsRemove([uid], cleared, BY_UID))) throw refusal();
      const left = await Promise.all(folders(remove).map((label) => findFolder(client, label)));
      const target = wanted ?? (left.includes(path) && (path === "INBOX" ? "ARCHIVE" : "INBOX"));
      const destination = target ? await findFolder(client, target, { create: true }) : path;
      if (destination === path) return id;
      const moved = await client.messageMove([uid], destination, BY_UID);
      if (!moved) throw refusal();
      const [now, uidValidity] = [moved.uidMap?.get(uid), moved.uidValidity];
      return now && uidValidity ? idOf({ path: destination, uid: now, uidValidity }) : `in ${destination}`;
    });
  }

  labels(): Promise<string[]> {
    return this.#use(async (client) => {
      const folders = (await client.list()).filter(({ flags }) => !flags.has("\\Noselect"));
      return [...folders.map(({ path }) => path), "UNREAD", "STARRED"];
    });
  }

  watch(watcher: Watcher): Promise<void> {
    return watchImap(this.#settings, watcher);
  }

  close(): void {
    this.#client?.close();
  }

  #use<Result>(work: (client: ImapFlow) => Promise<Result>): Promise<Result> {
    return this.#inTurn(async () => {
      // Also has the server tell what has changed in the open folder, and shows a connection that was dropped.
      if (this.#client?.usable) await this.#client.noop().catch(() => this.#client?.close());
      if (!this.#client?.usable) this.#client = await connectImap(this.#settings);
      return work(this.#client).catch((error: unknown) => {
        if (error instanceof RelayError) throw error;
        const cause = oneLine((error as { responseText?: string }).responseText ?? messageOf(error), 300);
        throw new RelayError(`${this.#settings.imap} failed: ${cause}`);
      });
    });
  }
}

async function open(client: ImapFlow, path: string): Promise<MailboxObject> {
  return client.mailbox && client.mailbox.path === path ? client.mailbox : client.mailboxOpen(path);
}

/** Opens the mail's folder, and returns its UID. */
async function reach(client: ImapFlow, id: string): Promise<number> {
  const { path, uid, uidValidity } = placeOf(id);
  if ((await open(client, path)).uidValidity !== uidValidity) throw noSuchMail(id);
  return uid;
}

async function findFolder(client: ImapFlow, label: string, { create = false } = {}): Promise<string> {
  const upper = label.toUpperCase();
  if (upper === "INBOX") return upper;
  const [use, name = label] = SPECIAL.get(upper) ?? [];
  const folders = await client.list();
  const found =
    folders.find(({ path }) => path === label) ??
    folders.find(({ specialUse }) => use && specialUse === use) ??
    folders.find((each) => [each.path, each.name].some((spelled) => spelled.toUpperCase() === name.toUpperCase()));
  if (found) return found.path;
  if (create) return (await client.mailboxCreate(name)).path;
  throw misuse(`There is no folder ${label}.`, "list_email_labels lists them.");
}

function refusal(): RelayError {
  return new RelayError("The server refused the change.", "The folder may be read-only, or the mailbox full.");
}
