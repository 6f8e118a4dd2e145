/**
 * What is known of a platform without its SDK. The CLI, the settings and the dashboard load this, so it imports nothing.
 * Beside it, `adapter.ts` has the platform's `Adapter` as its default export.
 */
export interface PlatformDescription {
  title: string;
  /** Names can be changed and taken by others, so only ids admit. */
  ids: Record<"user" | "channel", { pattern: RegExp; example: string }>;
  /** A second token: its line in the settings, and how to tell that the two were given in the wrong order. */
  appToken?: { description: string; isSwapped(botToken: string, appToken: string): boolean };
  maxFileBytes: number;
  /** Its adapter has a `history`. */
  hasHistory?: true;
  /** A thread's id alone says where a message goes, so any channel could pass for a thread of an open one. */
  threadsAreChannels?: true;
  /** Within a thread, no reply is to one message. */
  repliesAreThreads?: true;
  /** How to make a bot and get its tokens. */
  connectSteps(): string[];
  manifest?(): object;
}
