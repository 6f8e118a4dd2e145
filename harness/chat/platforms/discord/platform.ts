import type { PlatformDescription } from "../platform.ts";

export const discord: PlatformDescription = {
  title: "Discord",
  ids: {
    user: { pattern: /^\d{1,20}$/, example: "301234567890123456" },
    channel: { pattern: /^\d{1,20}$/, example: "401234567890123456" },
  },
  maxFileBytes: 10 << 20,
  hasHistory: true,
  threadsAreChannels: true,
  connectSteps: () => [
    "Create an application at https://discord.com/developers/applications",
    "Under Bot, Privileged Gateway Intents, turn on Message Content Intent.",
    "Under Bot, choose Reset Token and copy the token.",
  ],
};
