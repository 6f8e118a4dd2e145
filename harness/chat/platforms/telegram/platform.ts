import type { PlatformDescription } from "../platform.ts";

export const telegram: PlatformDescription = {
  title: "Telegram",
  ids: {
    user: { pattern: /^\d{1,16}$/, example: "12345678" },
    channel: { pattern: /^-\d{1,19}$/, example: "-1001234567890" },
  },
  maxFileBytes: 50_000_000,
  connectSteps: () => [
    "Open https://t.me/BotFather and send /newbot.",
    "Choose a name and a username, and copy the token (123456:ABC…).",
  ],
};
