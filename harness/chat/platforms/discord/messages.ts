import { type APIMessage, MessageFlags, MessageType } from "@discordjs/core";
import type { Incoming, Spot } from "../../adapter.ts";

/** Ids count milliseconds from here, in their upper bits. */
const EPOCH = 1_420_070_400_000;

export function idAt(time: number): string {
  return String(BigInt(time - EPOCH) << 22n);
}

/** Undefined for what nobody said, such as a pin or the start of a thread. */
export function incomingOf(message: APIMessage, spot: Spot, me: string, roles: Set<string>): Incoming | undefined {
  const { id, type, author, content, mentions, flags = 0, referenced_message: parent } = message;
  if (type !== MessageType.Default && type !== MessageType.Reply) return undefined;
  const forwarded = (message.message_snapshots ?? []).map(
    (snapshot) => `[forwarded; not the sender's own words] ${snapshot.message.content}`,
  );
  const stickers = (message.sticker_items ?? []).map(({ name }) => `[sticker] ${name}`);
  const isUs = (named: string): boolean => named === me || roles.has(named);
  const text = content.replace(/<@[!&]?(\d+)>[,:]?/g, (mention, named: string) => (isUs(named) ? "" : mention));
  return {
    ...spot,
    id,
    at: Number(BigInt(id) >> 22n) + EPOCH,
    user: author.id,
    name: author.username,
    bot: !!author.bot || !!message.webhook_id,
    text: [text, ...forwarded, ...stickers].join("\n").trim(),
    mentioned: mentions.some((user) => user.id === me) || message.mention_roles.some(isUs) || parent?.author.id === me,
    replyTo: type === MessageType.Reply ? message.message_reference?.message_id : undefined,
    attachments: message.attachments.map((file) => ({
      id: file.id,
      name: file.filename,
      size: file.size,
      voice: !!(flags & MessageFlags.IsVoiceMessage),
    })),
  };
}
