import type { SearchObject } from "imapflow";
import { misuse, RelayError } from "../../lib/errors.ts";
import { DAY_MS } from "../../lib/units.ts";

const DAYS = { d: 1, m: 30, y: 365 };
const IS: Record<string, SearchObject> = { unread: { seen: false }, read: { seen: true }, starred: { flagged: true } };
/** Gmail's, which must not be searched for as words. */
const UNSUPPORTED = /^(larger|smaller|size|filename|category|list|deliveredto|older|newer)$/;
const KNOWN =
  "words, from:, to:, cc:, subject:, in:, is:unread, is:read, is:starred, has:attachment, after:, before:, newer_than:, older_than:, OR and -";

/** Reads the common part of Gmail's search language, for an IMAP server. */
export function parseQuery(query: string, now = Date.now()): { folder: string; criteria: SearchObject } {
  let folder = "INBOX";
  let joins = false;
  const all: SearchObject[] = [];
  for (const [word, minus, name = "", quoted, bare = ""] of query.matchAll(/(-?)(?:(\w+):)?(?:"([^"]*)"?|(\S+))/g)) {
    const [operator, value] = [name.toLowerCase(), quoted ?? bare];
    if (word === "OR" || word === "AND") joins = word === "OR";
    else if (quoted === undefined && /^[({]/.test(value)) throw unreadable(word);
    else if (operator === "in" || operator === "label") {
      if (minus || joins) throw unreadable(word);
      folder = value;
    } else if (value) {
      const term = termOf(operator, value, now) ?? { text: name ? `${name}:${value}` : value };
      const signed = minus ? { not: term } : term;
      const before = joins && all.pop();
      all.push(before ? { or: [before, signed] } : signed);
      joins = false;
    }
  }
  return { folder, criteria: allOf(all) };
}

function termOf(operator: string, value: string, now: number): SearchObject | undefined {
  const word = `${operator}:${value}`;
  if (/^(from|to|cc|bcc|subject)$/.test(operator)) return { [operator]: value };
  if (operator === "rfc822msgid") return { header: { "message-id": value } };
  if (word.toLowerCase() === "has:attachment") return { header: { "content-type": "multipart/mixed" } };
  if (operator === "is" && Object.hasOwn(IS, value.toLowerCase())) return IS[value.toLowerCase()];
  if (operator === "after" || operator === "before") {
    return { [operator === "after" ? "since" : "before"]: dateOf(value) };
  }
  const [, count, unit] = /^(?:new|old)er_than:(\d{1,4})([dmy])$/.exec(word.toLowerCase()) ?? [];
  if (unit) {
    const date = new Date(Math.max(0, now - Number(count) * DAYS[unit as keyof typeof DAYS] * DAY_MS));
    return { [operator === "newer_than" ? "since" : "before"]: date };
  }
  if (/^(is|has|newer_than|older_than)$/.test(operator) || UNSUPPORTED.test(operator)) throw unreadable(word);
  return undefined;
}

function dateOf(text: string): Date {
  const [year = 0, month = 0, day = 0] = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$/.exec(text)?.slice(1).map(Number) ?? [];
  const date = new Date(Date.UTC(year, month - 1, day));
  if (year && date.getUTCMonth() === month - 1) return date;
  throw misuse(`${text} is not a clear date.`, "Write the year first, as in 2027-03-23.");
}

/** The library takes each key once, so terms that share one are joined as "not any of the opposites". */
function allOf(terms: SearchObject[]): SearchObject {
  const merged: SearchObject = Object.assign({}, ...terms);
  if (!terms.length) return { all: true };
  return Object.keys(merged).length === terms.length ? merged : { not: { or: terms.map((term) => ({ not: term })) } };
}

function unreadable(word: string): RelayError {
  return misuse(`This mailbox cannot search for ${word}.`, `It knows ${KNOWN}.`);
}
