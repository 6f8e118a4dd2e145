import { setTimeout as delay } from "node:timers/promises";

/** The time by which sending is paced and retried. */
export interface Clock {
  now(): number;
  /** Rejects once `signal` has fired. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export const REAL_CLOCK: Clock = {
  now: () => Date.now(),
  sleep: async (ms, signal) => (ms > 0 ? delay(ms, undefined, { signal }) : signal?.throwIfAborted()),
};
