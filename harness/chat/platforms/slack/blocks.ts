import { linesOf, linkText, tableText } from "../../readings.ts";

/** A block, an element of one, or a table's cell. */
export interface Block {
  type?: string;
  text?: string | Block;
  value?: number | string;
  url?: string;
  name?: string;
  user_id?: string;
  channel_id?: string;
  elements?: Block[];
  fields?: Block[];
  /** An empty cell is null. */
  rows?: (Block | null)[][];
}

const WORDED = ["rich_text", "section", "header", "context", "markdown", "divider"];

/**
 * What the blocks add to a message's `text`, which has the words of all but tables. Kinds that we do not know are added
 * to `unread`.
 */
export function blocksText(blocks: Block[], hasText: boolean, unread: string[]): string {
  const read = (block: Block): string => {
    if (block.rows) return tableText(block.rows.map((row) => row.map(wordsOf)));
    if (WORDED.includes(block.type ?? "")) return hasText ? "" : wordsOf(block);
    unread.push(block.type ?? "block");
    return "";
  };
  return linesOf(...blocks.map(read));
}

function wordsOf(block: Block | null): string {
  if (!block) return "";
  const { type = "", text, value, url, name, user_id, channel_id, elements = [], fields = [] } = block;
  const own = typeof text === "object" ? wordsOf(text) : (text ?? String(value ?? ""));
  if (url) return linkText(own, url);
  if (type === "emoji") return `:${name}:`;
  if (user_id || channel_id) return user_id ? `@${user_id}` : `#${channel_id}`;
  const isInline = /^rich_text_(section|quote|preformatted)$/.test(type);
  return linesOf(own, [...elements, ...fields].map(wordsOf).join(isInline ? "" : "\n"));
}
