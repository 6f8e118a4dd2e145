import * as z from "zod";
import { parseDuration } from "../../lib/units.ts";
import { byPlatform, DESCRIPTIONS, PLATFORMS, type Platform, titlesWith } from "../chat.ts";
import { blank, duration, flag, oneOf, section, shaped, whole } from "../fields.ts";

const address = () =>
  z
    .string({ error: "text" })
    .refine((url) => !url || /^https?:\/\/\S+$/.test(url), { error: "an http or https address" })
    .default("");

function bridge(platform: Platform) {
  const { ids, appToken } = DESCRIPTIONS[platform];
  const { user, channel } = ids;
  const token = (name: string, use: string) => blank().describe(`${use}; or set \`${platform.toUpperCase()}_${name}\``);
  const people = (anyone: boolean) =>
    z
      .array(
        shaped(`user ids, such as ${user.example}`, (id) => user.pattern.test(id) || (anyone && id === "*")),
        { error: `a list, such as [${user.example}]` },
      )
      .default([]);
  const policy = section({
    require_mention: flag().default(true).describe("Take only messages that mention the bot"),
    allow_from: people(true).describe('Guests, who may talk but not command; `"*"` is every member'),
  });
  return section({
    bot_token: token("BOT_TOKEN", "Turns the bridge on"),
    allow_from: people(false).describe("User ids with the owner's authority"),
    dm_policy: oneOf(["pairing", "allowlist", "disabled"])
      .default("pairing")
      .describe("`pairing` gives a stranger a code, `allowlist` ignores them, `disabled` ignores all direct messages"),
    channels: z
      .record(z.string().regex(channel.pattern), policy, {
        error: `channels by id, such as { "${channel.example}": {} }`,
      })
      .default({})
      .describe("Allowed channels by id: `{ require_mention, allow_from }`"),
    default_channel: shaped(`a channel id, such as ${channel.example}`, (id) => channel.pattern.test(id))
      .optional()
      .describe("For alerts, questions and new threads. Without it, the direct chat with the first of `allow_from`"),
    api_url: address().describe("Another address for the platform's API"),
    ...(appToken && { app_token: token("APP_TOKEN", appToken.description) }),
  });
}

export function chatSections() {
  const withHistory = titlesWith("hasHistory").map((title) => `${title}'s`);
  return {
    // From Z to A, as the reference has them.
    ...byPlatform(bridge, PLATFORMS.toSorted().reverse()),
    chat: section({
      stored_reaction: z
        .string({ error: "an emoji" })
        .default("👀")
        .describe("Put on a message once it is stored; `off` for none"),
      max_download_mb: whole(1, 1000).default(25).describe("The largest attachment that is fetched"),
      check_every: shaped("a duration from 1s to 1d, such as 2m", (value) => {
        return parseDuration(value) >= 1000 && parseDuration(value) <= parseDuration("1d");
      })
        .default("2m")
        .describe(`How often ${withHistory.join(" and ")} history is read for messages that the socket left out`),
      alert_after: duration().default("2m").describe("How long a bridge may be down before it is an alert"),
    }),
    voice: section({
      command: blank().describe('A shell command that prints the words in the audio file `"$1"`'),
      timeout: duration().default("2m").describe("After this, the note is delivered without a transcript"),
    }),
    telemetry: section({
      mode: oneOf(["off", "dryrun", "live"])
        .default("off")
        .describe("`dryrun` writes `logs/telemetry.jsonl`; `live` posts to Raindrop"),
      write_key: blank().describe("Raindrop's key; or set `RAINDROP_WRITE_KEY`"),
      user_id: blank().describe("Whose events they are. Without it, a random id for this home"),
      api_url: address().describe("Another address for Raindrop's API"),
    }),
  };
}
