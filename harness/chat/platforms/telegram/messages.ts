import type { Chat, ChecklistTask, Message, User } from "grammy/types";
import type { Attachment, Incoming } from "../../adapter.ts";
import { forwardedText, linesOf, pollText } from "../../readings.ts";
import { attachmentOf, type Extras, richText } from "./rich.ts";

/** What a person can send, also with a caption, and a bot cannot open or we do not read. */
const UNREADABLE = /^(story|game|paid_media|invoice|live_photo|giveaway|gift|unique_gift)$/;
/** Fields that say where a message is and whose. */
const ENVELOPE =
  /^(message_(thread_)?id|from|date|chat|(sender|is|has|reply|forward|via|guest|business)_\w+|direct_messages_topic|external_reply|edit_date|author_signature|effect_id|media_group_id)$/;
/** Telegram's own notices in a chat. */
const NOTICE =
  /^((new|left|delete)_chat_|chat_|community_|(general_)?forum_|video_chat_|migrate_|suggested_post_|giveaway_|poll_option_|pinned_|message_auto_|write_access_|connected_|boost_|proximity_)|_(created|changed)$/;

export function chatOf({ type, id }: Chat): string {
  return type === "private" ? `@${id}` : String(id);
}

/** Undefined for what is not a person's message, such as a member joining. */
export function incomingOf(message: Message, me: User): Incoming | undefined {
  const { from, reply_to_message: parent } = message;
  const fields = Object.keys(message).filter((key) => message[key as keyof Message] !== undefined);
  const extras = { attachments: attachmentsOf(message), unread: fields.filter((key) => UNREADABLE.test(key)) };
  const written = textOf(message, extras);
  if (!written && !extras.attachments.length && !fields.some((key) => NOTICE.test(key))) {
    extras.unread = [...extras.unread, ...fields.filter((key) => !ENVELOPE.test(key) && key !== "rich_message")];
  }
  if (!from || (!written && !extras.attachments.length && !extras.unread.length)) return undefined;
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
    text: message.forward_origin ? forwardedText(text) : text,
    mentioned: written.search(mention) >= 0 || replied?.from?.id === me.id,
    replyTo: replied && String(replied.message_id),
    ...extras,
  };
}

function textOf(message: Message, extras: Extras): string {
  const { text, caption, entities, caption_entities, sticker, location, venue, contact, poll, dice, quote } = message;
  if (message.rich_message) return richText(message.rich_message.blocks, extras);
  if (location) return linesOf(`[location] ${location.latitude}, ${location.longitude}`, venue?.title, venue?.address);
  if (contact) return `[contact] ${contact.first_name}, ${contact.phone_number}`;
  if (sticker) return `[sticker] ${sticker.emoji ?? ""}`;
  if (dice) return `[dice] ${dice.emoji} ${dice.value}`;
  if (poll) {
    if ([poll, ...poll.options].some(({ media }) => media)) extras.unread.push("the poll's media");
    return pollText(
      linesOf(poll.question, poll.description),
      poll.options.map((option) => option.text),
    );
  }
  const links = (entities ?? caption_entities ?? []).flatMap((each) => (each.type === "text_link" ? each.url : []));
  const quoted = quote && `[quoting; not the sender's own words] ${quote.text}`;
  return linesOf(text ?? caption ?? checklistText(message), ...links, quoted);
}

function checklistText({ checklist, checklist_tasks_added: added, checklist_tasks_done: ticked }: Message): string {
  const line = ({ text, completion_date }: ChecklistTask, isDone = !!completion_date): string =>
    `- [${isDone ? "x" : " "}] ${text}`;
  if (checklist) return linesOf(`[checklist] ${checklist.title}`, ...checklist.tasks.map((task) => line(task)));
  if (added) return linesOf("[added to a checklist]", ...added.tasks.map((task) => line(task)));
  if (!ticked) return "";
  const { marked_as_done_task_ids: done = [], marked_as_not_done_task_ids: undone = [] } = ticked;
  const tasks = ticked.checklist_message?.checklist?.tasks.filter(({ id }) => [...done, ...undone].includes(id)) ?? [];
  return linesOf("[changed in a checklist]", ...tasks.map((task) => line(task, done.includes(task.id))));
}

function attachmentsOf({ voice, photo, document, audio, video, video_note }: Message): Attachment[] {
  const file = voice ?? photo?.at(-1) ?? document ?? audio ?? video ?? video_note;
  const usual = voice ? "voice.ogg" : photo ? "photo.jpg" : audio ? "audio.mp3" : document ? "file" : "video.mp4";
  return attachmentOf(file, usual, !!voice);
}
