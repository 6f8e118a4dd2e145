import fc from "fast-check";
import { expect, test } from "vitest";
import { nameOf, parseName } from "../../harness/chat/access.ts";
import { parseCommand } from "../../harness/chat/grammar.ts";
import { parseConfig } from "../../harness/config/load.ts";
import { safeName } from "../../harness/home/attachments.ts";

const parse = (text: string) => parseCommand(text, (name) => ["main", "scout"].includes(name));
const PR = "https://github.com/a/b/pull/7";

test.for([
  ["Spawn: fix the\nlogin page", { name: "spawn", text: "fix the\nlogin page" }],
  ["/spawn fix it", { name: "spawn", text: "fix it" }],
  ["kill:Scout", { name: "kill", agent: "scout" }],
  [" Status. ", { name: "status" }],
  ["status?", { name: "status" }],
  ["pause scout", { name: "pause", agent: "scout" }],
  ["/sessions", { name: "sessions" }],
  ["/start", { name: "help" }],
  ["handoff", { name: "handoff" }],
  ["handoff Opus", { name: "handoff", model: "opus" }],
  ["handoff: watch: the PRs", { name: "handoff", note: "watch: the PRs" }],
  ["handoff claude-opus-4-5[1m] — go on", { name: "handoff", model: "claude-opus-4-5[1m]", note: "go on" }],
  ["handoff - go on", { name: "handoff", note: "go on" }],
  [`watch ${PR} +green`, { name: "watch", url: PR, green: true }],
  ["watch", { name: "watch", green: false }],
  ["report 2d", { name: "report", since: "2d" }],
  ["deny 3: not today", { name: "deny", id: 3, text: "not today" }],
  ["approve #3", { name: "approve", id: 3, text: "" }],
])("%j is a command", ([text, command]) => {
  expect(parse(text as string)).toEqual(command);
});

test.for([
  "spawn a worker for this",
  "kill the server",
  "kill: all of the tests",
  "status: broken",
  "status update please",
  "pause after this step",
  "handoff-related bug",
  "handoff status: fine",
  "handoff -- x",
  "listen to me",
  "watch the logs",
  "pin the version",
  "report: the build is red",
  "approve 3 of the changes",
  "approve 3: but only on Monday",
  "answer 42",
  "start",
  "constructor",
  "/usr/bin/status",
  "statuses",
])("%j is chat", (text) => {
  expect(parse(text)).toBeUndefined();
});

test("a command's word followed by a sentence is chat, and no text throws", () => {
  const word = fc.constantFrom(
    ..."spawn kill status pause resume handoff listen watch pin report usage health help deny".split(" "),
  );
  const sentence = fc.array(fc.stringMatching(/^[a-z]{1,8}$/), { minLength: 2 }).map((words) => words.join(" "));
  fc.assert(fc.property(word, sentence, (first, rest) => parse(`${first} ${rest}`) === undefined));
  fc.assert(fc.property(word, fc.string({ unit: "binary" }), (first, rest) => void parse(first + rest)));
  fc.assert(fc.property(fc.string({ unit: "binary" }), (text) => parse(`pin: a${text}z`)?.["text"] === `a${text}z`));
});

test("a place's name reads back, and a file's name is one harmless word", () => {
  const place = fc.record({
    platform: fc.constantFrom("slack" as const, "discord" as const, "telegram" as const),
    chat: fc.stringMatching(/^[@-]?[A-Z\d]{1,19}$/),
    thread: fc.stringMatching(/^(\d{1,19}(\.\d{6})?)?$/),
    id: fc.stringMatching(/^\d{1,19}$/),
  });
  fc.assert(
    fc.property(place, (each) => {
      expect(parseName(nameOf(each, each.id))).toEqual({ ...each });
    }),
  );
  fc.assert(
    fc.property(fc.string({ unit: "binary", maxLength: 400, size: "max" }), (name) => {
      expect(safeName(name)).toMatch(/^[\p{L}\p{N}_][\p{L}\p{N}._-]*$/u);
      expect(Buffer.byteLength(safeName(name))).toBeLessThan(255 - 37);
    }),
  );
});

test("ids are kept exactly, and a name in their place is an error", () => {
  const read = (yaml: string) => parseConfig(yaml, "config.yaml", {});
  const { discord, telegram } = read(
    "discord: { allow_from: [301234567890123457], channels: { 401234567890123457: } }\ntelegram: { allow_from: [12345], default_channel: -1001234567890 }",
  );
  expect(discord).toMatchObject({
    allow_from: ["301234567890123457"],
    channels: { "401234567890123457": { require_mention: true } },
  });
  expect(telegram).toMatchObject({ allow_from: ["12345"], default_channel: "-1001234567890" });
  expect(() => read('telegram: { allow_from: ["@name"] }')).toThrow("user ids, such as");
  expect(() => read('slack: { allow_from: ["*"] }')).toThrow("user ids, such as");
  expect(() => read("slack: { channels: { general: {} } }")).toThrow("channels by id");
});
