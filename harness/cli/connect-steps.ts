import { manifest } from "../chat/platforms/slack/manifest.ts";
import type { Platform } from "../config/chat.ts";

/** How to make a bot and get its tokens. */
export function stepsOf(platform: Platform): string {
  const steps = {
    slack: [
      `Create the app from its manifest, which \`--manifest\` also prints:\n   https://api.slack.com/apps?new_app=1&manifest_json=${encodeURIComponent(JSON.stringify(manifest()))}`,
      "Under Install App, install it to your workspace and copy the Bot User OAuth Token (xoxb-…).",
      "Under Basic Information, App-Level Tokens, generate a token with the scope connections:write (xapp-…).",
    ],
    discord: [
      "Create an application at https://discord.com/developers/applications",
      "Under Bot, Privileged Gateway Intents, turn on Message Content Intent.",
      "Under Bot, choose Reset Token and copy the token.",
    ],
    telegram: [
      "Open https://t.me/BotFather and send /newbot.",
      "Choose a name and a username, and copy the token (123456:ABC…).",
    ],
  }[platform];
  return steps.map((step, index) => `${index + 1}. ${step}`).join("\n");
}
