import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isNoteName, MAX_NOTE_BYTES } from "./notes.ts";

/** Past this, the version that stood for the shortest time goes, so that a loop of writes makes no storm of commits. */
const MAX_PER_NOTE = 10;
const MAX_BYTES = 64 << 20;

interface Version {
  content: Buffer;
  seenAt: number;
}

/** What each note has held since the last commit, so that a text which is overwritten before the next is not lost. */
export class Versions {
  readonly #folder: string;
  readonly #byPath = new Map<string, Version[]>();
  #bytes = 0;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Takes down what the note holds now. */
  see(path: string): void {
    const content = this.#bytes < MAX_BYTES && this.#contentOf(path);
    const versions = this.#byPath.get(path) ?? [];
    const last = versions.at(-1);
    if (!content || !content.length || last?.content.equals(content)) return;
    // A save that was still being written, or a text that was only added to, is within the new one.
    if (last && startsWith(content, last.content)) this.#drop(versions, last);
    versions.push({ content, seenAt: Date.now() });
    this.#bytes += content.length;
    this.#byPath.set(path, versions);
    if (versions.length <= MAX_PER_NOTE) return;
    const lives = versions.slice(0, -1).map(({ seenAt }, at) => (versions[at + 1] as Version).seenAt - seenAt);
    this.#drop(versions, versions[lives.lastIndexOf(Math.min(...lives))] as Version);
  }

  /**
   * Each note's overwritten texts, oldest first. Once they are committed, `forget` drops them, and with them each text
   * that is still the file's.
   */
  overwritten(): { texts: Map<string, Buffer[]>; forget(): void } {
    const taken = [...this.#byPath].map(([path, versions]) => {
      const now = this.#contentOf(path);
      const lost = versions.filter(({ content }) => !now || !startsWith(now, content));
      return { path, versions, seen: [...versions], lost };
    });
    const forget = (): void => {
      for (const { path, versions, seen, lost } of taken) {
        // A text that was overwritten during the commit may have missed it.
        const now = this.#contentOf(path);
        const safe = seen.filter((each) => lost.includes(each) || (now && startsWith(now, each.content)));
        for (const version of safe) this.#drop(versions, version);
        if (!versions.length) this.#byPath.delete(path);
      }
    };
    const withLosses = taken.filter(({ lost }) => lost.length);
    return { texts: new Map(withLosses.map(({ path, lost }) => [path, lost.map(({ content }) => content)])), forget };
  }

  #drop(versions: Version[], version: Version): void {
    if (!versions.includes(version)) return;
    versions.splice(versions.indexOf(version), 1);
    this.#bytes -= version.content.length;
  }

  #contentOf(path: string): Buffer | undefined {
    if (!isNoteName(path)) return undefined;
    try {
      const stats = lstatSync(join(this.#folder, path), { throwIfNoEntry: false });
      return stats?.isFile() && stats.size <= MAX_NOTE_BYTES ? readFileSync(join(this.#folder, path)) : undefined;
    } catch {
      // It is gone already, or unreadable, which the commit reports.
      return undefined;
    }
  }
}

function startsWith(content: Buffer, start: Buffer): boolean {
  return content.subarray(0, start.length).equals(start);
}
