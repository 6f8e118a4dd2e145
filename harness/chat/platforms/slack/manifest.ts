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

export function manifest(): object {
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
