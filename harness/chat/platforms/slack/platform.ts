import type { PlatformDescription } from "../platform.ts";

/** Each scope, with what fails without it. */
export const SCOPES = {
  "chat:write": "sending",
  "im:history": "direct messages",
  "im:write": "alerts in direct messages",
  "channels:history": "public channels",
  "groups:history": "private channels",
  "reactions:read": "🔪, 👍 and 👎",
  "reactions:write": "reactions",
  "files:read": "attachments and voice notes",
  "files:write": "sending files",
  "users:read": "names",
  commands: "/sessions",
};

export const slack: PlatformDescription = {
  title: "Slack",
  ids: {
    user: { pattern: /^[UW][A-Z\d]+$/, example: "U012AB3CD" },
    channel: { pattern: /^[CG][A-Z\d]+$/, example: "C012AB3CD" },
  },
  appToken: {
    description: "The `xapp-` token for Socket Mode",
    isSwapped: (botToken, appToken) => botToken.startsWith("xapp-") && appToken.startsWith("xoxb-"),
  },
  maxFileBytes: 50_000_000,
  hasHistory: true,
  repliesAreThreads: true,
  connectSteps: () => [
    `Create the app from its manifest, which \`--manifest\` also prints:\n   https://api.slack.com/apps?new_app=1&manifest_json=${encodeURIComponent(JSON.stringify(manifest()))}`,
    "Under Install App, install it to your workspace and copy the Bot User OAuth Token (xoxb-…).",
    "Under Basic Information, App-Level Tokens, generate a token with the scope connections:write (xapp-…).",
  ],
  manifest,
};

function manifest(): object {
  return {
    display_information: { name: "Relaygent", description: "Steers your coding agents" },
    features: {
      app_home: { messages_tab_enabled: true, messages_tab_read_only_enabled: false },
      bot_user: { display_name: "relaygent", always_online: true },
      slash_commands: [{ command: "/sessions", description: "List the agents" }],
    },
    oauth_config: { scopes: { bot: Object.keys(SCOPES) } },
    settings: {
      socket_mode_enabled: true,
      interactivity: { is_enabled: true },
      event_subscriptions: { bot_events: ["message.im", "message.channels", "message.groups", "reaction_added"] },
    },
  };
}
