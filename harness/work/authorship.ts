import { callOf } from "../engines/calls.ts";
import { statsOf } from "../lib/files.ts";
import type { EventLog } from "../store/events.ts";

/** Such a command may leave a process behind, which runs until the session ends. */
export const DETACHES = /(?<![&|<>])&(?![&>])|\b(nohup|setsid)\b/;
/** File times come from a coarser clock than ours. */
export const CLOCK_SLACK_MS = 20;
/** More calls than this are never under way at once. */
const AT_ONCE = 50;

/** When a file last changed. Unlike its time of modification, no copy or move carries this over. */
export function changedAt(file: string): number | undefined {
  return statsOf(file)?.ctimeMs;
}

/** Whether the record shows a call of the agent's that can write, running at that time. */
export function wasWriting(events: EventLog, agent: string, at: number): boolean {
  const ended = events.latest(agent, "result", 2 * AT_ONCE, 0, at - 1);
  const calls = events.latest(agent, "call", AT_ONCE, 0, at + CLOCK_SLACK_MS);
  return calls.some(({ data }) => callOf(data.tool, {}).writes && !ended.some((each) => each.data.id === data.id));
}
