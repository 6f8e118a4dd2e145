import { endedMembers, memberOf } from "../fleet/members.ts";
import type { CurrentGoal } from "../goal/current-goal.ts";
import { earlierGoalsOf, type GoalDetail, goalDetailOf } from "../goal/status.ts";
import { unlandedWork } from "../goal/unlanded.ts";
import { oneLine } from "../lib/text.ts";
import { allowances } from "../relay/limits/budget.ts";
import { costOf } from "../relay/record/spending.ts";
import { runnerFor } from "./callers.ts";
import { agentName, count } from "./inputs.ts";
import { type Call, verb } from "./verb.ts";

const NEWS = 30;
const EARLIER_GOALS = 20;

export const overview = verb({
  summary: "Show every agent's goal as last seen, the budgets, the news and the agents that have ended",
  input: { limit: count(50).describe("Of the ended agents") },
  for: "owner",
  run({ db, config, runners, goals, alerts, secrets }: Call<"goals" | "alerts" | "secrets">, { limit }) {
    const builders = [...runners.values()].filter(({ services }) => !services.assignment?.reviews);
    return {
      goals: builders.map((runner) => lastSeen(goals.of(runner).current)),
      budgets: allowances(config.budget, Date.now()).map((each) => ({ ...each, spent: costOf(db, each) })),
      news: alerts.told(NEWS),
      ended: endedMembers(db, limit).map(({ name, task, outcome, endedAt }) => ({
        name,
        task: oneLine(secrets.mask(task), 200),
        outcome,
        endedAt,
      })),
    };
  },
});

export const unlanded = verb({
  summary: "List the worktrees with work that has not landed",
  input: {},
  for: "owner",
  run: (call) => unlandedWork(call),
});

export const assignment = verb({
  summary: "Show one agent's goal as last seen, with its task and its earlier goals",
  input: { agent: agentName() },
  for: "owner",
  at: "agent",
  readsRecord: true,
  run(call: Call<"goals">, { agent }) {
    const runner = runnerFor(call, agent);
    const { current } = call.goals.of(runner);
    return {
      goal: lastSeen(current),
      task: memberOf(runner)?.task ?? null,
      earlier: earlierGoalsOf(current, EARLIER_GOALS),
    };
  },
});

/** It takes no look at the files, so a page may ask often. A spawned agent's budget is that of its goal. */
function lastSeen(current: CurrentGoal): GoalDetail {
  const detail = goalDetailOf(current, "owner");
  return { ...detail, budget: detail.budget ?? current.runner.services.assignment?.budget ?? null };
}
