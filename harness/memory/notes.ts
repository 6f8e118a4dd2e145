import { readdirSync, realpathSync, type Stats, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { parse } from "yaml";
import { isGroup } from "../config/normalize.ts";
import { messageOf, misuse, RelayError } from "../lib/errors.ts";
import { isInside, readText, resolved } from "../lib/files.ts";
import { parseWikiLink, WIKI_LINK, type WikiLink } from "../lib/wiki-links.ts";

export const MAX_NOTE_BYTES = 2 << 20;

export interface NoteFile {
  path: string;
  size: number;
  modifiedAt: number;
  /** Why it is not read as a note. */
  skipped?: string;
}

export interface Link extends WikiLink {
  line: number;
}

export interface Note {
  title: string | undefined;
  tags: string[];
  aliases: string[];
  headings: string[];
  links: Link[];
  /** The text without its front matter. */
  body: string;
  problem?: string;
}

export function isNoteName(path: string): boolean {
  return /\.(md|markdown|txt)$/i.test(path);
}

/** Every file of the knowledge base but hidden ones. */
export function listFiles(kb: string, folder = ""): NoteFile[] {
  const entries = readdirSync(join(kb, folder), { withFileTypes: true }).filter(({ name }) => !name.startsWith("."));
  return entries.flatMap((entry) => {
    const path = folder ? `${folder}/${entry.name}` : entry.name;
    return entry.isDirectory() ? listFiles(kb, path) : (describeFile(kb, path, entry.isSymbolicLink()) ?? []);
  });
}

export function describeFile(kb: string, path: string, mayBeLink = true): NoteFile | undefined {
  const file = join(kb, path);
  let stats: Stats | undefined;
  try {
    stats = statSync(file, { throwIfNoEntry: false });
  } catch (error) {
    return { path, size: 0, modifiedAt: 0, skipped: messageOf(error) };
  }
  if (!stats) return undefined;
  const described = { path, size: stats.size, modifiedAt: stats.mtimeMs };
  if (mayBeLink && !isInside(realpathSync(kb), realpathSync(file))) {
    return { ...described, skipped: "it links to outside the knowledge base" };
  }
  if (!stats.isFile() || !isNoteName(path)) return { ...described, skipped: "it is not Markdown" };
  return stats.size > MAX_NOTE_BYTES ? { ...described, skipped: "it is larger than 2 MB" } : described;
}

/** The text of a note, or why there is none. */
export function readNote(kb: string, { path, skipped }: NoteFile): { text: string } | { skipped: string } {
  try {
    const text = skipped ? "" : (readText(join(kb, path)) ?? "");
    return skipped || text.includes("\0") ? { skipped: skipped ?? "it is binary, or not UTF-8" } : { text };
  } catch (error) {
    return { skipped: messageOf(error) };
  }
}

/** The text of a note that the harness itself depends on, if it exists. Reading a pipe would hold the daemon for ever. */
export function readStandingNote(file: string): string | undefined {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (stats && !stats.isFile()) throw new RelayError(`${file} is not a plain file.`);
  if (stats && stats.size > MAX_NOTE_BYTES) throw new RelayError(`${file} is larger than 2 MB.`);
  return readText(file);
}

/** The absolute path of `path`, which must stay inside the knowledge base and out of its hidden folders. */
export function pathInside(kb: string, path: string): string {
  const file = resolve(kb, path);
  if (isInside(kb, file) && !/\/\./.test(file.slice(kb.length)) && isInside(realpathSync(kb), resolved(file))) {
    return file;
  }
  throw misuse(`${path} is outside the knowledge base.`, "Name a note as `relaygent kb list` shows it.");
}

export function parseNote(text: string): Note {
  const front = /^---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|$)/s.exec(text);
  const body = text.slice(front?.[0].length ?? 0);
  const { fields, problem } = frontMatter(front?.[1] ?? "");
  const list = (value: unknown, separator: RegExp): string[] =>
    (typeof value === "string" ? value.split(separator) : [value].flat()).flatMap((item) =>
      typeof item === "string" || typeof item === "number" ? String(item).trim().replace(/^#/, "") || [] : [],
    );
  const note: Note = {
    title: typeof fields.title === "string" ? fields.title : undefined,
    tags: list(fields.tags ?? fields.tag, /[,\s]+/),
    aliases: list(fields.aliases ?? fields.alias, /,/),
    headings: [],
    links: [],
    body,
    problem,
  };
  let inCode = false;
  for (const [index, line] of text.split("\n").entries()) {
    if (/^\s*(```|~~~)/.test(line)) inCode = !inCode;
    if (inCode) continue;
    const heading = /^#{1,6}[ \t]+(\S.*)/.exec(line)?.[1];
    if (heading) note.headings.push(heading.trim());
    if (line.includes("[[")) note.links.push(...linksIn(line, index + 1));
  }
  return { ...note, title: note.title ?? note.headings[0] };
}

function linksIn(text: string, line: number): Link[] {
  const found = text.replace(/`[^`]*`/g, "").matchAll(new RegExp(WIKI_LINK, "g"));
  return [...found].map(([, inner = ""]) => ({ ...parseWikiLink(inner), line }));
}

function frontMatter(source: string): { fields: Record<string, unknown>; problem?: string } {
  try {
    const parsed: unknown = source ? parse(source, { logLevel: "error", prettyErrors: false }) : {};
    const entries = Object.entries(isGroup(parsed) ? parsed : {});
    return { fields: Object.fromEntries(entries.map(([key, value]) => [key.toLowerCase(), value])) };
  } catch (error) {
    return { fields: {}, problem: `Its front matter is not valid YAML (${messageOf(error)}); the rest was read.` };
  }
}

/** A note as the template leaves it, with only a title and a comment, has nothing to pass on. */
export function withoutGuidance(text = ""): string {
  return text.replace(/^\s*# .*\n+<!--[^>]*-->/, "").trim();
}
