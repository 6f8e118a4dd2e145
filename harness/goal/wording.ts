import { clip, tail } from "../lib/text.ts";
import type { CriterionDetail, CriterionStatus, GoalStatus } from "./status.ts";

const TREND_POINTS = 8;

/** The verdict with the count of the owner's criteria that pass. */
export function headlineOf({ verdict, criteria }: Pick<GoalStatus, "verdict" | "criteria">): string {
  const owners = criteria.filter(({ own }) => !own);
  const passed = owners.filter(({ state }) => state === "pass").length;
  const count =
    owners.length === 1
      ? `its criterion ${passed ? "passes" : "does not pass"}`
      : `${passed} of ${owners.length} criteria pass`;
  return `${verdict} (${owners.length ? count : "no criteria"})`;
}

/** A criterion in words, without its state. */
export function criterionText({ text, value, target, own, flaky, kind }: CriterionStatus): string {
  const remarks = [
    target && `${value === null ? "" : `now ${value}, `}${target}`,
    own && "the agent's own check",
    flaky && "flaky",
    kind === "sentence" && "for the reviewer",
    kind === "unreadable" && "cannot be read",
  ].filter(Boolean);
  return remarks.length ? `${text} (${remarks.join("; ")})` : text;
}

/** Its last results by generation, with the first, and where it broke. Empty while there is nothing to compare. */
export function trendText({ trend, regression }: Pick<CriterionDetail, "trend" | "regression">): string {
  const points = trend.map(({ value, state }) => String(value ?? state));
  const shown = points.length > TREND_POINTS ? [points[0], "…", ...points.slice(1 - TREND_POINTS)] : points;
  const { from, to } = regression ?? {};
  const broke =
    regression &&
    `It last passed before generation ${from}, and broke in ${from === to ? `generation ${to}` : `generations ${from} to ${to}`}.`;
  return [points.length > 1 && `Trend: ${shown.join(" → ")}.`, broke].filter(Boolean).join(" ");
}

/** For an agent: a criterion's state and trend, and why it does not pass. */
export function describeCriterion(criterion: CriterionDetail, outputChars = 1500): string {
  const { state, command, text, stale, output, review } = criterion;
  const heading = `- ${state}${stale ? ", on earlier files" : ""}: ${criterionText(criterion)}`;
  const lines = [
    command !== null && command !== text && `Command: ${command}`,
    trendText(criterion),
    state !== "pass" &&
      (output.length > outputChars
        ? `${output.split("\n", 1)[0]?.slice(0, 200)}\n${tail(output, outputChars)}`
        : output),
    review && !review.met && `The reviewer: ${clip(review.evidence, outputChars)}`,
  ];
  return [heading, ...lines.flatMap((line) => (line ? line.replace(/^/gm, "  ") : []))].join("\n");
}
