import { type APIAttachment, type APIMessage, MessageFlags, MessageType } from "@discordjs/core";
import type { Incoming, Spot } from "../../adapter.ts";

import { forwardedText, linesOf, pollText } from "../../readings.ts";

/** Ids count milliseconds from here, in their upper bits. */
const EPOCH = 1_420_070_400_000;

export function idAt(time: number): string {
  return String(BigInt(time - EPOCH) << 22n);
}

/** Undefined for what nobody said, such as a pin or the start of a thread. */
export function incomingOf(message: APIMessage, spot: Spot, me: string, roles: Set<string>): Incoming | undefined {
  const { id, type, author, content, mentions, flags = 0, referenced_message: parent } = message;
  if (type !== MessageType.Default && type !== MessageType.Reply) return undefined;
  const forwarded = (message.message_snapshots ?? []).map((snapshot) => snapshot.message);
  // The sender's own embeds are the previews of their links.
  const theirs = forwarded.map((each) => forwardedText(linesOf(each.content, embedsText(each), extrasText(each))));
  const isUs = (named: string): boolean => named === me || roles.has(named);
  const text = content.replace(/<@[!&]?(\d+)>[,:]?/g, (mention, named: string) => (isUs(named) ? "" : mention));
  return {
    ...spot,
    id,
    at: Number(BigInt(id) >> 22n) + EPOCH,
    user: author.id,
    name: author.username,
    bot: !!author.bot || !!message.webhook_id,
    text: linesOf(text, ...theirs, extrasText(message)).trim(),
    unread: [message, ...forwarded].flatMap(({ components }) => (components?.length ? "components" : [])),
    mentioned: mentions.some((user) => user.id === me) || message.mention_roles.some(isUs) || parent?.author.id === me,
    replyTo: type === MessageType.Reply ? message.message_reference?.message_id : undefined,
    attachments: filesOf(message).map((file) => ({
      id: file.id,
      name: file.filename,
      size: file.size,
      voice: !!(flags & MessageFlags.IsVoiceMessage),
    })),
  };
}

/** Its own, and those of what it forwards. */
export function filesOf({ attachments, message_snapshots = [] }: APIMessage): APIAttachment[] {
  return [...attachments, ...message_snapshots.flatMap(({ message }) => message.attachments)];
}

function extrasText({ poll, sticker_items = [] }: Pick<APIMessage, "poll" | "sticker_items">): string {
  const answers = poll?.answers.map(({ poll_media }) => poll_media.text ?? "") ?? [];
  return linesOf(
    poll && pollText(poll.question.text ?? "", answers),
    ...sticker_items.map(({ name }) => `[sticker] ${name}`),
  );
}

function embedsText({ embeds = [] }: Partial<Pick<APIMessage, "embeds">>): string {
  return linesOf(
    ...embeds.map(({ title, description, fields = [], url, image }) =>
      linesOf(title, description, ...fields.map(({ name, value }) => `${name}: ${value}`), url, image?.url),
    ),
  );
}
