import type { CriterionDetail, CriterionStatus, EarlierGoal, GoalDetail, GoalStatus } from "../../goal/status.ts";
import { bullets, clip, oneLine, paragraphs, tail } from "../../lib/text.ts";
import { formatTime } from "../../lib/units.ts";
import {
  criterionText,
  earlierLine,
  goalFacts,
  headlineOf,
  movementOf,
  suspectCount,
  suspectLines,
} from "../../verbs/goal-words.ts";
import { type Colour, indent, paint, table } from "../output.ts";

const OUTPUT_LINES = 8;
const VERDICT_COLOURS: Record<GoalStatus["verdict"], Colour> = {
  open: "blue",
  verified: "green",
  unverified: "yellow",
  "given-up": "red",
};
const STATE_COLOURS: Record<CriterionStatus["state"], Colour> = { pass: "green", fail: "red", unknown: "yellow" };

export function paintedVerdict(goal: GoalStatus): string {
  return paint(VERDICT_COLOURS[goal.verdict], headlineOf(goal));
}

/** As wide as the longest state, so that what follows lines up. */
export function paintedResult({ state }: CriterionStatus): string {
  return paint(STATE_COLOURS[state], state.padEnd("unknown".length));
}

export function goalView(goal: GoalDetail & { earlier?: EarlierGoal[] }): string {
  const { agent, text, startedAt, firstGeneration, suspects, notes, withdrawn, said, earlier = [] } = goal;
  const section = (title: string, lines: string[]): string | false =>
    lines.length > 0 && `${paint("bold", title)}\n${bullets(lines)}`;
  const began = startedAt ? [["since", `${formatTime(startedAt)}, generation ${firstGeneration}`]] : [];
  const accept = `relaygent goal${agent === "main" ? "" : ` --agent ${agent}`} --accept PATH`;
  return paragraphs(
    `${paint("bold", agent)}  ${paintedVerdict(goal)}\n${text}`,
    criteriaView(goal),
    section(`Suspect changes: ${suspectCount(goal)}`, suspectLines(goal)),
    suspects.some(({ acceptedBy }) => !acceptedBy) && `\`${accept}\` accepts one as it is now.`,
    section("The harness notes", notes),
    section(
      "Checks that the agent withdrew",
      withdrawn.map(({ command, reason }) => `${oneLine(command, 200)}. It says: ${oneLine(reason, 300)}`),
    ),
    said && `${paint("bold", "The agent says")}\n${quoted(clip(said, 2000))}`,
    table([...goalFacts(goal), ...began].map(([name = "", value = ""]) => [paint("dim", name), value])),
    section("Earlier goals", earlier.map(earlierLine)),
  );
}

export function criteriaView({ agent, criteria }: GoalDetail): string {
  const remedy = agent === "main" ? " Add one with `relaygent goal --done-when CMD`." : "";
  return criteria.map(criterionView).join("\n") || `The goal has no criteria, so it cannot be verified.${remedy}`;
}

function criterionView(criterion: CriterionDetail): string {
  const { state, text, command, stale, output, review } = criterion;
  const end = tail(output.trimEnd().split("\n").slice(-OUTPUT_LINES).join("\n"), 1000);
  const details = [
    command && command !== text && paint("dim", `$ ${command}`),
    movementOf(criterion),
    state !== "pass" && end && quoted(end),
    review && `The reviewer found it ${review.met ? "met" : "not met"}:\n${quoted(clip(review.evidence, 1000))}`,
  ].flatMap((line) => (line ? indent(line, " ".repeat(9)) : []));
  const heading = `${paintedResult(criterion)}  ${criterionText(criterion)}${stale ? paint("dim", ", on earlier files") : ""}`;
  return [heading, ...details].join("\n");
}

/** Text of a command or an agent must not pass for a line of ours. */
function quoted(text: string): string {
  return text.replace(/^/gm, `${paint("dim", "│")} `);
}
