import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { RelayError } from "../../lib/errors.ts";
import { type Database, takeLock } from "../../store/database.ts";

/** A task takes many actions, with the model's thinking between them. */
const HOLD_MS = 60_000;

/** Keeps a display for one agent from its first action until it rests, so that no other types into its dialog. */
export class Lease {
  readonly #isAtWork: (agent: string) => boolean;
  readonly #lockFile: string | undefined;
  #holder: string | undefined;
  #lock: Database | undefined;
  #timer: NodeJS.Timeout | undefined;

  /** `lockFile` is for a display that other homes can reach too. */
  constructor(isAtWork: (agent: string) => boolean, lockFile?: string) {
    this.#isAtWork = isAtWork;
    this.#lockFile = lockFile;
  }

  take(agent: string): void {
    if (this.#holder && this.#holder !== agent && this.#isAtWork(this.#holder)) throw taken(this.#holder);
    if (this.#lockFile && !this.#lock) {
      mkdirSync(dirname(this.#lockFile), { recursive: true, mode: 0o700 });
      this.#lock = takeLock(this.#lockFile, 0);
      if (!this.#lock) throw taken("The agent of another project");
    }
    this.#holder = agent;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.release(), HOLD_MS).unref();
  }

  release(): void {
    clearTimeout(this.#timer);
    this.#lock?.close();
    this.#lock = undefined;
    this.#holder = undefined;
  }
}

function taken(holder: string): RelayError {
  return new RelayError(
    `${holder} is using the display.`,
    "It is free a minute after their last action. Try again then.",
  );
}
