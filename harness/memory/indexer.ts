import { lstatSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as yieldToEvents } from "node:timers/promises";
import { execa } from "execa";
import { selfCommand } from "../home/install.ts";
import type { Home } from "../home/layout.ts";
import type { Secrets } from "../home/secrets.ts";
import { messageOf, RelayError } from "../lib/errors.ts";
import { isDamage } from "../store/database.ts";
import type { EventLog } from "../store/events.ts";
import { removeIndex, SearchIndex } from "./search-index.ts";

const SETTLE_MS = 2000;
/** More than this is left to a process of its own, at the lowest priority, so that no hook waits behind it. */
const INLINE = { events: 1000, notes: 50 };
const EVENTS_PER_SLICE = 10;

interface Parts {
  root: string;
  home: Home;
  events: EventLog;
  secrets: Secrets;
  report(error: unknown): void;
}

/** Keeps the search index current, off the step's path, and rebuilds it when it is damaged. */
export class Indexer {
  readonly #parts: Parts;
  #index: SearchIndex | undefined;
  /** Undefined when any note may have changed. */
  #changed: Set<string> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #work: Promise<void> | undefined;
  #helper: { kill(): unknown } | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Runs `work` on the index. A damaged one is replaced, and the caller gets `fallback` until it is rebuilt. */
  read<Result>(work: (index: SearchIndex) => Result, fallback: Result): Result {
    const { home, events, secrets } = this.#parts;
    try {
      this.#index ??= new SearchIndex(home, events, secrets);
      return work(this.#index);
    } catch (error) {
      if (!isDamage(error) && !/has format|no such table/.test(messageOf(error))) throw error;
      this.#discard();
      this.later();
      return fallback;
    }
  }

  /** The same, with the notes that were just edited taken in first. */
  readFresh<Result>(work: (index: SearchIndex) => Result, fallback: Result): Result {
    return this.read((index) => {
      if (!this.#helper && this.#changed?.size && this.#changed.size <= INLINE.notes) {
        index.updateNotes([...this.#changed]);
        this.#changed.clear();
      }
      return work(index);
    }, fallback);
  }

  noteChanged(path: string | undefined): void {
    const stats = lstatSync(join(this.#parts.home.kb, path ?? ""), { throwIfNoEntry: false });
    // What is gone may have been a folder, unless its name says otherwise.
    if (path && (stats ? stats.isFile() : /\.(md|tmp)$/.test(path))) this.#changed?.add(path);
    else this.#changed = undefined;
    this.later();
  }

  later(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.update().catch(this.#parts.report);
    }, SETTLE_MS).unref();
  }

  /** Resolves when the index has all that there was at the call. */
  async update(): Promise<void> {
    await this.#work?.catch(() => undefined);
    this.#work ??= this.#update().finally(() => (this.#work = undefined));
    return this.#work;
  }

  /** The share that is indexed while a backlog is worked off, and otherwise undefined. */
  progress(): number | undefined {
    if (!this.#helper) return undefined;
    return Math.min(
      99,
      Math.floor((100 * this.read((index) => index.position(), 0)) / Math.max(1, this.#parts.events.lastId())),
    );
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#helper?.kill();
  }

  async #update(): Promise<void> {
    // An index that is ahead of the record belongs to another database.
    if (this.read((index) => index.position(), 0) > this.#parts.events.lastId()) this.#discard();
    const known = this.#changed;
    this.#changed = new Set();
    const paths = known ? [...known] : this.read((index) => index.stalePaths(), []);
    const target = this.#parts.events.lastId();
    const behind = (): number => target - this.read((index) => index.position(), target);
    if (paths.length > INLINE.notes || behind() > INLINE.events) return this.#delegate();
    for (const path of paths) {
      this.read((index) => index.updateNotes([path]), undefined);
      await yieldToEvents();
    }
    while (behind() > 0 && this.read((index) => index.addEvents(EVENTS_PER_SLICE), 0)) await yieldToEvents();
  }

  async #delegate(): Promise<void> {
    const { root, home } = this.#parts;
    const [node = "", ...args] = selfCommand(root, "internal", "index", home.root);
    const helper = execa(node, args, { reject: false });
    this.#helper = helper;
    const { failed, stderr, isTerminated } = await helper;
    this.#helper = undefined;
    if (isDamage(stderr)) {
      this.#discard();
      this.later();
    } else if (failed && !isTerminated) {
      this.#changed = undefined;
      throw new RelayError(`Indexing failed: ${stderr}`);
    }
  }

  #discard(): void {
    this.#helper?.kill();
    this.#index?.db.close();
    this.#index = undefined;
    this.#changed = undefined;
    removeIndex(this.#parts.home);
  }
}
