import type { Criterion } from "./criteria.ts";
import type { CriterionState, Point } from "./results.ts";

/** A measure is judged by today's target, whatever that was when it was taken. */
export function stateOf(criterion: Criterion, { state, value }: Pick<Point, "state" | "value">): CriterionState {
  if (criterion.kind !== "measure" || value === null) return state;
  return (criterion.direction === "up" ? value >= criterion.target : value <= criterion.target) ? "pass" : "fail";
}

/** The last result of each generation. */
export function trendOf(criterion: Criterion, history: Point[]): Point[] {
  const last = new Map(history.map((point) => [point.generation, { ...point, state: stateOf(criterion, point) }]));
  return [...last.values()];
}

/** For one that fails now and once passed, the generations that may have broken it. */
export function regressionOf(criterion: Criterion, history: Point[]): { from: number; to: number } | null {
  const passed = history.findLastIndex((point) => stateOf(criterion, point) === "pass");
  const failed = history.slice(passed + 1).find((point) => stateOf(criterion, point) === "fail");
  const lastPass = history[passed];
  return lastPass && failed
    ? { from: Math.min(lastPass.generation + 1, failed.generation), to: failed.generation }
    : null;
}

/** When it last did better than ever before. Winning back what was lost is no gain. */
export function lastGainOf(criterion: Criterion, history: Point[]): Point | undefined {
  const sign = criterion.kind === "measure" && criterion.direction === "down" ? -1 : 1;
  const scoreOf = ({ state, value }: Point): number =>
    criterion.kind === "measure" ? (value === null ? -Infinity : sign * value) : Number(state === "pass");
  return history.reduce<Point | undefined>(
    (best, point) => (!best || scoreOf(point) > scoreOf(best) ? point : best),
    undefined,
  );
}
