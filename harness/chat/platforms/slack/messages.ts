import { ChatError, type Incoming } from "../../adapter.ts";

import { forwardedText, linesOf } from "../../readings.ts";
import { type Block, blocksText } from "./blocks.ts";

/** Other subtypes are edits, deletions and people joining. */
const SAID = [undefined, "file_share", "thread_broadcast", "me_message", "bot_message"];
const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };

/** Slack knows emoji only by name. */
const EMOJI: Record<string, string> = {
  eyes: "👀",
  "+1": "👍",
  thumbsup: "👍",
  "-1": "👎",
  thumbsdown: "👎",
  hocho: "🔪",
  knife: "🔪",
  white_check_mark: "✅",
  x: "❌",
  warning: "⚠",
  heart: "❤",
  fire: "🔥",
  tada: "🎉",
  rocket: "🚀",
  pray: "🙏",
  clap: "👏",
  ok_hand: "👌",
  thinking_face: "🤔",
  hourglass_flowing_sand: "⏳",
  zap: "⚡",
  "100": "💯",
};

export interface SlackMessage {
  ts?: string;
  subtype?: string;
  user?: string;
  bot_id?: string;
  text?: string;
  thread_ts?: string;
  latest_reply?: string;
  files?: SlackFile[];
  blocks?: Block[];
  attachments?: Inset[];
}

interface SlackFile {
  id?: string;
  name?: string;
  size?: number;
  subtype?: string;
}

/** What Slack calls an attachment: a forwarded message, a pasted table or a link's preview. */
interface Inset extends Pick<SlackMessage, "text" | "files" | "blocks"> {
  is_share?: boolean;
  from_url?: string;
  app_unfurl_url?: string;
  message_blocks?: { message?: Pick<SlackMessage, "blocks"> }[];
  attachments?: Inset[];
}

/** Undefined for what nobody said. The name is still the user's id. */
export function incomingOf(message: SlackMessage, chat: string, me: string): Incoming | undefined {
  const { ts, subtype, bot_id, user = bot_id, text = "", thread_ts, files = [], attachments = [] } = message;
  if (!ts || !user || !SAID.includes(subtype)) return undefined;
  const mention = new RegExp(`<@${me}(\\|[^>]*)?>[,:]?`, "g");
  const unread: string[] = [];
  const theirs: SlackFile[] = [];
  const insetText = (inset: Inset): string => {
    // The preview of a link says nothing that the sender did.
    if (!inset.is_share && (inset.from_url || inset.app_unfurl_url)) return "";
    const blocks = [inset, ...(inset.message_blocks ?? []).map((each) => each.message)].flatMap(
      (each) => each?.blocks ?? [],
    );
    const words = linesOf(
      decoded(inset.text ?? ""),
      blocksText(blocks, !!inset.text, unread),
      ...(inset.attachments ?? []).map(insetText),
    );
    // Another's voice is not transcribed as the sender's.
    theirs.push(...(inset.files ?? []).map((file) => ({ ...file, subtype: undefined })));
    return inset.is_share ? forwardedText(words) : words;
  };
  const own = linesOf(decoded(text.replace(mention, "")), blocksText(message.blocks ?? [], !!text, unread));
  const whole = linesOf(own, ...attachments.map(insetText));
  const thread = thread_ts && thread_ts !== ts ? thread_ts : "";
  return {
    id: ts,
    chat,
    thread,
    at: Math.round(Number(ts) * 1000),
    user,
    name: user,
    bot: !!bot_id || user === me || user === "USLACKBOT",
    text: whole.trim(),
    unread,
    mentioned: text.search(mention) >= 0,
    replyTo: thread || undefined,
    attachments: [...files, ...theirs].map(({ id = "", name = "file", size = 0, subtype: kind }) => ({
      id,
      name,
      size,
      voice: kind === "slack_audio",
    })),
  };
}

/** The text as it was typed. */
export function decoded(text: string): string {
  return text
    .replace(/<([^<>|]*)(?:\|([^<>]*))?>/g, (_, target: string, label?: string) => {
      if (/^[@#!]/.test(target)) return (target[0] === "#" ? "#" : "@") + (label || target.slice(1)).replace(/^@/, "");
      if (!label || label === target) return target;
      // Slack makes a link of every file name that looks like a domain.
      return target.replace(/^(http:\/\/|mailto:|tel:)/, "") === label ? label : `${target} (${label})`;
    })
    .replace(/&(amp|lt|gt);/g, (entity) => ENTITIES[entity] ?? entity);
}

export function emojiNamed(name: string): string {
  return EMOJI[name.replace(/::skin-tone-\d$/, "")] ?? name;
}

export function nameOfEmoji(emoji: string): string {
  const bare = emoji.replaceAll("\ufe0f", "");
  const name = /^:?([\w+-]+):?$/.exec(bare)?.[1] ?? Object.keys(EMOJI).find((each) => EMOJI[each] === bare);
  if (name) return name;
  throw new ChatError("refused", `Slack needs the name of ${emoji}, such as :smile:`);
}
