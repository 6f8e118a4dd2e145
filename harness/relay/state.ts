import { engineNamed } from "../engines/index.ts";
import { formatTime } from "../lib/units.ts";
import type { Agent, Block, BlockCause, HandoffReason, Rest, State } from "./lifecycle/agent.ts";

export interface ShownState {
  state: State;
  reason: string | null;
  cause?: BlockCause;
}

export const HANDOFF_REASONS: Record<HandoffReason, string> = {
  context: "the context is nearly full",
  owner: "the owner asked for it",
  agent: "the agent asked for it",
  sleep: "a long sleep is cheaper to wake from in a fresh session",
  budget: "the budget is spent",
  died: "the session could not go on",
  fallback: "another engine takes over while this one cannot be used",
};

const BLOCKS: Record<BlockCause, [problem: string, remedy: string]> = {
  dialog: ["ENGINE is waiting at a dialog.", "Answer it with `relaygent attach`."],
  approval: ["The agent waits for you.", "`relaygent questions` shows how to answer."],
  start: ["ENGINE does not start, or keeps exiting.", "See `relaygent doctor`."],
  unresponsive: ["ENGINE takes no prompt.", "Look at it with `relaygent attach`."],
  stall: ["The session has gone silent.", "It is restarted if that lasts; look at it with `relaygent attach`."],
  overload: ["The API is failing.", ""],
  limit: ["A usage limit was reached.", ""],
  login: ["ENGINE is not signed in.", "Run `relaygent attach`, SIGN_IN, then `relaygent resume`."],
  "cloud-login": [
    "The cloud provider's credentials are missing or have expired.",
    "Renew them, then `relaygent resume`.",
  ],
  account: [
    "The account has no balance left, has reached its spend limit, or is on hold.",
    "Settle that with the vendor, then `relaygent resume`.",
  ],
  model: [
    "The API does not offer this model.",
    "Correct agent.model, or name another with `relaygent handoff --model`.",
  ],
  rejected: ["The API refuses the request.", "Check the account and agent.model, then `relaygent resume`."],
};

/** The one word that the owner sees, and why. */
export function shownStateOf(agent: Agent): ShownState {
  const { current, handoff, pause, block, rest } = agent;
  if (agent.stopped) return { state: "stopped", reason: null };
  if (pause && (!handoff || pause.unwatched)) {
    const reason = pause.until ? `${pause.reason}; resumes ${formatTime(pause.until)}` : pause.reason;
    return { state: "paused", reason, cause: pause.until ? "limit" : undefined };
  }
  if (block) return { state: "blocked", reason: describeBlock(agent, block), cause: block.cause };
  if (handoff) return { state: "handing-off", reason: HANDOFF_REASONS[handoff.reason] };
  const running = current?.stage === "busy" || current?.stage === "waking";
  if (current?.checking) return { state: "working", reason: "the harness runs the goal's checks" };
  if (rest?.pending && !running) return { state: "working", reason: "the harness judges the goal" };
  if (current?.fresh && current.prompted) return { state: "starting", reason: null };
  // A server that a finished agent has left running is no work.
  const task = running ? undefined : current?.tasks.find(({ kind }) => kind === "subagent" || rest?.kind === "sleep");
  if (task) return { state: "working", reason: `waiting for ${task.label}` };
  if (rest && !running) return { state: rest.kind === "finished" ? "finished" : "asleep", reason: rest.reason };
  if (!current || current.stage === "ending" || current.fresh) return { state: "starting", reason: null };
  return { state: "working", reason: null };
}

function describeBlock({ fill }: Agent, { cause, detail, retryAt, engine }: Block): string {
  const { title, signIn } = engineNamed(engine ?? fill.engine ?? "claude-code");
  const said = BLOCKS[cause].map((text) => text.replace("ENGINE", title).replace("SIGN_IN", signIn));
  const retry = retryAt ? `Next try at ${formatTime(retryAt)}.` : "";
  return `${[...said, retry].filter(Boolean).join(" ")}\n${detail}`.trim();
}

/** What the harness saw comes first, and apart from what the agent said. */
export function finishedText(name: string, { verdict = "unverified", reason }: Rest): string {
  const [headline, ...seen] = verdict.split("\n");
  return [`${name} has finished: ${headline}`, ...seen, `It says: ${reason}`].join("\n");
}
