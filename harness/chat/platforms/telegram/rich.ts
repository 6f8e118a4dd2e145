import type { RichBlock, RichText } from "grammy/types";
import type { Attachment } from "../../adapter.ts";
import { linesOf, linkText, tableText } from "../../readings.ts";

/** What a message holds beside its words. */
export interface Extras {
  attachments: Attachment[];
  unread: string[];
}

interface TelegramFile {
  file_id: string;
  file_name?: string;
  file_size?: number;
}

export function attachmentOf(file: TelegramFile | undefined, usualName: string, voice = false): Attachment[] {
  return file ? [{ id: file.file_id, name: file.file_name ?? usualName, size: file.file_size ?? 0, voice }] : [];
}

/** The words of a rich message. Its files, and the kinds of block that we do not know, are added to `extras`. */
export function richText(blocks: RichBlock[], extras: Extras): string {
  return linesOf(...blocks.map((block) => linesOf(blockText(block, extras), remarksOf(block))));
}

function blockText(block: RichBlock, extras: Extras): string {
  const attach = (file: TelegramFile | undefined, usualName: string): string => {
    extras.attachments.push(...attachmentOf(file, usualName));
    return "";
  };
  switch (block.type) {
    case "heading":
      return `${"#".repeat(block.size)} ${inline(block.text)}`;
    case "pre":
      return `\`\`\`${block.language ?? ""}\n${inline(block.text)}\n\`\`\``;
    case "divider":
      return "---";
    case "anchor":
      return "";
    case "mathematical_expression":
      return block.expression;
    case "list":
      return linesOf(
        ...block.items.map(({ label, blocks, has_checkbox, is_checked }) => {
          const box = has_checkbox ? (is_checked ? "[x] " : "[ ] ") : "";
          return `${label || "-"} ${box}${richText(blocks, extras).replaceAll("\n", "\n  ")}`;
        }),
      );
    case "blockquote":
      return richText(block.blocks, extras).replace(/^/gm, "> ");
    case "expandable_blockquote":
    case "pullquote":
      return inline(block.text).replace(/^/gm, "> ");
    case "details":
      return linesOf(inline(block.summary), richText(block.blocks, extras));
    case "collage":
    case "slideshow":
      return richText(block.blocks, extras);
    case "table":
      return tableText(block.cells.map((row) => row.map(({ text = "" }) => inline(text))));
    case "map":
      return `[location] ${block.location.latitude}, ${block.location.longitude}`;
    case "photo":
      return attach(block.photo.at(-1), "photo.jpg");
    case "video":
      return attach(block.video, "video.mp4");
    case "animation":
      return attach(block.animation, "video.mp4");
    case "audio":
      return attach(block.audio, "audio.mp3");
    case "voice_note":
      return attach(block.voice_note, "voice.ogg");
    case "document":
      return attach(block.document, "file");
    default:
      if ("text" in block) return inline(block.text);
      extras.unread.push(block.type);
      return "";
  }
}

function remarksOf(block: RichBlock): string {
  const caption = "caption" in block ? block.caption : undefined;
  const credit = "credit" in block ? block.credit : undefined;
  const isPair = typeof caption === "object" && !Array.isArray(caption) && !("type" in caption);
  return linesOf(...(isPair ? [caption.text, caption.credit] : [caption, credit]).map((each) => inline(each ?? "")));
}

function inline(text: RichText): string {
  if (typeof text === "string") return text;
  if (Array.isArray(text)) return text.map(inline).join("");
  if (text.type === "url") return linkText(inline(text.text), text.url);
  if (text.type === "strikethrough") return `~~${inline(text.text)}~~`;
  if (text.type === "custom_emoji") return text.alternative_text;
  if (text.type === "mathematical_expression") return text.expression;
  if (text.type === "button") return inline(text.button.text);
  return "text" in text ? inline(text.text) : "";
}
