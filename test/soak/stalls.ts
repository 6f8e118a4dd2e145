import { delay } from "../support/wait.ts";
import type { Run } from "./run.ts";

/** No request, rest, alert or new kill for this long is a silent stall. */
const STALL_MS = 20_000;

/** Watches for silent stalls until the returned function is called. A frozen daemon has a deadline of its own. */
export function watchForStalls(run: Run) {
  const { rig, bill, problems } = run;
  let watching = true;
  const watch = (async () => {
    for (let lastGood = performance.now(); watching; await delay(250)) {
      const status = await Promise.race([rig.api("status").catch(() => undefined), delay(1000)]);
      const resting = status?.agents[0].state === "asleep" && !status.agents[0].unread;
      const alerted = status?.alerts.some(({ key }) => key.startsWith("agent:"));
      if (resting || alerted || run.frozen) lastGood = performance.now();
      lastGood = Math.max(
        lastGood,
        rig.model.requests.at(-1).at,
        bill.sessionKills.at(-1) ?? 0,
        bill.outages.at(-1)?.from ?? 0,
      );
      if (performance.now() - lastGood < STALL_MS) continue;
      problems.push(
        await rig.explained(Promise.reject(new Error("stall without an alert"))).catch((error) => error.message),
      );
      lastGood = performance.now();
    }
  })();
  return () => {
    watching = false;
    return watch;
  };
}
