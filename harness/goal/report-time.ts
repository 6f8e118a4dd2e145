import { lastSignOfLife } from "../relay/record/uptime.ts";
import type { Services } from "../relay/services.ts";
import type { EventData } from "../store/events.ts";

const LOSSES = ["limited", "blocked", "paused", "down"] as const;
const USES = ["working", "asleep", ...LOSSES] as const;
export type Use = (typeof USES)[number];
export type Loss = (typeof LOSSES)[number];

export interface Span {
  from: number;
  to: number;
  use: Use;
  /** It had finished, so nothing was waiting to be done. */
  done: boolean;
}

/** What the agent did with each moment of the period. */
export function spansOf(
  services: Pick<Services, "db" | "events" | "url" | "report">,
  agent: string,
  since: number,
  until: number,
): Span[] {
  const changes = services.events.states(agent, since);
  if (!services.url) changes.push({ at: lastSignOfLife(services), state: "down" });
  // Before its first state, an agent is being started.
  let last: Span = { from: since, to: until, use: "working", done: false };
  const spans = [last];
  for (const change of changes) {
    last.to = Math.min(until, Math.max(last.from, change.at));
    const use = useOf(change);
    const done = change.state === "finished" || (last.done && use !== "working" && use !== "asleep");
    spans.push((last = { from: last.to, to: until, use, done }));
  }
  return spans;
}

export function timeOf(spans: Span[]): { time: Record<Use, number>; lost: Record<Loss, number> } {
  const sums = <Key extends Use>(uses: readonly Key[], some: Span[]): Record<Key, number> => {
    const sum = (key: Key): number => some.reduce((ms, { from, to, use }) => (use === key ? ms + to - from : ms), 0);
    return Object.fromEntries(uses.map((use) => [use, sum(use)])) as Record<Key, number>;
  };
  const unfinished = spans.filter(({ done }) => !done);
  return { time: sums(USES, spans), lost: sums(LOSSES, unfinished) };
}

function useOf({ state, cause }: Pick<EventData["state"], "state" | "cause">): Use {
  if (cause === "limit") return "limited";
  if (state === "asleep" || state === "finished") return "asleep";
  if (state === "stopped" || state === "down") return "down";
  return state === "blocked" || state === "paused" ? state : "working";
}
