import { within } from "../lib/waiting.ts";

/** How long one piece of git's work may hold up a session or a stop. The work goes on to git's own deadline. */
export const PATIENCE_MS = 10_000;

/** Runs work that never fails. All who ask for it during one run share the next. */
export class OneAtATime<Value> {
  readonly #work: () => Promise<Value>;
  #latest: Promise<Value> | undefined;
  #queued = false;
  #unfinished = 0;
  #busySince = 0;

  constructor(work: () => Promise<Value>) {
    this.#work = work;
  }

  again(): Promise<Value> {
    if (this.#latest && this.#queued) return this.#latest;
    this.#queued = true;
    if (!this.#unfinished++) this.#busySince = Date.now();
    this.#latest = Promise.resolve(this.#latest).then(async () => {
      this.#queued = false;
      const startedAt = Date.now();
      const value = await this.#work();
      this.#unfinished--;
      if (Date.now() - startedAt < PATIENCE_MS) this.#busySince = Date.now();
      return value;
    });
    return this.#latest;
  }

  latest(): Promise<Value> {
    return this.#latest ?? this.again();
  }

  /** Undefined if it takes too long. Patience counts from the run's start, so one hang is waited for only once. */
  promptly(): Promise<Value | undefined> {
    const latest = this.latest();
    return within(Math.max(0, this.#busySince + PATIENCE_MS - Date.now()), latest);
  }
}
