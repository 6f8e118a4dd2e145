import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { setSetting } from "../../harness/config/edit.ts";
import { loadConfig, parseConfig } from "../../harness/config/load.ts";
import { RelayError } from "../../harness/lib/errors.ts";
import { formatDuration, parseDuration, parseTokens } from "../../harness/lib/units.ts";
import { scratch } from "../support/setup.ts";

const parse = (text: string, env = {}) => parseConfig(text, "config.yaml", env);

test.each([
  [
    "relay:\n  limit: 200k\n  handof: 80%",
    /^config\.yaml:3: unknown key relay\.handof\. Allowed here: limit, converge, handoff/,
  ],
  [
    "\n\nrelay:\n  handoff: 85",
    /^config\.yaml:4: relay\.handoff must be a share such as 85%, tokens such as 120k, or off, not "85"/,
  ],
  ["relay: { limit: 100k, handoff: 150k }", /:1: relay\.handoff must be at most relay\.limit/],
  ["relay:\n  letter_timeout: 5", /:2: relay\.letter_timeout must be a duration/],
  ["agent:\n  permission_mode: yolo", /:2: agent\.permission_mode must be one of auto, manual/],
  ["daemon:\n  port: 99999", /:2: daemon\.port must be a whole number from 0 to 65535/],
  ["agent:\n  model: '{env:NOPE}'", /:2: agent\.model uses the variable NOPE, which is not set/],
  ["relay:\n\tlimit: 1k", /^config\.yaml:2: /],
  ["relay: {}\nrelay: {}", /^config\.yaml:2: /],
  ["relay: { limit: 100k }\nRelay: { hook: script }", /^config\.yaml:2: .*twice/],
  ["- a list", /must be a group of settings/],
  ["agent: &a\n  settings: *a", /^config\.yaml/],
])("a mistake names its place and what is allowed: %j", (text, message) => {
  expect(() => parse(text)).toThrow(message);
});

test("a file as people save it reads like a clean one", () => {
  const clean = parse(
    "agent: { permission_mode: dontAsk, allow: [Bash, 'Bash(a,b)'] }\nrelay: { keep_going: false, converge: 'off', limit: 120k }\ndaemon: { port: 81 }",
  );
  const saved =
    '\ufeff# mine\r\n\r\nAgent:\r\n  Permission-Mode: DONTASK\r\n  allow: Bash, Bash(a,b)\r\n  model:\r\nRELAY:\r\n  keepGoing: No\r\n  converge: Off\r\n  limit: 120k  \r\ndaemon: { port: "81" }\r\nguards:\r\n';
  expect(loadConfig(join(scratch({ c: saved }), "c"), {})).toEqual(clean);
});

test("the environment overrides any key, and fills {env:VAR} with or without quotes", () => {
  const env = {
    RELAYGENT_RELAY__KEEP_GOING: "false",
    RELAYGENT_AGENT__ALLOW: "[Bash]",
    RELAYGENT_SPAWN__ENV__Path_X: "1",
    M: "opus",
    RELAYGENT_HOME: "/x",
  };
  expect(parse("agent:\n  model: {env:M}\nrelay:\n  done_when: test {env:M}", env)).toMatchObject({
    agent: { model: "opus", allow: ["Bash"] },
    relay: { keep_going: false, done_when: "test opus" },
    spawn: { env: { Path_X: "1" } },
  });
});

test("set keeps comments and the file's own spelling, and an empty value removes the key", () => {
  const file = join(scratch({ c: "# mine\nRelay:\n  Limit: 100k # why\n  hook: script\nagent:\n" }), "c");
  for (const [key, value] of [
    ["relay.limit", "150k"],
    ["agent.allow", "[Bash, Write]"],
    ["relay.hook", ""],
    ["relay.done_when", "[ -e x ] && true"],
  ]) {
    setSetting(file, key, value);
  }
  expect(readFileSync(file, "utf8")).toMatch(/^# mine\nRelay:\n {2}Limit: 150k # why\n/);
  expect(loadConfig(file, {})).toMatchObject({
    relay: { hook: "http", done_when: "[ -e x ] && true" },
    agent: { allow: ["Bash", "Write"] },
  });
});

test("any file gives settings or an error of ours", () => {
  const key = fc.constantFrom(
    "relay",
    "agent",
    "limit",
    "allow",
    "settings",
    "spawn",
    "env",
    "__proto__",
    "port",
    "daemon",
  );
  const group = fc.dictionary(key, fc.oneof(fc.jsonValue(), fc.dictionary(key, fc.jsonValue())));
  fc.assert(
    fc.property(
      fc.oneof(
        fc.string(),
        group.map((value) => stringify(value)),
      ),
      (text) => {
        try {
          expect(parseTokens(parse(text).relay.limit)).toBeGreaterThanOrEqual(10_000);
        } catch (error) {
          expect(error).toBeInstanceOf(RelayError);
        }
      },
    ),
  );
});

test("durations and token counts read back as written", () => {
  fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 1439 }),
      (minutes) => parseDuration(formatDuration(minutes * 60_000)) === minutes * 60_000,
    ),
  );
  fc.assert(
    fc.property(fc.nat(9999), (count) =>
      [`${count}k`, `${count} K`, (count * 1000).toLocaleString("en")].every(
        (text) => parseTokens(text) === count * 1000,
      ),
    ),
  );
  expect(["90 Seconds", "1h30m", "250ms", "5", "2 months", "1h x", ""].map(parseDuration)).toEqual([
    90_000,
    5_400_000,
    250,
    NaN,
    NaN,
    NaN,
    NaN,
  ]);
});

test("settings that were copied from a web page read the same, or say what came along", () => {
  const { agent, mail } = parseConfig(
    "agent:\n\xa0\xa0allow:\n\xa0\xa0-\xa0Bash\nmail:\n  name:\xa0A\xa0B\n",
    "file",
    {},
  );
  expect([agent.allow, mail.name]).toEqual([["Bash"], "A\xa0B"]);
  expect(() => parseConfig("```yaml\nagent:\n  engine: pi\n```\n", "file", {})).toThrow("fence");
});
