import { expect, onTestFinished, test, vi } from "vitest";
import { spansOf, timeOf } from "../../../harness/goal/report-time.ts";
import { startHeartbeat } from "../../../harness/relay/record/uptime.ts";
import { openHome } from "../../support/setup.ts";

test("time that the machine spends suspended is not counted as work", () => {
  const home = Object.assign(openHome(), { url: "http://127.0.0.1" });
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [origin, start, minute] = [{ agent: "main", generation: 1 }, Date.now(), 60_000];
  home.events.add(origin, "state", { state: "asleep", reason: null });
  startHeartbeat(
    home,
    () => [origin],
    () => undefined,
  );
  vi.advanceTimersByTime(2.5 * minute);
  home.events.add(origin, "state", { state: "working", reason: null });
  // The clock goes on, and the timers stand still.
  vi.setSystemTime(Date.now() + 480 * minute);
  vi.advanceTimersByTime(10.5 * minute);
  const { time } = timeOf(spansOf(home, "main", start, Date.now()));
  expect([time.asleep, time.down, time.working].map((ms) => ms / minute)).toEqual([2.5, 480.5, 10]);
});
