import type { VNode } from "preact";
import type { CriterionDetail, CriterionStatus, GoalStatus } from "../../../goal/status.ts";
import { tail } from "../../../lib/text.ts";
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

/** More criteria than this are folded away, so that what follows them stays in sight. */
const UNFOLDED = 6;
const SUSPECTS = 5;
const NOTES = 2;

/** What the harness saw of a goal, and apart from that what the agent `said`. */
export function Verdict({ goal, said }: { goal: GoalStatus; said: string | null }): VNode {
  const criteria = byUrgency(goal.criteria);
  return (
    <section class="card stack verdict" aria-label="Verdict">
      <h2 class={`verdict-${goal.verdict}`}>Goal {headlineOf(goal)}</h2>
      {goal.suspects.length > 0 && (
        <div class="notice">
          <strong>Suspect changes: {suspectCount(goal)}</strong>
          {firstOf(suspectLines(goal), SUSPECTS).map((line) => (
            <p key={line}>{line}</p>
          ))}
        </div>
      )}
      <Criteria criteria={criteria.slice(0, UNFOLDED)} />
      {criteria.length > UNFOLDED && (
        <details>
          <summary>{criteria.length - UNFOLDED} more</summary>
          <Criteria criteria={criteria.slice(UNFOLDED)} />
        </details>
      )}
      {firstOf(goal.notes, NOTES).map((note) => (
        <p key={note} class="muted">
          {note}
        </p>
      ))}
      {said && (
        <p class="said">
          <strong>The agent says:</strong> {said}
        </p>
      )}
    </section>
  );
}

function Criteria({ criteria }: { criteria: (CriterionStatus | CriterionDetail)[] }): VNode {
  return (
    <ul class="items">
      {criteria.map((each, index) => (
        <li key={index}>
          <div>
            {criterionText(each)}
            {"trend" in each && <Details criterion={each} />}
          </div>
          <span class={`badge result-${each.state}`}>{each.state}</span>
        </li>
      ))}
    </ul>
  );
}

function Details({ criterion }: { criterion: CriterionDetail }): VNode {
  const { state, stale, output, review } = criterion;
  return (
    <>
      <small>{[stale && "Seen on earlier files.", movementOf(criterion)].filter(Boolean).join(" ")}</small>
      {review && <small>The reviewer: {review.evidence}</small>}
      {state !== "pass" && output && (
        <details>
          <summary>Output</summary>
          <Code>{tail(output, 2000)}</Code>
        </details>
      )}
    </>
  );
}
