import { bridgedPlatforms, PLATFORMS, type Platform } from "../config/chat.ts";
import type { Config } from "../config/schema.ts";
import { isDirect, type Spot } from "./adapter.ts";

export interface Place extends Spot {
  platform: Platform;
}

type Policy = Config[Platform]["channels"][string];

export function isOwner(config: Config, platform: Platform, user: string): boolean {
  return config[platform].allow_from.includes(user);
}

/** The rules of a chat, or undefined if it is closed. */
export function policyOf(config: Config, { platform, chat }: Omit<Place, "thread">): Policy | undefined {
  const { dm_policy, channels, default_channel } = config[platform];
  if (isDirect(chat)) {
    const open = dm_policy !== "disabled" && isOwner(config, platform, chat.slice(1));
    return open ? { require_mention: false, allow_from: [] } : undefined;
  }
  if (Object.hasOwn(channels, chat)) return channels[chat];
  return chat === default_channel ? { require_mention: true, allow_from: [] } : undefined;
}

export function roleOf(config: Config, place: Place, user: string): "owner" | "guest" | undefined {
  const guests = policyOf(config, place)?.allow_from;
  if (guests && isOwner(config, place.platform, user)) return "owner";
  return guests?.includes(user) || guests?.includes("*") ? "guest" : undefined;
}

/** The default chat comes first. */
export function openChats(config: Config, platform: Platform): string[] {
  const { default_channel = [], allow_from, channels } = config[platform];
  const all = new Set([default_channel, allow_from.map((user) => `@${user}`), Object.keys(channels)].flat());
  return [...all].filter((chat) => policyOf(config, { platform, chat }));
}

/** Where alerts and questions go. A channel is never chosen for that unasked. */
export function defaultPlace(config: Config, platform: Platform): Place | undefined {
  const chat = config[platform].default_channel ?? openChats(config, platform).find(isDirect);
  return chat ? { platform, chat, thread: "" } : undefined;
}

export function defaultPlaces(config: Config): Place[] {
  return bridgedPlatforms(config).flatMap((platform) => defaultPlace(config, platform) ?? []);
}

/** How agents name a place, and with `id` a message: `slack:C012/1700000000.000100#1700000009.000200`. */
export function nameOf({ platform, chat, thread }: Place, id?: string): string {
  return `${platform}:${chat}${thread && `/${thread}`}${id ? `#${id}` : ""}`;
}

export function parseName(name: string): (Place & { id?: string }) | undefined {
  const [, written, chat, thread = "", id] =
    /^(\w+):([@-]?\w+)(?:\/(\d[\d.]*))?(?:#(\d[\d.]*))?$/.exec(name.trim()) ?? [];
  const platform = PLATFORMS.find((each) => each === written);
  return platform && chat ? { platform, chat, thread, id } : undefined;
}
