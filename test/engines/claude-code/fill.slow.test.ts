import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readFill, readFirstFill } from "../../../harness/engines/claude-code/fill.ts";
import { scratch } from "../../support/setup.ts";
import { apiError, compaction, jsonl, reply, result, usage } from "../../support/transcript.ts";

const fileOf = (text: string) => join(scratch({ "t.jsonl": text }), "t.jsonl");
const iterations = [
  { type: "message", ...usage(153_796) },
  { type: "advisor_message", ...usage(155_547) },
  { type: "message", ...usage(154_883) },
];

test.each([
  ["the sum of the three input counts", jsonl(reply(300_602)), 300_602],
  ["the last iteration of type message", jsonl(reply(308_679, { usage: { iterations } })), 154_883],
  ["what a compaction left", jsonl(reply(170_000), compaction(14_000)), 14_000],
  ["unknown after a compaction that does not say", jsonl(reply(170_000), compaction()), null],
  ["not a subagent's", jsonl(reply(150_000), reply(12_000, { isSidechain: true })), 150_000],
  ["not an error row's", jsonl(reply(150_000), apiError({})), 150_000],
  ["not what a tool printed", jsonl(reply(9000), result("a", jsonl(reply(99_000), compaction(1)))), 9000],
  ["found behind long lines", jsonl(reply(9000), result("a", "é".repeat(3e6)), result("b", "x".repeat(70_000))), 9000],
  ["found before a torn line", jsonl(reply(9000)) + jsonl(reply(10_000)).slice(0, -20), 9000],
  ["read with a BOM, CRLF, blank lines and no last newline", `\ufeff${JSON.stringify(reply(9000))}\r\n\r\n{}`, 9000],
  ["unknown in an empty file", "", null],
])("the fill is %s", (_, text, tokens) => {
  expect(readFill(fileOf(text)).reading?.tokens ?? null).toBe(tokens);
});

test("following by offset agrees with reading afresh, however the writes are cut", () => {
  const file = fileOf("");
  const row = fc.oneof(
    fc.integer({ min: 1000, max: 9e5 }).map((tokens) => reply(tokens)),
    fc.nat(80_000).map((size) => result("a", "ü".repeat(size))),
    fc.json().map((text) => ({ text })),
  );
  fc.assert(
    fc.property(fc.array(row, { maxLength: 8 }), fc.array(fc.nat(90_000), { maxLength: 8 }), (rows: any[], cuts) => {
      writeFileSync(file, "");
      let rest = Buffer.from(jsonl(...rows));
      let [offset, tokens] = [0, undefined];
      for (const cut of [...cuts, Infinity]) {
        appendFileSync(file, rest.subarray(0, cut));
        rest = rest.subarray(cut);
        const { reading, end } = readFill(file, offset);
        [offset, tokens] = [end, reading?.tokens ?? tokens];
      }
      const sizes = rows
        .filter(({ type }) => type === "assistant")
        .map(({ message }) => message.usage.cache_read_input_tokens + 602);
      expect([readFirstFill(file), tokens]).toEqual([sizes[0], sizes.at(-1)]);
    }),
  );
});

test("`context` needs no home, and names a file that it cannot read", async () => {
  const context = (file) =>
    execa(process.execPath, ["bin/relaygent", "context", file], {
      env: { HOME: scratch() },
      extendEnv: false,
      reject: false,
    });
  expect((await context(fileOf(jsonl(reply(154_883))))).stdout).toBe('{"tokens": 154883}');
  expect((await context(fileOf("junk"))).stdout).toBe('{"tokens": null}');
  expect(await context("nowhere.jsonl")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("Cannot read nowhere.jsonl"),
  });
});
