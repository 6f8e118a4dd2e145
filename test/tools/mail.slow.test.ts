import fc from "fast-check";
import PostalMime from "postal-mime";
import { afterAll, expect, test } from "vitest";
import { parseConfig } from "../../harness/config/load.ts";
import { isListed } from "../../harness/tools/mail/addresses.ts";
import { compose } from "../../harness/tools/mail/compose.ts";
import { idOf, placeOf } from "../../harness/tools/mail/imap-mails.ts";
import { watchImap } from "../../harness/tools/mail/imap-watch.ts";
import { parseMail, textOf } from "../../harness/tools/mail/parse.ts";
import { parseQuery } from "../../harness/tools/mail/query.ts";
import { connectImap, requireSupported, serverAt, submit } from "../../harness/tools/mail/servers.ts";
import { ADDRESS, mailFrom, PASSWORD, startDovecot, startSink } from "../support/hands/mail-servers.ts";

const dovecot = await startDovecot();
afterAll(dovecot.stop);
const settings = parseConfig(
  JSON.stringify({ mail: { address: ADDRESS, password: PASSWORD, imap: dovecot.host } }),
  "",
  {},
).mail;

test("a search reads as it does in Gmail, and what cannot be read is refused", () => {
  expect(parseQuery('From:ada subject:"two words" -is:unread in:Sent after:2027/3/4 https://a.example')).toEqual({
    folder: "Sent",
    criteria: {
      from: "ada",
      subject: "two words",
      not: { seen: false },
      since: new Date("2027-03-04"),
      text: "https://a.example",
    },
  });
  expect(() => parseQuery("after:03/04/2027")).toThrow("Write the year first");
  expect(() => parseQuery("before:2027-02-30")).toThrow("not a clear date");
  for (const query of ["larger:5M", "is:constructor", "(a OR b)"]) {
    expect(() => parseQuery(query)).toThrow("cannot search");
  }
});

test("any search is refused in our words, or is one that a real server takes", async () => {
  const client = await dovecot.connect();
  await client.mailboxOpen("INBOX");
  const known = fc.constantFrom(
    " ",
    " ",
    '"',
    "-",
    " OR ",
    "from:",
    "is:unread",
    "newer_than:9999y",
    "has:attachment",
    "日本",
    "\\",
  );
  await fc.assert(
    fc.asyncProperty(fc.array(fc.oneof(known, fc.string())), async (parts) => {
      const found = await (async () => client.search(parseQuery(parts.join("")).criteria))().catch(String);
      expect(Array.isArray(found) || String(found).startsWith("RelayError")).toBe(true);
    }),
  );
  client.close();
});

test("a mail's id gives back its place", () => {
  const place = fc.record({
    path: fc.string({ unit: "grapheme", minLength: 1 }),
    uid: fc.integer({ min: 1 }),
    uidValidity: fc.bigInt({ min: 0n, max: 2n ** 32n }),
  });
  fc.assert(
    fc.property(place, (given) => {
      expect(placeOf(idOf(given))).toEqual(given);
    }),
  );
  for (const id of ["", "1", "INBOX/1/1:*", "%/1/1"]) expect(() => placeOf(id)).toThrow("There is no mail");
});

test("whatever is given as an address or a subject, the mail goes only to those that are checked", async () => {
  const part = fc.constantFrom(
    "ada@example.org",
    "eve@example.net",
    "<",
    ">",
    '"',
    ",",
    ";",
    ":",
    "(",
    ")",
    " ",
    "\r\nBcc: ",
    "=?utf-8?Q?=0A?=",
    "ü",
  );
  const text = fc.array(part, { maxLength: 6 }).map((parts) => parts.join(""));
  let composed = 0;
  await fc.assert(
    fc.asyncProperty(text, text, async (to, subject) => {
      const letter = { to: [`${to} <ada@example.org>`], cc: [], bcc: [], subject, body: "Hi.", attachments: [] };
      const mail = await compose(undefined, settings, letter, "send").catch((error) => {
        expect(error.name).toBe("RelayError");
      });
      if (!mail) return;
      composed++;
      const parsed = await PostalMime.parse(mail.source);
      expect([parsed.cc, parsed.bcc]).toEqual([undefined, undefined]);
      expect([...new Set(parsed.to.map(({ address }) => address))]).toEqual(mail.recipients);
    }),
  );
  expect(composed).toBeGreaterThan(10);
});

test("a list holds addresses and whole domains, in any letter case", () => {
  const list = ["Ada@Example.org", "@team.example", "*@other.example"];
  const listed = ["ada@example.ORG", "a@team.example", "b@other.example"];
  const others = ["eve@example.org", "a@sub.team.example", "team.example", "eve@example.net@team.example", ""];
  expect([...listed, ...others].filter((address) => isListed(list, address))).toEqual(listed);
});

test("only a server on this machine is spoken to without TLS", async () => {
  // This machine by a name that counts as elsewhere. Neither server offers STARTTLS.
  const sink = await startSink();
  const elsewhere = (host: string) => host.replace("127.0.0.1", "0.0.0.0");
  const remote = { ...settings, imap: elsewhere(dovecot.host), smtp: elsewhere(sink.host) };
  await expect(connectImap(remote)).rejects.toThrow(/STARTTLS/);
  await expect(submit(remote).finally(sink.stop)).rejects.toThrow(/STARTTLS/);
  expect(serverAt("mail.example.com", 993)).toMatchObject({ port: 993, secure: true });
  expect(serverAt("127.0.0.1.example.com:143", 993)).toMatchObject({ secure: false, needsTls: true });
  expect(serverAt("localhost:1143", 993)).toMatchObject({ secure: false, needsTls: false });
});

test("Microsoft's mail is named as unsupported before any password is sent", async () => {
  for (const imap of ["outlook.office365.com", "IMAP-mail.Outlook.com:993"]) {
    expect(() => requireSupported(imap)).toThrow(/Microsoft 365.*not supported/);
  }
  expect(() => requireSupported("imap.notoutlook.com")).not.toThrow();
});

test("HTML that is nested without end is still read", async () => {
  const mail = mailFrom("eve@example.net", "Deep", `Top ${"<div><b>".repeat(200_000)}`, "Content-Type: text/html");
  expect(await textOf(await parseMail(Buffer.from(mail)))).toMatch(/^Top.*the rest is left out/s);
});

test("after the server has renumbered the inbox, only what came since is new", async () => {
  const client = await dovecot.connect();
  const at = Date.now() - 60_000;
  await client.append("INBOX", mailFrom("old@example.org", "Old"), [], new Date(at - 5000));
  await client.append("INBOX", mailFrom("new@example.org", "New"), [], new Date(at + 5000));
  client.close();
  let position: any = { validity: "1", uid: 500, at };
  const [senders, stop] = [[] as string[], new AbortController()];
  const cursor = { load: () => position, save: (value) => void (position = value) };
  const arrived = async (_: string, from: string) => void senders.push(from);
  await watchImap(settings, { cursor, signal: stop.signal, arrived, caughtUp: () => stop.abort() }).catch(
    () => undefined,
  );
  expect([senders, position.uid]).toEqual([["new@example.org"], 2]);
});
