import type { Engine } from "../../engines/engine.ts";

/** Text that is still there by then is taken for a dialog that we do not know. */
const UNKNOWN_DIALOG_MS = 20_000;
/** An engine that has drawn nothing is still loading, which a busy machine or a plugin's download makes slow. */
const LOADING_MS = 180_000;

/** What holds up a session whose start hook has not come, once that can be told from its screen. */
export function judgeStart(
  waitedMs: number,
  seen: ReturnType<Engine["look"]> | "blank",
): "dialog" | "start" | undefined {
  if (seen === "blank") return waitedMs > LOADING_MS ? "start" : undefined;
  return seen === "dialog" || waitedMs > UNKNOWN_DIALOG_MS ? "dialog" : undefined;
}
