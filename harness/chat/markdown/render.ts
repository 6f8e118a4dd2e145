import { head } from "../../lib/text.ts";
import type { Format } from "./format.ts";
import { type Block, type Line, parser, type Run } from "./parse.ts";

/** How far back from a cut a whole character is looked for. The longest emoji has 15 units. */
const CHARACTER_UNITS = 64;

export type Render = (markdown: string, format: Format) => string[];

/** Turns Markdown into messages that each fit the platform and are well formed by themselves. */
export function renderer(): Render {
  const parse = parser();
  return (markdown, format) => {
    const messages = pack(parse(markdown), format);
    // Markdown such as a lone link definition shows nothing, and is still something that was said.
    return messages.length || !markdown.trim() ? messages : pack(parse(fenced(markdown)), format);
  };
}

/** Markdown for a text that must be shown exactly. */
export function fenced(text: string): string {
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length + 1), 3));
  return `${fence}\n${text}\n${fence}`;
}

/** Markdown for a few words that are not Markdown. */
export function plain(text: string): string {
  return text.replace(/[\\`*_~[\]<>#|&]/g, "\\$&");
}

function pack(blocks: Block[], format: Format): string[] {
  const pieces = blocks.flatMap((block) =>
    piecesOf(block, format).map((text, index) => ({ text, gap: index || block.tight ? "\n" : "\n\n" })),
  );
  const messages: string[] = [];
  for (const { text, gap } of pieces.filter((piece) => piece.text.trim())) {
    const last = messages.at(-1);
    if (last === undefined || last.length + gap.length + text.length > format.limit) messages.push(text);
    else messages[messages.length - 1] = last + gap + text;
  }
  return messages;
}

/** A block stays whole if any message can hold it. Otherwise it is cut between lines, and code is fenced anew. */
function piecesOf({ lines, language }: Block, format: Format): string[] {
  const isCode = language !== undefined;
  const room = format.limit - (isCode ? format.block("", language).length : 0);
  const write = (line: Line): string => (isCode ? format.literal(textOf(line)) : written(line, format, 0));
  const pieces: string[] = [];
  for (const line of lines) {
    for (const [index, text] of fitted(line, write, room).entries()) {
      const last = pieces.at(-1);
      if (index || last === undefined || last.length + 1 + text.length > room) pieces.push(text);
      else pieces[pieces.length - 1] = `${last}\n${text}`;
    }
  }
  return isCode ? pieces.filter((piece) => piece.trim()).map((piece) => format.block(piece, language)) : pieces;
}

function fitted(line: Line, write: (line: Line) => string, room: number): string[] {
  const text = textOf(line);
  const parts: string[] = [];
  const sliced = slicer(line);
  for (let from = 0; from < text.length || !parts.length; ) {
    let to = cut(text, from, room);
    let part = write(sliced(from, to));
    while (part.length > room && to - from > 2) {
      to = cut(text, from, Math.max(2, Math.floor(((to - from) * room) / part.length)));
      part = write(sliced(from, to));
    }
    parts.push(part);
    from = to;
  }
  return parts;
}

/** Where to end a part of at most `length`: after a word if one ends late enough, else after a whole character. */
function cut(text: string, from: number, length: number): number {
  if (from + length >= text.length) return text.length;
  const space = text.slice(from, from + length).lastIndexOf(" ");
  if (space > length / 2 && !/^\p{M}/u.test(text.slice(from + space + 1, from + space + 3))) return from + space + 1;
  const around = new Intl.Segmenter().segment(text.slice(from, from + length + CHARACTER_UNITS));
  return from + (around.containing(length)?.index || head(text.slice(from), length).length);
}

/** Parts are asked for from left to right, so the runs before one are passed only once. */
function slicer(line: Line): (from: number, to: number) => Line {
  let [first, start] = [0, 0];
  return (from, to) => {
    const runs: Line = [];
    for (let index = first, at = start; index < line.length && at < to; index++) {
      const { text, marks } = line[index] as Run;
      if (at + text.length <= from) [first, start] = [index + 1, at + text.length];
      else if (text) runs.push({ text: text.slice(Math.max(0, from - at), to - at), marks });
      at += text.length;
    }
    return runs;
  };
}

function written(line: Line, format: Format, depth: number): string {
  let result = "";
  for (let start = 0, end = 0; start < line.length; start = end) {
    const mark = line[start]?.marks[depth];
    while (end < line.length && line[end]?.marks[depth] === mark) end++;
    const runs = line.slice(start, end);
    const exact = mark?.kind === "code" || mark?.kind === "address";
    const inner = !mark
      ? format.text(textOf(runs))
      : exact
        ? format.literal(textOf(runs))
        : written(runs, format, depth + 1);
    // A marker next to a space is no marker.
    const core = inner.trim();
    result += mark && core ? inner.replace(core, () => format.wrap(mark, core)) : inner;
  }
  return result;
}

function textOf(line: Line): string {
  return line.map(({ text }) => text).join("");
}
