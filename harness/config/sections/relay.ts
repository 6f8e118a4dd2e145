import * as z from "zod";
import { ENGINES, type EngineName } from "../../engines/list.ts";
import { parseDuration, parsePercent, parseTokens, resolveLevel } from "../../lib/units.ts";
import { between, duration, flag, list, MAX_DURATION, oneOf, section, shaped, text, whole } from "../fields.ts";

export { ENGINES, type EngineName };

const PERMISSION_MODES = ["auto", "manual", "default", "acceptEdits", "dontAsk", "bypassPermissions", "plan"] as const;

const isShare = (value: string): boolean => between(parsePercent(value), 1, 100);
const isLevel = (value: string): boolean => isShare(value) || parseTokens(value) >= 1000;

export function relaySections() {
  const dollars = z.number({ error: "an amount in US dollars, such as 20" }).positive({ error: "an amount above 0" });
  const level = shaped(
    "a share such as 85%, tokens such as 120k, or off",
    (value) => value === "off" || isLevel(value),
  );
  const price = z.number({ error: "US dollars per million tokens" }).nonnegative();
  const relay = section({
    limit: shaped("tokens from 10k to 10M, such as 200k", (value) => between(parseTokens(value), 1e4, 1e7))
      .default("200k")
      .describe("The most tokens that count as 100%"),
    converge: level
      .default("70%")
      .describe("When the agent is nudged to wind up: a share of the limit, tokens such as `120k`, or `off`"),
    handoff: level.default("85%").describe("When it is asked for its letter, written the same way"),
    sleep_handoff: level.default("50%").describe("The same, for a session that sleeps past its prompt cache"),
    packet: shaped("a share such as 10%, or tokens such as 20k", isLevel)
      .default("10%")
      .describe("The packet's budget"),
    letter_timeout: duration().default("5m").describe("How long the agent has for its letter"),
    drain_timeout: duration().default("1m").describe("How long background tasks may hold up a handoff"),
    stall_after: duration().default("10m").describe("The silence after which a session is examined"),
    hook: oneOf(["http", "script"])
      .default("http")
      .describe("`script` always uses shell scripts and curl; `http` does only where HTTP hooks are kept out"),
    keep_going: flag().default(true).describe("Whether a turn that ends on open work is continued"),
    done_when: text("a shell command").optional().describe("One more check of `main`'s goal: a shell command"),
    done_timeout: duration().default("15m").describe("How long one check may run"),
    review: oneOf(["auto", "always", "off"])
      .default("auto")
      .describe(
        "When a fresh agent reviews finished work. `auto`: if a criterion has no command, or a change is suspect",
      ),
  });
  const fitsLimit = ({ limit, handoff }: z.output<typeof relay>): boolean =>
    handoff === "off" || !(resolveLevel(handoff, parseTokens(limit)) > parseTokens(limit));

  return {
    agent: section({
      cwd: text("a folder").optional().describe("The folder that `main` runs in, if not the project's"),
      engine: oneOf(ENGINES).default("claude-code").describe("The agent CLI to run"),
      fallback: z
        .array(oneOf(ENGINES), { error: "a list, such as [codex]" })
        .default([])
        .describe(
          "Engines that take over at a usage limit, an outage or an empty account. This sends the project to their vendors",
        ),
      fallback_after: duration().default("10m").describe("How long a limit or an outage must last for that"),
      model: text("a model name, such as opus").optional().describe("The model, if not the engine's own choice"),
      permission_mode: oneOf(PERMISSION_MODES)
        .optional()
        .describe(
          "`auto`, `manual`, `acceptEdits`, `dontAsk`, `plan` or `bypassPermissions`, if not Claude Code's own choice",
        ),
      sandbox: flag()
        .default(false)
        .describe("Confine the agents, with their jobs and checks; `start --sandbox` sets it"),
      allow: list("Bash, Write").describe("Permission rules as Claude Code writes them, for any engine"),
      gated_tools: list("WebFetch, Bash(git push *)").describe("Rules for calls that need approval in any mode"),
      approval_timeout: duration().default("15m").describe("How long a call waits for your approval"),
      settings: z
        .record(z.string(), z.unknown(), { error: "a group of Claude Code settings" })
        .default({})
        .describe("Claude Code settings for each launch"),
    }),
    relay: relay
      .unwrap()
      .refine(fitsLimit, { path: ["handoff"], error: "at most relay.limit" })
      .prefault({}),
    guards: section({
      repeats: whole(0, 10_000)
        .default(20)
        .describe("Steps of one repeating call, or of a short cycle, before a pause; 0 turns it off"),
      idle_generations: whole(0, 1000)
        .default(5)
        .describe("Generations that change nothing before a pause; 0 turns it off"),
    }),
    budget: section({
      daily: z
        .union([dollars, z.literal("off")], { error: "an amount in US dollars, such as 20, or off" })
        .optional()
        .describe(
          "US dollars a day, for all agents together, or `off`. Unset, it is $100 for what no subscription's quota covers",
        ),
      weekly: dollars.optional().describe("US dollars a week"),
      pace: flag().default(true).describe("Spread the weekly budget over the days"),
      quota: shaped("a share such as 90%, or off", (value) => value === "off" || isShare(value))
        .default("90%")
        .describe("The share of the subscription's quota that agents may use, or `off`"),
      prices: z
        .record(z.string(), z.strictObject({ input: price, output: price, cache_read: price }))
        .default({})
        .describe("By model id: `{ input, output, cache_read }` in dollars per million tokens"),
    }),
    schedule: section({
      timezone: shaped("a time zone such as Europe/Berlin", isTimeZone)
        .optional()
        .describe("The zone of reminders and tasks, if not the machine's"),
      curiosities: shaped(
        "an idle time of at least 1s, such as 2h, or off",
        (value) => value === "off" || between(parseDuration(value), 1000, MAX_DURATION),
      )
        .default("off")
        .describe("The idle time after which curiosities are explored"),
    }),
  };
}

function isTimeZone(timeZone: string): boolean {
  try {
    return !!new Intl.DateTimeFormat("en", { timeZone });
  } catch {
    return false;
  }
}
