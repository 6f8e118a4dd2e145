import { membersSince } from "../fleet/members.ts";
import { findGeneration } from "../relay/record/generations.ts";
import { costOf } from "../relay/record/spending.ts";
import { Database } from "../store/database.ts";
import { hasSeen } from "./checker.ts";
import type { Criterion } from "./criteria.ts";
import { keyOf } from "./criteria.ts";
import { CurrentGoal } from "./current-goal.ts";
import { titleOf } from "./intent-text.ts";
import type { Goal, GoalVerdict, Suspect } from "./records.ts";
import { listGoals } from "./records.ts";
import type { CriterionState, Point, Result } from "./results.ts";
import { historyOf, isFlaky, lastResult } from "./results.ts";
import { isRunnable } from "./run-check.ts";
import { regressionOf, stateOf, trendOf } from "./trend.ts";

/** What the harness has seen of one criterion. */
export interface CriterionStatus {
  text: string;
  kind: Criterion["kind"];
  state: CriterionState;
  value: number | null;
  /** Such as `down to 0`. */
  target: string | null;
  /** The agent added it. */
  own: boolean;
  flaky: boolean;
}

export interface GoalStatus {
  verdict: GoalVerdict;
  criteria: CriterionStatus[];
  suspects: (Pick<Suspect, "path" | "why"> & { acceptedBy: Suspect["acceptedBy"] | null })[];
  /** What stood in the way of `verified`, or qualifies it. */
  notes: string[];
}

export interface CriterionDetail extends CriterionStatus {
  command: string | null;
  /** The end of its output, what differs, or why its mark cannot be read. */
  output: string;
  review: { met: boolean; evidence: string } | null;
  /** The files have changed since it was last seen. */
  stale: boolean;
  trend: Point[];
  /** The generations that may have broken it. */
  regression: { from: number; to: number } | null;
}

export interface GoalDetail extends GoalStatus {
  agent: string;
  text: string;
  startedAt: number;
  firstGeneration: number;
  criteria: CriterionDetail[];
  /** The agent's own word, which shows nothing. */
  said: string | null;
  withdrawn: { text: string; command: string; reason: string; at: number }[];
  /** Without the reviews. */
  cost: number;
  reviewCost: number;
  budget: number | null;
  until: number | null;
  /** The size of the diff since its start. */
  changes: string | null;
}

export interface EarlierGoal
  extends Pick<GoalDetail, "text" | "startedAt" | "firstGeneration" | "verdict" | "cost" | "reviewCost" | "changes"> {
  id: number;
  endedAt: number;
  lastGeneration: number;
  diffFile: string | null;
}

export function goalStatusOf(current: CurrentGoal): GoalStatus {
  const { verdict, goal } = current;
  const criteria = current.criteria().map((criterion) => {
    const { output: _output, review: _review, result: _result, ...status } = latestOf(current, criterion);
    return status;
  });
  const suspects = current.suspects().map(({ path, why, acceptedBy = null }) => ({ path, why, acceptedBy }));
  const notes = verdict === "open" ? [goal.problem ?? []].flat() : (goal.judgement?.notes ?? []);
  return { verdict, criteria, suspects, notes };
}

/** An agent is not shown a hidden check's output. With `tree`, results of other files are marked as stale. */
export function goalDetailOf(
  current: CurrentGoal,
  reader: "owner" | "agent",
  tree = current.goal.changes?.tree,
): GoalDetail {
  const { goal, runner } = current;
  const { db, assignment, intent } = runner.services;
  const criteria = current.criteria().map((criterion): CriterionDetail => {
    const { result, ...latest } = latestOf(current, criterion);
    const history = historyOf(db, goal.id, keyOf(criterion));
    return {
      ...latest,
      command: "command" in criterion ? criterion.command : null,
      output: criterion.kind === "hidden" && reader === "agent" ? (result?.told ?? "") : latest.output,
      stale: !!result && !!tree && !hasSeen(result, tree),
      trend: trendOf(criterion, history),
      regression: regressionOf(criterion, history),
    };
  });
  const status = goalStatusOf(current);
  return {
    ...status,
    ...summaryOf(db, goal, assignment?.task ?? intent.text()),
    agent: goal.agent,
    criteria,
    said: status.verdict === "open" ? null : (goal.claim?.summary ?? runner.agent.rest?.reason ?? null),
    withdrawn: goal.ownChecks.flatMap(({ text, command, withdrawn }) =>
      withdrawn ? { text, command, ...withdrawn } : [],
    ),
    budget: goal.budget,
    until: goal.until,
  };
}

