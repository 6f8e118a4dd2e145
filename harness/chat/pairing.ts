import { randomInt } from "node:crypto";
import type { Platform } from "../config/chat.ts";
import { oneLine } from "../lib/text.ts";
import { addPairing, waitingPairings } from "../store/chat-pairings.ts";
import { isOwner } from "./access.ts";
import { type Incoming, isDirect } from "./adapter.ts";
import type { Needs } from "./parts.ts";

export type PairingNeeds = Needs<"config" | "db" | "changes" | "outbox">;

/** Without the letters and digits that look alike. */
const ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789";
const MAX_WAITING = 20;
/** However often a stranger writes, they are answered once in this time. */
const QUIET_MS = 600_000;

/** Says how to get in: to a stranger in a direct chat, and to the owner in a channel that is closed. */
export function turnAway(parts: PairingNeeds, platform: Platform, message: Incoming): void {
  const { config, outbox } = parts;
  const { chat, thread, user, mentioned } = message;
  const say = (text: string, key: string): unknown =>
    outbox.say({ platform, chat, thread }, text, `${key}:${Math.floor(Date.now() / QUIET_MS)}`, { toStranger: true });
  if (isDirect(chat)) {
    const code = config[platform].dm_policy === "pairing" && codeFor(parts, platform, message);
    const how = `If it is yours, run this where the relay runs, within an hour:\n\n\`relaygent pair ${code}\``;
    if (code) say(`This bot does not know you yet. ${how}`, `pairing:${code}`);
  } else if (mentioned && isOwner(config, platform, user)) {
    const command = `relaygent config set ${platform}.channels.${chat}.require_mention true`;
    say(`This channel is not allowed yet. To allow it, run:\n\n\`${command}\``, `closed:${chat}`);
  }
}

function codeFor({ db, changes }: PairingNeeds, platform: Platform, { user, name }: Incoming): string | undefined {
  const waiting = waitingPairings(db).filter((each) => each.platform === platform);
  const known = waiting.find((each) => each.user === user);
  if (known || waiting.length >= MAX_WAITING) return known?.code;
  const code = Array.from({ length: 6 }, () => ALPHABET[randomInt(ALPHABET.length)]).join("");
  addPairing(db, { code, platform, user, name: oneLine(name, 60), askedAt: Date.now() });
  queueMicrotask(() => changes.emit("other"));
  return code;
}
