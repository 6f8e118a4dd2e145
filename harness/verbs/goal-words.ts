import type { CriterionDetail, CriterionStatus, EarlierGoal, GoalDetail, GoalStatus } from "../goal/status.ts";
import { criterionText, headlineOf, trendText } from "../goal/wording.ts";
import { firstLines, oneLine } from "../lib/text.ts";
import { formatDollars, formatTime } from "../lib/units.ts";
import type { AgentStatus } from "./status.ts";

// The words in which every surface shows a goal to the owner.
export { criterionText, headlineOf };

const URGENCY = { fail: 0, unknown: 1, pass: 2 };

/** An agent on a node with an older release has none. */
export function goalOf(agent: AgentStatus): GoalStatus | undefined {
  return agent.goal;
}

/** An open goal without criteria has nothing to show yet. */
export function hasNews(goal: GoalStatus | undefined): goal is GoalStatus {
  return !!goal && (goal.verdict !== "open" || goal.criteria.length > 0);
}

/** The first `count` lines, and one that counts the rest. */
export function firstOf(lines: string[], count: number, where = "`relaygent goal` has them all"): string[] {
  return lines.length > count + 1 ? firstLines(lines, count, `; ${where}`) : lines;
}

/** Those that do not pass come first, so that a list which is cut keeps them. */
export function byUrgency<Criterion extends CriterionStatus>(criteria: Criterion[]): Criterion[] {
  return criteria.toSorted((a, b) => URGENCY[a.state] - URGENCY[b.state]);
}

/** Its remarks stay, however long its text is. */
export function shortText(criterion: CriterionStatus & { stale?: boolean }): string {
  const text = criterionText({ ...criterion, text: oneLine(criterion.text, 70) });
  return criterion.stale ? `${text}, on earlier files` : text;
}

/** A check that has always had one result has no trend worth a line. */
export function movementOf(criterion: CriterionDetail): string {
  const isFlat = criterion.kind !== "measure" && criterion.trend.every(({ state }) => state === criterion.state);
  return isFlat && !criterion.regression ? "" : trendText(criterion);
}

/** Those that nobody has accepted come first. */
export function suspectLines({ suspects }: GoalStatus, whyChars = 300): string[] {
  return suspects
    .toSorted((a, b) => Number(!!a.acceptedBy) - Number(!!b.acceptedBy))
    .map(
      ({ path, why, acceptedBy }) =>
        `${oneLine(path, 200)} (${acceptedBy ? `accepted by the ${acceptedBy}` : "not accepted"}): ${oneLine(why, whyChars)}`,
    );
}

export function suspectCount({ suspects }: GoalStatus): string {
  const open = suspects.filter(({ acceptedBy }) => !acceptedBy).length;
  return `${suspects.length}, ${open ? `${open} not` : "all"} accepted`;
}

export function goalFacts({ cost, reviewCost, budget, until, changes }: GoalDetail): [name: string, value: string][] {
  const left = budget && `${formatDollars(cost + reviewCost)} of ${formatDollars(budget)} is spent`;
  const facts = {
    cost: `about ${formatDollars(cost)}`,
    review: reviewCost && `about ${formatDollars(reviewCost)} more`,
    budget: left,
    deadline: until && formatTime(until),
    changes,
  };
  return Object.entries(facts).flatMap(([name, value]) => (value ? [[name, value]] : []));
}

export function earlierLine({ text, verdict, endedAt, cost, reviewCost, changes, diffFile }: EarlierGoal): string {
  const facts = [
    `until ${formatTime(endedAt)}`,
    formatDollars(cost),
    reviewCost && `review ${formatDollars(reviewCost)}`,
    changes,
    changes && diffFile,
  ];
  return `${verdict === "open" ? "left open" : verdict}: ${oneLine(text, 80)} (${facts.filter(Boolean).join(", ")})`;
}