/** Newest first. */
export function earlierGoalsOf({ runner }: CurrentGoal, limit: number): EarlierGoal[] {
  const { db } = runner.services;
  return listGoals(db, runner.agent.name, limit + 1).flatMap((goal) => {
    if (!goal.ended) return [];
    const { at: endedAt, text, verdict, lastGeneration, diffFile } = goal.ended;
    return { ...summaryOf(db, goal, text), id: goal.id, endedAt, verdict, lastGeneration, diffFile };
  });
}

/** The agents whose spending is the goal's: its own, and all that it has spawned for it. */
export function workersOf(db: Database, { agent, startedAt }: Pick<Goal, "agent" | "startedAt">): string[] {
  const workers = [agent];
  for (const { name, parent } of membersSince(db, startedAt)) {
    if (parent && workers.includes(parent)) workers.push(name);
  }
  return workers;
}

function summaryOf(
  db: Database,
  goal: Goal,
  text: string,
): Pick<GoalDetail, "text" | "startedAt" | "firstGeneration" | "cost" | "reviewCost" | "changes"> {
  const { startedAt, firstGeneration, ended, reviews, changes } = goal;
  const costOfAll = (agents: string[]): number => costOf(db, { since: startedAt, before: ended?.at, agents });
  return {
    text: titleOf(text),
    // The first goal is as old as its agent.
    startedAt: startedAt || (findGeneration(db, goal.agent, firstGeneration)?.startedAt ?? 0),
    firstGeneration,
    cost: costOfAll(workersOf(db, goal)),
    reviewCost: costOfAll(reviews.map(({ agent }) => agent)),
    changes: changes?.summary ?? null,
  };
}

function latestOf(
  { goal, runner }: CurrentGoal,
  criterion: Criterion,
): CriterionStatus & Pick<CriterionDetail, "output" | "review"> & { result?: Pick<Result, "tree" | "after" | "told"> } {
  const { db } = runner.services;
  const { kind, text, own = false } = criterion;
  const key = keyOf(criterion);
  const result = lastResult(db, goal.id, key);
  const reviewed = goal.reviews.findLast(({ answer }) => answer);
  const said = reviewed?.answer?.criteria.find(({ number }) => reviewed.criteria[number - 1]?.key === key);
  const review = said ? { met: said.met, evidence: said.evidence } : null;
  const shared = {
    text,
    kind,
    own,
    review,
    value: result?.value ?? null,
    target: criterion.kind === "measure" ? `${criterion.direction} to ${criterion.target}` : null,
  };
  if (criterion.kind === "unreadable") return { ...shared, state: "unknown", flaky: false, output: criterion.problem };
  if (kind === "sentence") {
    // A reviewer's yes holds only for the files that it saw.
    const holds = reviewed?.tree === goal.changes?.tree;
    const state = review?.met === false ? "fail" : review && holds ? "pass" : "unknown";
    return {
      ...shared,
      state,
      flaky: false,
      output: "",
      result: reviewed && { tree: reviewed.tree, after: reviewed.tree },
    };
  }
  const state = result ? stateOf(criterion, result) : "unknown";
  return {
    ...shared,
    state,
    flaky: !!result && isRunnable(criterion) && isFlaky(db, result),
    output: result?.output ?? "",
    result,
  };
}
