import { isUtf8 } from "node:buffer";
import { existsSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { diffArrays } from "diff";
import { RelayError } from "../lib/errors.ts";
import { readText } from "../lib/files.ts";

const ALIGN_MS = 2000;
const LINE_END = /\r\n?|\n/;

/** The bytes that make a file read as `text`. A line that is as it was keeps its bytes, and a new one gets the file's line end. */
export function editedBytes(file: string, text: string): Buffer {
  if (!existsSync(file)) return Buffer.from(text);
  const bytes = readFileSync(file);
  const marked = getBOMEncoding(bytes);
  const isWide = !!marked && marked !== "utf-8";
  const mark = bytes.subarray(0, isWide ? 2 : marked ? 3 : 0);
  const inOrder = (units: Buffer): Buffer => (marked === "utf-16be" ? Buffer.from(units).swap16() : units);
  // Each unit of the file becomes one character, so that none is lost.
  const units = isWide ? "utf16le" : "latin1";
  const stored = inOrder(bytes.subarray(mark.length)).toString(units);
  const usualEnd = LINE_END.exec(stored)?.[0] ?? "\n";
  const pieces = stored.split(new RegExp(`(${LINE_END.source})`));
  const changes = diffArrays((readText(file) ?? "").split("\n"), text.split(LINE_END), { timeout: ALIGN_MS });
  if (!changes) throw new RelayError(`Too much of ${basename(file)} has changed at once.`, "Edit the file itself.");
  const newLine = (line: string): string => {
    if (isWide) return line;
    if (!line.includes("\ufffd") || isUtf8(bytes)) return Buffer.from(line).toString(units);
    throw new RelayError(
      `${basename(file)} is not UTF-8, and a line that you changed would lose the letter shown as \ufffd.`,
      "Type that letter anew, or leave the line as it was.",
    );
  };
  let at = 0;
  const edited = changes.flatMap(({ added, removed, value }) => {
    if (added) return value.flatMap((line) => [newLine(line), usualEnd]);
    const old = pieces.slice(at, (at += 2 * value.length));
    return removed ? [] : old.length % 2 ? [...old, usualEnd] : old;
  });
  return Buffer.concat([mark, inOrder(Buffer.from(edited.slice(0, -1).join(""), units))]);
}
