import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod";
import type { Config } from "../config/schema.ts";
import { timeZoneOf } from "../config/schema.ts";
import { nextIntent, withChecks } from "../goal/intent-text.ts";
import { earlierGoalsOf, goalDetailOf } from "../goal/status.ts";
import { describeCriterion } from "../goal/wording.ts";
import { forbidden, misuse, RelayError } from "../lib/errors.ts";
import { orAfter } from "../lib/waiting.ts";
import { checkIntent, MAX_INTENT_BYTES, withGoal } from "../memory/intent.ts";
import { Runner } from "../relay/runner.ts";
import { shownStateOf } from "../relay/state.ts";
import { parseWhen } from "../schedule/when.ts";
import { Zone } from "../schedule/zone.ts";
import { ownRunner, runnerFor } from "./callers.ts";
import { agentName, words } from "./inputs.ts";
import type { AgentCaller, Call } from "./verb.ts";
import { verb } from "./verb.ts";

const EARLIER_GOALS = 20;
/** These blocks pass by themselves. */
const PASSING = ["overload", "limit", "stall"];

const limits = (): {
  doneWhen: z.ZodDefault<z.ZodArray<z.ZodString>>;
  budget: z.ZodOptional<z.ZodNumber>;
  until: z.ZodOptional<z.ZodString>;
} => ({
  doneWhen: z.array(z.string().max(5000)).max(100).default([]).describe("Commands that must pass"),
  budget: z.number().positive().optional().describe("US dollars for the goal"),
  until: z.string().optional().describe("Its deadline"),
});

export const goal = verb({
  summary: "Show the goal: its verdict, each criterion's state and trend, and its cost",
  input: { agent: agentName() },
  for: "both",
  at: "agent",
  readsRecord: true,
  async run(call: Call<"goals">, { agent }) {
    const keeper = call.goals.of(runnerFor(call, agent));
    return { ...(await keeper.detail(call.caller.role)), earlier: earlierGoalsOf(keeper.current, EARLIER_GOALS) };
  },
});

export const addGoal = verb({
  summary: "Add to the goal, in force at once: text below the intent, checks, a budget or a deadline",
  input: { goal: words(MAX_INTENT_BYTES).optional(), ...limits() },
  for: "owner",
  async run(call: Call<"intent" | "home" | "goals">, { goal: text, doneWhen, budget, until }) {
    const deadline = await deadlineOf(call.config, until);
    call.intent.amend((intent) => withChecks(text ? withGoal(intent, text) : intent, doneWhen));
    if (budget || deadline) {
      call.goals.of(runnerFor(call)).setLimits({ ...(budget && { budget }), ...(deadline && { until: deadline }) });
    }
    return { path: call.home.intent };
  },
});

export const newGoal = verb({
  summary: "Begin the next goal. Of the intent, only its rules go on",
  input: { text: words(MAX_INTENT_BYTES), ...limits() },
  for: "owner",
  async run(call: Call<"intent" | "home" | "goals">, { text, doneWhen, budget = null, until }) {
    const keeper = call.goals.of(runnerFor(call));
    const next = nextIntent(call.intent.settledText(), text, doneWhen);
    checkIntent(next);
    await keeper.beginNext(next, { budget, until: await deadlineOf(call.config, until) });
    return { ...goalDetailOf(keeper.current, "owner"), path: call.home.intent };
  },
});

export const acceptChanges = verb({
  summary: "Accept changes to protected or suspect files, as they are now",
  input: { paths: z.array(z.string().min(1)).min(1).max(10_000), agent: agentName() },
  for: "owner",
  at: "agent",
  live: true,
  run: async (call: Call<"goals">, { paths, agent }) => ({
    accepted: await call.goals.of(runnerFor(call, agent)).accept(paths),
  }),
});

export const check = verb({
  summary: "Run the goal's checks now.",
  input: { agent: agentName() },
  for: "both",
  at: "agent",
  tool: "loaded",
  async run(call: Call<"goals">, { agent }) {
    const keeper = call.goals.of(ownRunner(call, agent));
    if (!(await keeper.check(call.caller.role, call.cancel))) {
      throw new RelayError("The checks were cut short by a message from the owner.", "Deal with that first.");
    }
    return goalDetailOf(keeper.current, call.caller.role);
  },
  say: ({ criteria }) => criteria.map((each) => describeCriterion(each)).join("\n") || "The goal has no criteria.",
});

