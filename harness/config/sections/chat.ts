import * as z from "zod";
import { parseDuration } from "../../lib/units.ts";
import { blank, duration, flag, oneOf, section, shaped, whole } from "../fields.ts";

/** Names can be changed and taken by others, so only ids admit. */
const IDS = {
  telegram: { user: /^\d{1,16}$/, channel: /^-\d{1,19}$/, users: "12345678", channels: "-1001234567890" },
  slack: { user: /^[UW][A-Z\d]+$/, channel: /^[CG][A-Z\d]+$/, users: "U012AB3CD", channels: "C012AB3CD" },
  discord: { user: /^\d{1,20}$/, channel: /^\d{1,20}$/, users: "301234567890123456", channels: "401234567890123456" },
};

const address = () =>
  z
    .string({ error: "text" })
    .refine((url) => !url || /^https?:\/\/\S+$/.test(url), { error: "an http or https address" })
    .default("");

function bridge(platform: keyof typeof IDS) {
  const { user, channel, users, channels } = IDS[platform];
  const people = (anyone: boolean) =>
    z
      .array(
        shaped(`user ids, such as ${users}`, (id) => user.test(id) || (anyone && id === "*")),
        { error: `a list, such as [${users}]` },
      )
      .default([]);
  const policy = section({
    require_mention: flag().default(true).describe("Take only messages that mention the bot"),
    allow_from: people(true).describe('Guests, who may talk but not command; `"*"` is every member'),
  });
  return {
    bot_token: blank().describe(`Turns the bridge on; or set \`${platform.toUpperCase()}_BOT_TOKEN\``),
    allow_from: people(false).describe("User ids with the owner's authority"),
    dm_policy: oneOf(["pairing", "allowlist", "disabled"])
      .default("pairing")
      .describe("`pairing` gives a stranger a code, `allowlist` ignores them, `disabled` ignores all direct messages"),
    channels: z
      .record(z.string().regex(channel), policy, { error: `channels by id, such as { "${channels}": {} }` })
      .default({})
      .describe("Allowed channels by id: `{ require_mention, allow_from }`"),
    default_channel: shaped(`a channel id, such as ${channels}`, (id) => channel.test(id))
      .optional()
      .describe("For alerts, questions and new threads. Without it, the direct chat with the first of `allow_from`"),
    api_url: address().describe("Another address for the platform's API"),
  };
}

export function chatSections() {
  return {
    telegram: section(bridge("telegram")),
    slack: section({
      ...bridge("slack"),
      app_token: blank().describe("The `xapp-` token for Socket Mode; or set `SLACK_APP_TOKEN`"),
    }),
    discord: section(bridge("discord")),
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
        .describe("How often Slack's and Discord's history is read for messages that the socket left out"),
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
