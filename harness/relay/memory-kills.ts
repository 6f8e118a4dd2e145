import { readText } from "../lib/files.ts";

/** A session that systemd ends is gone within this. */
const RECENT_MS = 30_000;

export const MEMORY_KILL_NOTICE =
  "Your session was ended and has been resumed. Just before, the machine ran out of memory and the kernel killed a process; systemd then ends all that ran beside it. If a command of yours was running, do not repeat it as it was: make it use less memory, or run it with `job`, where only the job would end.";

/** Follows Linux's count of processes killed for memory. A pane's own count goes with its scope, before it can be read. */
export class MemoryKills {
  readonly #file: string;
  #count: string | undefined;
  #roseAt = 0;

  constructor(file = "/proc/vmstat") {
    this.#file = file;
  }

  /** Whether there has been one since the last look, or was at a look just now. */
  look(): boolean {
    const count = /^oom_kill (\d+)$/m.exec(readText(this.#file) ?? "")?.[1];
    if (this.#count !== undefined && count !== this.#count) this.#roseAt = Date.now();
    this.#count = count;
    return Date.now() - this.#roseAt < RECENT_MS;
  }
}