export const addCheck = verb({
  summary: "Add a check of your own to the goal: a shell command that must pass before you finish. Or withdraw one.",
  input: {
    command: words(5000),
    text: z.string().max(1000).optional().describe("What it shows"),
    withdraw: words(1000).optional().describe("Why you withdraw your check with this command"),
  },
  for: "agent",
  tool: "deferred",
  live: true,
  writes: true,
  run({ caller, goals }: Call<"goals", AgentCaller>, { command, text, withdraw }) {
    const keeper = goals.of(caller.runner);
    if (withdraw) keeper.current.withdrawOwnCheck(command.trim(), withdraw);
    else keeper.current.addOwnCheck(command.trim(), text?.trim() || command.trim());
    keeper.criteriaChanged();
    return withdraw
      ? "It is withdrawn, and the owner can see why."
      : "It is added, and shown as your own. `check` runs it.";
  },
});

export const submitReview = verb({
  summary: "Give your review, with an answer for each criterion and each suspect change. End your turn afterwards.",
  input: {
    criteria: z.array(z.strictObject({ number: z.number().int(), met: z.boolean(), evidence: words(4000) })).max(200),
    changes: z
      .array(z.strictObject({ path: z.string(), accepted: z.boolean(), reason: words(2000) }))
      .max(10_000)
      .default([]),
  },
  for: "agent",
  reviewer: "only",
  tool: "loaded",
  live: true,
  run({ caller, goals, runners }: Call<"goals", AgentCaller>, answer) {
    const builder = runners.get(caller.runner.services.assignment?.reviews ?? "");
    if (!builder) throw forbidden("No review waits for your answer.");
    goals.of(builder).reviews.answer(caller.live.agent, answer);
    return "Your review is stored. End your turn.";
  },
});

export const wait = verb({
  summary: "Wait until the goal ends, or cannot go on without the owner",
  input: { agent: agentName(), until: z.number().optional().describe("Give up at this time, in epoch milliseconds") },
  for: "owner",
  at: "agent",
  readsRecord: true,
  async run(
    call: Call<"goals" | "daemon" | "watches" | "exchange" | "reminders" | "jobs" | "alerts">,
    { agent, until = Infinity },
  ) {
    const isToStart = ({ services, agent: { name } }: Runner): boolean =>
      !!services.assignment?.waiting && call.runners.has(name) && !call.alerts.isOpen(`after:${name}`);
    while (call.daemon && isToStart(runnerFor(call, agent)) && Date.now() < until) {
      await delay(250, undefined, { signal: call.cancel });
    }
    const runner = runnerFor(call, agent);
    const { name } = runner.agent;
    const keeper = call.goals.of(runner);
    const obstacle = (): string | undefined => {
      if (!call.daemon || call.runners.get(name) !== runner || runner.agent.stopped) return `${name} is not running`;
      const { pause } = runner.agent;
      const { state, reason, cause } = shownStateOf(runner.agent);
      const isUnfinishedChild = ({ services, agent }: Runner): boolean =>
        services.assignment?.parent === name && (agent.rest?.kind !== "finished" || !!agent.rest.pending);
      const isExpecting = (): boolean =>
        call.reminders.list(name, 1).length > 0 ||
        call.jobs.running().some((job) => job.agent === name) ||
        call.watches.list(name).length > 0 ||
        call.exchange.agenda(name).length > 0 ||
        [...call.runners.values()].some(isUnfinishedChild);
      const needsOwner =
        (state === "paused" && !pause?.until) ||
        (state === "blocked" && !PASSING.includes(cause ?? "")) ||
        (state === "asleep" && !isExpecting());
      return needsOwner ? `${name} is ${state}: ${reason}` : undefined;
    };
    const isOver = (): boolean => keeper.current.verdict !== "open" && shownStateOf(runner.agent).state !== "working";
    while (!isOver() && !obstacle() && Date.now() < until) {
      await once(runner, "change", { signal: orAfter(call.cancel, Math.min(until - Date.now(), 10_000)) }).catch(() =>
        call.cancel.throwIfAborted(),
      );
    }
    const why = keeper.current.verdict === "open" ? (obstacle() ?? "the time ran out") : null;
    return { ...(await keeper.detail("owner")), why };
  },
});

export async function deadlineOf(config: Config, text: string | undefined): Promise<number | null> {
  if (text === undefined) return null;
  const { dueAt, rule } = await parseWhen(text, new Zone(timeZoneOf(config)), Date.now());
  if (rule) {
    throw misuse(`"${text}" repeats, and a deadline is one time.`, 'Write it like "in 2d" or "friday 5pm".');
  }
  if (dueAt <= Date.now()) throw misuse(`"${text}" has passed.`, "Give a deadline in the future.");
  return dueAt;
}
