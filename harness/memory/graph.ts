import { posix } from "node:path";
import { setImmediate as yieldToEvents } from "node:timers/promises";
import { isSameHeading } from "../lib/wiki-links.ts";
import { type Link, listFiles, type Note, type NoteFile, parseNote, readNote } from "./notes.ts";

/** The harness reads these itself, so they need no link to be found. */
const STANDING = /^(intent|handoff|working-state|tasks|curiosities|dead-ends|index|readme)\.md$|^(letters|agents)\//i;

export type Entry = NoteFile & { note?: Omit<Note, "body"> };

export interface Findings {
  broken: { path: string; line: number; link: string; problem: string }[];
  orphans: string[];
  /** Files that were skipped, or read only in part. */
  remarks: { path: string; remark: string }[];
}

/** The notes and the links between them, resolved as Obsidian does: by path, then name, then alias, in any case. */
export class Graph {
  readonly entries: Entry[];
  readonly #byPath = new Map<string, Entry>();
  readonly #byName = new Map<string, Entry>();

  /** Only the notes that have changed since `previous` are read again. */
  static async read(kb: string, previous?: Graph): Promise<Graph> {
    const known = new Map(previous?.entries.map((entry) => [entry.path, entry]));
    const entries: Entry[] = [];
    for (const file of listFiles(kb)) {
      const last = known.get(file.path);
      if (
        last?.modifiedAt === file.modifiedAt &&
        last.size === file.size &&
        (!file.skipped || file.skipped === last.skipped)
      ) {
        entries.push(last);
        continue;
      }
      const content = readNote(kb, file);
      const { body: _, ...note } = "text" in content ? parseNote(content.text) : { body: "" };
      entries.push("text" in content ? { ...file, note: note as Entry["note"] } : { ...file, ...content });
      if (entries.length % 20 === 0) await yieldToEvents();
    }
    const isSame = entries.length === known.size && entries.every((entry) => entry === known.get(entry.path));
    return (isSame && previous) || new Graph(entries);
  }

  constructor(entries: Entry[]) {
    this.entries = entries.sort((a, b) => (a.path < b.path ? -1 : 1));
    const deepestFirst = [...entries].sort((a, b) => b.path.split("/").length - a.path.split("/").length);
    for (const entry of deepestFirst) {
      for (const alias of entry.note?.aliases ?? []) this.#byName.set(keyOf(alias), entry);
    }
    for (const entry of deepestFirst) {
      const steps = keyOf(entry.path).split("/");
      this.#byPath.set(steps.join("/"), entry);
      for (const index of steps.keys()) this.#byName.set(steps.slice(index).join("/"), entry);
    }
  }

  /** The file at this very path, in any case. */
  at(path: string): Entry | undefined {
    return this.#byPath.get(keyOf(path));
  }

  resolve(target: string, from = ""): Entry | undefined {
    if (!target) return this.at(from);
    return this.at(pathMeant(target, from)) ?? this.#byName.get(keyOf(target.replace(/^\//, "")));
  }

  backlinks(entry: Entry): string[] {
    const linksHere = ({ path, note }: Entry): boolean =>
      !!note?.links.some(({ target }) => this.resolve(target, path) === entry);
    return this.entries.filter((other) => other !== entry && linksHere(other)).map(({ path }) => path);
  }

  check(): Findings {
    const findings: Findings = { broken: [], orphans: [], remarks: [] };
    const linked = new Set<Entry | undefined>();
    for (const entry of this.entries) {
      const { path, note, skipped } = entry;
      const remark = skipped ? `Skipped, because ${skipped}.` : note?.problem;
      if (remark) findings.remarks.push({ path, remark });
      for (const link of note?.links ?? []) {
        const target = this.resolve(link.target, path);
        if (target !== entry) linked.add(target);
        const problem = problemWith(link, target);
        const written = `[[${link.target}${link.heading ? `#${link.heading}` : ""}]]`;
        if (problem) findings.broken.push({ path, line: link.line, link: written, problem });
      }
    }
    const orphans = this.entries.filter((entry) => entry.note && !linked.has(entry) && !STANDING.test(entry.path));
    return { ...findings, orphans: orphans.map(({ path }) => path) };
  }
}

/** Where a link points first: beside its note, or with a leading slash at the root. */
export function pathMeant(target: string, from: string): string {
  return posix.join(target.startsWith("/") ? "." : posix.dirname(from), target);
}

function problemWith({ heading }: Link, target: Entry | undefined): string | undefined {
  if (!target) return "no such note";
  if (!heading || heading.startsWith("^") || !target.note) return undefined;
  return target.note.headings.some((each) => isSameHeading(each, heading)) ? undefined : "no such heading";
}

function keyOf(name: string): string {
  return name.normalize("NFC").toLowerCase().replace(/\.md$/, "");
}
