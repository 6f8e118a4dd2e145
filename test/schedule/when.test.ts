import fc from "fast-check";
import { expect, test } from "vitest";
import { RelayError } from "../../harness/lib/errors.ts";
import { nextFiring } from "../../harness/schedule/recurrence.ts";
import { parseSince, parseWhen } from "../../harness/schedule/when.ts";
import { Zone } from "../../harness/schedule/zone.ts";

const newYork = new Zone("America/New_York");
/** A Friday, 15:00 in New York, two days before its clocks go forward. */
const NOW = Date.parse("2027-03-12T20:00Z");
const iso = (at: number) => new Date(at).toISOString().slice(0, 16);
const due = async (text: string, zone = newYork) => iso((await parseWhen(text, zone, NOW)).dueAt);

test.each([
  ["in 2h", "2027-03-12T22:00"],
  ["In 90 Minutes", "2027-03-12T21:30"],
  ["in an hour", "2027-03-12T21:00"],
  ["tomorrow 9:00", "2027-03-13T14:00"],
  ["Tomorrow at 9pm", "2027-03-14T02:00"],
  ["tomorrow", "2027-03-13T05:00"],
  ["9:00", "2027-03-13T14:00"],
  ["monday 9:00", "2027-03-15T13:00"],
  ["2027-03-23 14:30", "2027-03-23T18:30"],
  ["2027-03-23T14:30:00", "2027-03-23T18:30"],
  ["2027-03-23T14:30:00.000Z", "2027-03-23T14:30"],
  ["2027-03-23T14:30+08:00", "2027-03-23T06:30"],
  ["2027/04/03", "2027-04-03T04:00"],
  ["23 March 2027", "2027-03-23T04:00"],
  ["Mar 23, 2027 9am", "2027-03-23T13:00"],
  ["March 23", "2027-03-23T04:00"],
  ["April 3", "2027-04-03T04:00"],
  ["23.03.2027", "2027-03-23T04:00"],
  ["3/23/2027", "2027-03-23T04:00"],
  ["2027-03-14 02:30", "2027-03-14T07:30"],
  ["0 9 * * 1", "2027-03-15T13:00"],
  ["every weekday 9:00", "2027-03-15T13:00"],
  ["Every Tuesday and Saturday at 5pm", "2027-03-13T22:00"],
  ["daily at noon", "2027-03-13T17:00"],
  ["every month", "2027-04-01T04:00"],
  ["every 2h", "2027-03-12T22:00"],
])("%s", async (text, expected) => {
  expect(await due(text)).toBe(expected);
});

test("a date alone is local midnight, and a repeated half hour is its first occurrence", async () => {
  expect(await due("2027-03-23", new Zone("Asia/Shanghai"))).toBe("2027-03-22T16:00");
  expect(await due("2027-04-04 01:45", new Zone("Australia/Lord_Howe"))).toBe("2027-04-03T14:45");
});

test.each([
  ["03/04/2027", /ambiguous: 03 could be the day or the month.*YYYY-MM-DD/],
  ["tomorrow at 5", /ambiguous: 5 could be morning or evening/],
  ["tomorrow or never", /Cannot read/],
  ["2027-02-30", /Cannot read/],
  ["61 * * * *", /Cannot read/],
  ["0 0 30 2 *", /Cannot read/],
  ["every 5s", /too often/],
  ["every blue moon", /Cannot read/],
  ["", /Cannot read/],
])("%j is refused with the reason", async (text, message) => {
  await expect(due(text)).rejects.toThrow(message);
});

test("a time in the past looks backwards", async () => {
  expect(
    await Promise.all(
      ["yesterday", "monday", "March 1"].map(async (text) => iso(await parseSince(text, newYork, NOW))),
    ),
  ).toEqual(["2027-03-11T05:00", "2027-03-08T05:00", "2027-03-01T05:00"]);
});

test("a daily time fires exactly once a day through any clock change", () => {
  const zones = fc
    .constantFrom("America/New_York", "Europe/Berlin", "Australia/Lord_Howe")
    .map((name) => new Zone(name));
  const starts = fc.constantFrom("2026-10-30", "2027-03-12", "2026-10-23", "2027-03-26", "2026-10-02", "2027-04-02");
  fc.assert(
    fc.property(zones, starts, fc.nat(3), fc.constantFrom(0, 30, 45), (zone, start, hour, minute) => {
      let at = zone.instantOf(Date.parse(start)) - 1;
      const days = [0, 1, 2, 3, 4].map(
        () =>
          Math.floor(zone.wallOf((at = nextFiring(`${minute} ${hour} * * *`, zone, at))) / 864e5) -
          Date.parse(start) / 864e5,
      );
      expect(days).toEqual([0, 1, 2, 3, 4]);
    }),
  );
  expect(iso(nextFiring("30 1 * * *", newYork, Date.parse("2026-11-01T05:30Z")))).toBe("2026-11-02T06:30");
});

test("any text gives a time or an error of ours", async () => {
  const word = fc.oneof(
    fc.string({ maxLength: 5 }),
    fc.constantFrom(
      "every",
      "in",
      "at",
      "*",
      "0",
      "9:00",
      "31",
      "monday",
      "2027-01-01",
      "99999999999d",
      "@daily",
      "constructor",
    ),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(word, { maxLength: 6 }), (words) =>
      parseWhen(words.join(" "), newYork, NOW).then(
        ({ dueAt }) => Number.isFinite(dueAt),
        (error) => error instanceof RelayError,
      ),
    ),
  );
});
