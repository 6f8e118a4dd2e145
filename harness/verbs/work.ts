import { resolve } from "node:path";
import * as z from "zod";
import { forbidden, misuse, RelayError } from "../lib/errors.ts";
import { originOf } from "../relay/session/live.ts";
import { type AgentCaller, type Call, verb } from "./verb.ts";

export const handoff = verb({
  summary: "Hand over to a fresh session. Says how to write the letter; call it again once that is written.",
  input: { path: z.string().optional().describe("The letter, if not at the path you were given") },
  for: "agent",
  reviewer: "too",
  tool: "loaded",
  live: true,
  async run({ caller }, { path }) {
    const { runner, live } = acting(caller);
    const asked = typeof runner.agent.handoff?.toldAt === "number";
    runner.dispatch({ type: "handoff", reason: "agent" });
    const file = path ? resolve(runner.services.cwd, path) : runner.handoffs.path();
    if (runner.agent.handoff?.letter !== "asking") return "The letter is stored. End your turn.";
    if (!asked && runner.handoffs.written(file) === undefined) return runner.hookReplies.letterRequest();
    const refusal = await runner.handoffs.review(file);
    if (!refusal) return "The letter is accepted. Your successor takes over.";
    runner.dispatch({ type: "letter-refused", session: live.id, refusal });
    throw new RelayError(refusal.problem);
  },
});

export const sleep = verb({
  summary: "Wait at no cost until a message, reminder or job wakes you. End your turn afterwards.",
  input: {
    reason: z.string().max(1000).optional().describe("What you wait for"),
    until: z.string().optional().describe("Also wake then: in 2h, tomorrow 9:00"),
  },
  for: "agent",
  reviewer: "too",
  tool: "loaded",
  live: true,
  async run({ caller, reminders }: Call<"reminders", AgentCaller>, { reason, until }) {
    const { runner, live } = acting(caller);
    const why = reason?.trim() || "waiting for a message";
    reminders.cancelSleep(live.agent);
    const alarm = until ? await reminders.add(live.agent, "sleep", until, why) : undefined;
    const rest = {
      kind: "sleep",
      reason: alarm ? `${why} (until ${alarm.due})` : why,
      until: alarm?.dueAt ?? undefined,
    } as const;
    runner.dispatch({ type: "rest", session: live.id, rest });
    return `You sleep when this turn ends${alarm ? `, until ${alarm.due}` : ""}. End it now.`;
  },
});

export const finish = verb({
  summary: "Ask the harness to verify the goal, or give it up if it cannot be met. End your turn afterwards.",
  input: {
    summary: z.string().max(10_000).optional().describe("What was done, or why it cannot be"),
    outcome: z.enum(["done", "given-up"]).optional(),
  },
  for: "agent",
  tool: "loaded",
  live: true,
  async run(
    { caller, cancel, events, reminders, goals }: Call<"events" | "reminders" | "goals", AgentCaller>,
    { summary, outcome = "done" },
  ) {
    const { runner, live } = acting(caller);
    if (outcome === "given-up" && !summary?.trim()) {
      throw misuse("Say in `summary` why it cannot be done.");
    }
    const reason = summary?.trim() || "the goal is met";
    const verdict = await goals.of(runner).finish(reason, outcome, cancel);
    await runner.progress.markFinished();
    reminders.cancelSleep(live.agent);
    events.add(originOf(runner.agent), "finished", { text: reason });
    runner.dispatch({ type: "rest", session: live.id, rest: { kind: "finished", reason, verdict, pending: !verdict } });
    return `${verdict ? "Finished" : "The verdict follows once you have stopped, so change nothing more"}. End your turn with a word for the owner.`;
  },
});

function acting(caller: AgentCaller): AgentCaller {
  if (caller.runner.agent.current?.id === caller.live.id) return caller;
  throw forbidden("This session is not the agent's current one.");
}
