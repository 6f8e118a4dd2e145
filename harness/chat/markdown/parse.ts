import MarkdownIt from "markdown-it";
import type { Mark } from "./format.ts";

/** A longer address would not leave room in a message, and goes as text. */
const MAX_URL_CHARS = 300;
/** A wider cell is not padded to, or one cell would blow up every row. */
const MAX_COLUMN = 40;
const MARKS: Record<string, Mark["kind"]> = { strong: "bold", em: "italic", s: "strike" };

type Token = ReturnType<InstanceType<typeof MarkdownIt>["parse"]>[number];

/** Runs that share a mark hold the same object. */
export interface Run {
  text: string;
  marks: Mark[];
}

export type Line = Run[];

export interface Block {
  lines: Line[];
  /** Set for code, if only to nothing. */
  language?: string;
  /** No empty line goes before it. */
  tight?: boolean;
}

/** Markdown as the little that every chat can show: lines of marked text, and blocks of code. */
export function parser(): (markdown: string) => Block[] {
  // Past its limit of nesting the parser drops text.
  const reader = new MarkdownIt({ linkify: true, maxNesting: 500 } as object);
  reader.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
  return (markdown) => blocksOf(reader.parse(markdown, {}));
}

function blocksOf(tokens: Token[]): Block[] {
  const blocks: Block[] = [];
  const lists: { next?: number }[] = [];
  let [quotes, bullet, tight] = [0, "", false];
  let rows: string[][] | undefined;
  const add = (lines: Line[]): void => {
    const quote: Mark[] = quotes ? [{ kind: "quote" }] : [];
    const led = lines.map((line, index) => {
      const lead = index || !bullet ? "   ".repeat(lists.length) : "   ".repeat(lists.length - 1) + bullet;
      return [{ text: lead, marks: [] }, ...line].map(({ text, marks }) => ({ text, marks: [...quote, ...marks] }));
    });
    blocks.push({ lines: led, tight });
    [bullet, tight] = ["", lists.length > 0];
  };
  const addCode = (code: string, language: string): void => {
    if (bullet) add([[]]);
    const lines = code.replace(/\n$/, "").split("\n");
    if (code.trim()) blocks.push({ lines: lines.map((text) => [{ text, marks: [] }]), language });
  };
  for (const [index, token] of tokens.entries()) {
    const { type, nesting } = token;
    const list = lists.at(-1);
    if (type === "inline") {
      const lines = linesOf(token.children ?? [], tokens[index - 1]?.type === "heading_open" ? [{ kind: "bold" }] : []);
      if (!rows) add(lines);
      else rows.at(-1)?.push(lines.flatMap((line) => line.map(spelledOut)).join(""));
    } else if (type === "fence" || type === "code_block") {
      addCode(token.content, /^[\w+#-]{1,20}(?!\S)/.exec(token.info.trim())?.[0] ?? "");
    } else if (type === "hr") add([[{ text: "———", marks: [] }]]);
    else if (type.startsWith("blockquote")) quotes += nesting;
    else if (type === "bullet_list_open") lists.push({});
    else if (type === "ordered_list_open") lists.push({ next: Number(token.attrGet("start") ?? 1) });
    else if (type.endsWith("list_close")) tight = !!lists.pop() && lists.length > 0;
    else if (type === "list_item_open") bullet = list?.next === undefined ? "• " : `${list.next++}. `;
    // An answer of "42." is a list with one empty item.
    else if (type === "list_item_close" && bullet) add([[]]);
    else if (type === "table_open") rows = [];
    else if (type === "tr_open") rows?.push([]);
    else if (type === "table_close") {
      addCode(aligned(rows ?? []), "");
      rows = undefined;
    }
  }
  return blocks;
}

function linesOf(tokens: Token[], base: Mark[]): Line[] {
  const lines: Line[] = [[]];
  const open: { mark?: Mark; after?: string }[] = [];
  const put = (text: string, ...more: Mark[]): void => {
    const all = [...base, ...open.flatMap(({ mark }) => mark ?? []), ...more];
    // Bold inside bold would end it.
    const marks = all.filter((mark, index) => all.findIndex(({ kind }) => kind === mark.kind) === index);
    if (text) lines.at(-1)?.push({ text: text.replaceAll("\n", " "), marks });
  };
  for (const token of tokens) {
    const { type, nesting, content } = token;
    if (type.endsWith("break")) lines.push([]);
    else if (type === "code_inline") put(content, { kind: "code" });
    else if (type === "image") put(`${content} (${token.attrGet("src")})`.trim());
    else if (type === "link_open") open.push(linkOf(String(token.attrGet("href")), token.info === "auto"));
    else if (nesting > 0) open.push({ mark: { kind: MARKS[token.tag] ?? "bold" } });
    else if (nesting < 0) put(open.pop()?.after ?? "");
    else put(content);
  }
  return lines;
}

/** Only web links stay links: other schemes are how some platforms write mentions. */
function linkOf(url: string, bare: boolean): { mark?: Mark; after?: string } {
  const usable = /^https?:\/\/[^\s<>|"]+$/i.test(url) && url.length <= MAX_URL_CHARS;
  if (usable) return { mark: { kind: bare ? "address" : "link", url } };
  return bare || !url ? {} : { after: ` (${url})` };
}

function spelledOut({ text, marks }: Run): string {
  const link = marks.find(({ kind }) => kind === "link");
  return link ? `${text} (${link.url})` : text;
}

function aligned(rows: string[][]): string {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, Math.min(MAX_COLUMN, row[column]?.length ?? 0)), 0),
  );
  const line = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return rows.map((row) => line(row).trimEnd()).join("\n");
}
