import type { Chat, Message, User } from "grammy/types";
import type { Attachment, Incoming } from "../../adapter.ts";

export function chatOf({ type, id }: Chat): string {
  return type === "private" ? `@${id}` : String(id);
}

/** Undefined for what is not a person's message, such as a member joining. */
export function incomingOf(message: Message, me: User): Incoming | undefined {
  const { from, reply_to_message: parent } = message;
  const attachments = attachmentsOf(message);
  const written = textOf(message);
  if (!from || (!written && !attachments.length)) return undefined;
  const mention = new RegExp(`(?:(?<=^/\\w+)|(?<!\\w))@${me.username}\\b[,:]?`, "gi");
  const text = written.replace(mention, "").trim();
  // Each message in a topic is a reply to the topic's creation.
  const replied = parent?.forum_topic_created ? undefined : parent;
  return {
    id: String(message.message_id),
    chat: chatOf(message.chat),
    thread: message.is_topic_message ? String(message.message_thread_id) : "",
    at: message.date * 1000,
    user: String(from.id),
    name: from.username ?? from.first_name,
    bot: from.is_bot,
    // Someone else wrote it, so it must not read as a command.
    text: message.forward_origin ? `[forwarded; not the sender's own words] ${text}` : text,
    mentioned: written.search(mention) >= 0 || replied?.from?.id === me.id,
    replyTo: replied && String(replied.message_id),
    attachments,
  };
}

function textOf({ text, caption, entities, caption_entities, sticker, location, contact }: Message): string {
  if (location) return `[location] ${location.latitude}, ${location.longitude}`;
  if (contact) return `[contact] ${contact.first_name}, ${contact.phone_number}`;
  if (sticker) return `[sticker] ${sticker.emoji ?? ""}`;
  const links = (entities ?? caption_entities ?? []).flatMap((each) => (each.type === "text_link" ? each.url : []));
  return [text ?? caption ?? "", ...links].join("\n");
}

function attachmentsOf({ voice, photo, document, audio, video, video_note }: Message): Attachment[] {
  const file = voice ?? photo?.at(-1) ?? document ?? audio ?? video ?? video_note;
  const usual = voice ? "voice.ogg" : photo ? "photo.jpg" : audio ? "audio.mp3" : document ? "file" : "video.mp4";
  const name = (document ?? audio ?? video)?.file_name ?? usual;
  return file ? [{ id: file.file_id, name, size: file.file_size ?? 0, voice: !!voice }] : [];
}
