import type { Origin } from "../../store/events.ts";
import type { Services } from "../services.ts";

type Uses = Pick<Services, "db" | "events" | "report">;

const HEARTBEAT_MS = 60_000;

export function lastSignOfLife({ db, events }: Uses): number {
  return Math.max(db.recall("heartbeat") ?? 0, events.lastRunningAt());
}

/** A daemon that was killed could not say so; its last sign of life is when the agents were left alone. */
export function recordDowntime(services: Uses, agents: Origin[]): void {
  const at = lastSignOfLife(services);
  if (at) for (const origin of agents) services.events.add(origin, "state", { state: "down", reason: null }, at);
}

/** The machine was suspended since the last beat. That lies in the longest stretch in which the agent's state stood still. */
function recordSuspension({ events }: Uses, origin: Origin, lastBeatAt: number): void {
  const times = [
    lastBeatAt,
    ...events
      .latest(origin.agent, "state", -1, lastBeatAt)
      .map(({ at }) => at)
      .reverse(),
    Date.now(),
  ];
  const stretches = times.slice(1).map((to, index) => ({ from: times[index] ?? to, to }));
  const { from, to } = stretches.reduce((most, each) => (each.to - each.from > most.to - most.from ? each : most));
  const [before] = events.latest(origin.agent, "state", 1, 0, from + 1);
  if (!before) return;
  events.add(origin, "state", { state: "down", reason: "the machine was suspended" }, from);
  if (to === times.at(-1)) events.add(origin, "state", before.data, to);
}

/** Leaves a sign of life each minute, and runs the chores that depend on time alone. */
export function startHeartbeat(services: Uses, agents: () => Origin[], chores: () => void): void {
  let lastBeatAt = Date.now();
  const beat = (): void => {
    const since = lastBeatAt;
    lastBeatAt = Date.now();
    try {
      if (lastBeatAt - since > 2 * HEARTBEAT_MS) {
        for (const origin of agents()) recordSuspension(services, origin, since);
      }
      services.db.remember("heartbeat", Date.now());
      chores();
    } catch (error) {
      services.report(error);
    }
  };
  setInterval(beat, HEARTBEAT_MS).unref();
  beat();
}
