import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Context } from "../verbs/verb.ts";

const RETRY_MS = 5000;
/** Enough for a handoff, so that the alert does not clear and return with every small write. */
const ROOM_BYTES = 2 << 20;

/** While the storage alert is open, tries to write now and then, and lets the agents go on when that works. */
export function watchStorage({ alerts, db, home, runners }: Context): void {
  // Past a limit on the size of files, a write is to fail as on a full disk, and not to end the daemon.
  process.on("SIGXFSZ", () => undefined);
  const probe = join(home.run, "probe");
  const retry = (): void => {
    try {
      writeFileSync(probe, Buffer.alloc(ROOM_BYTES));
      db.remember("heartbeat", Date.now());
      alerts.clear("storage");
      for (const runner of runners.values()) runner.dispatch({ type: "tick" });
    } catch {
      setTimeout(retry, RETRY_MS);
    } finally {
      rmSync(probe, { force: true });
    }
  };
  alerts.on("change", ({ key, clearedAt }) => key === "storage" && !clearedAt && setTimeout(retry, RETRY_MS));
  if (alerts.isOpen("storage")) setImmediate(retry);
}
