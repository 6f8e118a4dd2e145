import { setTimeout as delay } from "node:timers/promises";
import type { Engine, Reading } from "../../engines/engine.ts";
import { codeOf } from "../../lib/errors.ts";

/** The transcript is written about 100 ms after a reply. */
const WAIT = { ms: 250, everyMs: 10 };
/** After this many waits in vain, the transcript is taken to be missing and no step is held up for it. */
const MAX_VAIN_WAITS = 3;

/** A step seen in a hook: estimates of what the model wrote for it, and of its results. */
interface Step {
  at: number;
  written: number;
  results: number;
}

/** The fill of one conversation. The transcript lags behind the hooks, so steps seen since are added as estimates. */
export class Meter {
  readonly #engine: Engine;
  #offset = 0;
  #unmeasured: Step[] = [];
  /** Tokens per step between the last two readings. */
  #growth: number | undefined;
  #vainWaits = 0;
  reading: Reading | undefined;
  baseline: number | undefined;
  window: number | undefined;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  add(step: Step): void {
    this.#unmeasured.push(step);
  }

  follow(transcript: string): void {
    try {
      const { reading, end } = this.#engine.readFill(transcript, this.#offset);
      this.#offset = end;
      if (!reading) return;
      this.baseline ??= this.#engine.readFirstFill(transcript);
      const later = this.#unmeasured.filter(({ at }) => at >= reading.at);
      const covered = this.#unmeasured.length - later.length;
      if (covered && reading.tokens && this.reading?.tokens) {
        this.#growth = (reading.tokens - this.reading.tokens) / covered;
      }
      this.reading = reading;
      this.window = reading.window ?? this.window;
      this.#unmeasured = later;
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
    }
  }

  /** What the next request will hold, as well as can be told. */
  estimate(): number | null {
    if (!this.reading?.tokens) return null;
    // What the model wrote for the first of these steps is the reading's own output.
    const added = this.#unmeasured.reduce(
      (sum, { written, results }, index) => sum + results + (index ? written : 0),
      0,
    );
    return this.reading.tokens + this.reading.output + added;
  }

  /** Whether steps that the transcript does not show yet may have taken the fill past `level`. */
  mayHavePassed(level: number): boolean {
    const behind = this.#unmeasured.length - 1;
    if (behind < 1 || this.#vainWaits >= MAX_VAIN_WAITS || (this.estimate() ?? 0) >= level) return false;
    return this.#growth === undefined || (this.reading?.tokens ?? 0) + behind * this.#growth >= level;
  }

  /** Waits for the transcript to show the last step. */
  async catchUp(transcript: string): Promise<void> {
    for (const start = Date.now(); Date.now() - start < WAIT.ms; this.follow(transcript)) {
      if (this.#unmeasured.length <= 1) return void (this.#vainWaits = 0);
      await delay(WAIT.everyMs);
    }
    this.#vainWaits++;
  }
}
