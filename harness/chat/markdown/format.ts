export interface Mark {
  kind: "bold" | "italic" | "strike" | "code" | "link" | "address" | "quote";
  /** A link has a label of its own; an address is its own label. */
  url?: string;
}

/** How one platform writes formatted text. Nothing that it writes can notify anyone. */
export interface Format {
  /** UTF-16 units of one message. */
  limit: number;
  text(plain: string): string;
  /** Text inside code or an address. */
  literal(plain: string): string;
  wrap(mark: Mark, written: string): string;
  block(written: string, language: string): string;
}

export function escapeTags(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** For a platform with no longer fences: backticks in code are parted by a space of no width. */
export function partBackticks(text: string): string {
  return text.replace(/`(?=`|$)|^`/g, "\u200b`\u200b");
}
