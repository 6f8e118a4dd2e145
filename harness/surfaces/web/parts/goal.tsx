import type { VNode } from "preact";
import type { CriterionDetail, CriterionStatus, GoalDetail, GoalStatus } from "../../../goal/status.ts";
import { tail } from "../../../lib/text.ts";
import { formatDollars, formatTime } from "../../../lib/units.ts";
import {
  byUrgency,
  criterionText,
  firstOf,
  headlineOf,
  movementOf,
  suspectCount,
  suspectLines,
} from "../../../verbs/goal-words.ts";
import { Code } from "./basics.tsx";
import { Trend } from "./trend.tsx";

/** More criteria than this are folded away, so that what follows them stays in sight. */
const UNFOLDED = { brief: 4, full: 6 };
const SUSPECTS = 5;
const NOTES = 2;

/** What the harness saw of a goal, and apart from that what the agent said. */
export function Verdict({ goal, isEvidence }: { goal: GoalDetail; isEvidence?: boolean }): VNode {
  return (
    <section class="card stack verdict" aria-label="Verdict" tabIndex={isEvidence ? 0 : undefined}>
      <h2 class={`verdict-${goal.verdict}`}>Goal {headlineOf(goal)}</h2>
      {goal.suspects.length > 0 && !isEvidence && (
        <div class="notice">
          <strong>Suspect changes: {suspectCount(goal)}</strong>
          {firstOf(suspectLines(goal), SUSPECTS).map((line) => (
            <p key={line}>{line}</p>
          ))}
        </div>
      )}
      <Criteria goal={goal} depth="full" showsOutput={isEvidence} />
      {firstOf(goal.notes, NOTES).map((note) => (
        <p key={note} class="muted">
          {note}
        </p>
      ))}
      {goal.said && (
        <p class="said">
          <strong>The agent says:</strong> {goal.said}
        </p>
      )}
      <GoalCost goal={goal} />
    </section>
  );
}

interface CriteriaProps {
  goal: GoalStatus | GoalDetail;
  depth: keyof typeof UNFOLDED;
  /** The output of a check that fails is open from the start. */
  showsOutput?: boolean;
}

export function Criteria({ goal, depth, showsOutput }: CriteriaProps): VNode {
  const criteria = byUrgency<CriterionStatus | CriterionDetail>(goal.criteria);
  const unfolded = UNFOLDED[depth];
  const list = (some: typeof criteria): VNode => (
    <ul class={`items criteria ${depth}`}>
      {some.map((each, index) => (
        <li key={index}>
          <span class={`badge result-${each.state}`}>{each.state}</span>
          <div>
            {criterionText(each)}
            {"trend" in each && each.kind === "measure" && <Trend criterion={each} />}
            {"trend" in each && depth === "full" && <Evidence criterion={each} isOpen={showsOutput} />}
          </div>
        </li>
      ))}
    </ul>
  );
  return (
    <>
      {list(criteria.slice(0, unfolded))}
      {criteria.length > unfolded && (
        <details>
          <summary>{criteria.length - unfolded} more</summary>
          {list(criteria.slice(unfolded))}
        </details>
      )}
    </>
  );
}

export function GoalCost({ goal: { cost, reviewCost, budget, until } }: { goal: GoalDetail }): VNode {
  return <Spent name="Cost" spent={cost + reviewCost} budget={budget} remark={until && `until ${formatTime(until)}`} />;
}

interface SpentProps {
  name: string;
  spent: number;
  budget: number | null;
  remark?: string | 0 | null;
}

export function Spent({ name, spent, budget, remark }: SpentProps): VNode {
  const amount = `${formatDollars(spent)}${budget ? ` of ${formatDollars(budget)}` : ""}`;
  return (
    <p class="spent">
      <span>{[`${name} ${amount}`, remark].filter(Boolean).join(" · ")}</span>
      {!!budget && (
        <span class="bar" aria-hidden="true">
          <span
            class={spent < budget ? "filled" : "filled over"}
            style={{ width: `${Math.min(100, (100 * spent) / budget)}%` }}
          />
        </span>
      )}
    </p>
  );
}

function Evidence({ criterion, isOpen }: { criterion: CriterionDetail; isOpen?: boolean }): VNode {
  const { state, stale, output, review } = criterion;
  return (
    <>
      <small>{[stale && "Seen on earlier files.", movementOf(criterion)].filter(Boolean).join(" ")}</small>
      {review && <small>The reviewer: {review.evidence}</small>}
      {output && (
        <details open={isOpen && state !== "pass"}>
          <summary>Output</summary>
          <Code>{tail(output, 2000)}</Code>
        </details>
      )}
    </>
  );
}
