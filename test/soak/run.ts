import type { Rig } from "../support/rig.ts";
import { delay, until } from "../support/wait.ts";
import type { Agent } from "./agent.ts";
import type { Belongings } from "./belongings.ts";
import type { Bill } from "./bill.ts";

export interface Plan {
  seed: number;
  handoffs: number;
  /** One in five is a reminder. */
  messages: number;
  kills: number;
  /** How often each fault comes. */
  rounds: number;
  /** The run is spread over this long, and fails if it takes five times as long. */
  seconds: number;
  sandbox?: boolean;
}

export const SHORT = { handoffs: 30, messages: 200, kills: 24, rounds: 1, seconds: 110 };

export const newCounts = () => ({
  handoffs: 0,
  messages: 0,
  reminders: 0,
  daemonKills: 0,
  sessionKills: 0,
  apiFaults: 0,
  passedOn: 0,
  repeats: 0,
  unsureBatches: 0,
});

/** What the parts of one soak share. */
export interface Run {
  plan: Plan;
  rig: Rig;
  agent: Agent;
  bill: Bill;
  belongings: Belongings;
  counts: ReturnType<typeof newCounts>;
  problems: string[];
  /** No new work is begun after this time. */
  deadline: number;
  /** A fault needs the daemon and the session to stay for a moment. */
  killsWait: boolean;
  handingOff: boolean;
  frozen: boolean;
  /** When the daemon could not write, so that it had reason to log errors. */
  fullDisks: { from: number; to: number }[];
}

/** Waits for a share of the handoffs, so that a slow machine meets no more trouble in each than a quick one. */
export async function keepPace(run: Run, share: number) {
  while (run.handingOff && run.counts.handoffs < Math.floor(share * run.plan.handoffs)) await delay(50);
}

/** Calls a verb through any number of the daemon's deaths. */
export function patiently(rig: Rig, verb: string, input = {}) {
  return until(() => rig.api(verb, input).catch(() => undefined), `the daemon to take ${verb}`);
}
