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

/** Leaves a sign of life each minute, and runs the chores that depend on time alone. */
export function startHeartbeat(services: Uses, chores: () => void): void {
  const beat = (): void => {
    try {
      services.db.remember("heartbeat", Date.now());
      chores();
    } catch (error) {
      services.report(error);
    }
  };
  setInterval(beat, HEARTBEAT_MS).unref();
  beat();
}
