import { keepAwake } from "../lib/awake.ts";
import type { Runner } from "../relay/runner.ts";
import { shownStateOf } from "../relay/state.ts";
import type { Context } from "../verbs/verb.ts";
import { followOrphans } from "./orphans.ts";

type Uses = Pick<Context, "runners" | "changes" | "jobs">;

/** A short outage of the API is waited out awake, or the next try would never come. */
function isAtWork({ agent, services }: Runner): boolean {
  const { state, cause } = shownStateOf(agent);
  return (
    !services.assignment?.waiting && (["starting", "working", "handing-off"].includes(state) || cause === "overload")
  );
}

/** What a Mac needs and Linux does not. Returns what is to be done at each heartbeat. */
export function tendMac(context: Uses): () => void {
  if (process.platform !== "darwin") return () => undefined;
  const { runners, changes, jobs } = context;
  let release: (() => void) | undefined;
  let hasWorked = false;
  const look = (): void => {
    if (![...runners.values()].some(isAtWork) && !jobs.running().length) return;
    hasWorked = true;
    // Claude Code holds the Mac awake during its own turn alone.
    release ??= keepAwake();
  };
  const follow = (runner: Runner): void => {
    runner.on("change", look);
    followOrphans(runner);
  };
  for (const runner of runners.values()) follow(runner);
  changes.on("joined", follow).on("other", look);
  // An idle Mac sleeps as soon as it is let go, so that waits for a whole beat without work.
  return () => {
    look();
    if (!hasWorked) {
      release?.();
      release = undefined;
    }
    hasWorked = false;
  };
}
