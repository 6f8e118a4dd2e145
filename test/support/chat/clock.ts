import type { Clock } from "../../../harness/chat/clock.ts";
import { delay } from "../wait.ts";

/** Whoever sleeps wakes after a moment, and finds that the whole time has passed. Sockets keep their real timers. */
export function skippingClock(): Clock {
  let skipped = 0;
  const now = () => Date.now() + skipped;
  return {
    now,
    async sleep(ms, signal) {
      const wakeAt = now() + ms;
      signal?.throwIfAborted();
      if (ms > 0) await delay(Math.min(ms, 10), undefined, { signal });
      skipped += Math.max(0, wakeAt - now());
    },
  };
}
