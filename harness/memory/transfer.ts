import {
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate as yieldToEvents } from "node:timers/promises";
import { messageOf, misuse, RelayError } from "../lib/errors.ts";
import { isInside } from "../lib/files.ts";
import { pathInside } from "./notes.ts";

const MAX_FILE_BYTES = 20 << 20;
const MAX_FILES = 200_000;
/** Notes, and what they embed. */
const WANTED = /\.(md|markdown|txt|canvas|png|jpe?g|gif|svg|webp|pdf)$/i;

export interface Imported {
  copied: number;
  /** Already there with the same content. */
  unchanged: number;
  /** Kept under another name, because ours differs. */
  renamed: { from: string; to: string }[];
  skipped: { path: string; reason: string }[];
}

/** Copies a folder of Markdown into the knowledge base. Nothing there is overwritten, and a second run adds nothing. */
export async function importNotes(source: string, kb: string): Promise<Imported> {
  if (isInside(source, realpathSync(kb)) || isInside(realpathSync(kb), source)) {
    throw misuse(`${source} overlaps the knowledge base.`, "Name the folder that holds only the notes.");
  }
  const result: Imported = { copied: 0, unchanged: 0, renamed: [], skipped: [] };
  for (const path of filesIn(source)) {
    const stats = lstatSync(join(source, path));
    try {
      if (!stats.isFile()) throw new RelayError("it is a link or a special file");
      if (!WANTED.test(path)) throw new RelayError("it is neither a note nor a picture");
      if (stats.size > MAX_FILE_BYTES) throw new RelayError("it is larger than 20 MB");
      copy(source, path, kb, result);
    } catch (error) {
      result.skipped.push({ path, reason: messageOf(error) });
    }
    await yieldToEvents();
  }
  return result;
}

function copy(source: string, path: string, kb: string, result: Imported): void {
  const content = readFileSync(join(source, path));
  // The relay writes these paths itself later on, so another relay's letters must not take them.
  const wanted = path.replace(/^letters\//, "letters/imported/");
  for (let attempt = path === "handoff.md" && hasLetters(kb) ? 1 : 0; ; attempt++) {
    const name = attempt ? wanted.replace(/(\.\w+)$/, ` (imported${attempt > 1 ? ` ${attempt}` : ""})$1`) : wanted;
    const target = pathInside(kb, name);
    if (existsSync(target)) {
      if (!lstatSync(target).isFile() || !readFileSync(target).equals(content)) continue;
      result.unchanged++;
      return;
    }
    mkdirSync(dirname(target), { recursive: true });
    copyFileSync(join(source, path), target, constants.COPYFILE_EXCL);
    result.copied++;
    if (attempt) result.renamed.push({ from: path, to: name });
    return;
  }
}

function hasLetters(kb: string): boolean {
  const folder = join(kb, "letters/main");
  return existsSync(folder) && readdirSync(folder).length > 0;
}

function filesIn(source: string): string[] {
  const files: string[] = [];
  for (const folders = [""]; folders.length; ) {
    const folder = folders.pop() ?? "";
    for (const entry of readdirSync(join(source, folder), { withFileTypes: true })) {
      if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
      (entry.isDirectory() ? folders : files).push(join(folder, entry.name));
    }
    if (files.length > MAX_FILES) {
      throw new RelayError(`${source} holds more than ${MAX_FILES} files.`, "Import its folders one by one.");
    }
  }
  return files.sort();
}
