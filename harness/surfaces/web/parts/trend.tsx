import type { VNode } from "preact";
import type { CriterionDetail } from "../../../goal/status.ts";

/** A measure over the generations, with its target as a dotted line. The drawing stretches to its box. */
export function Trend({ criterion: { text, trend, target } }: { criterion: CriterionDetail }): VNode | null {
  const points = trend.flatMap(({ generation, value }) => (value === null ? [] : { generation, value }));
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last || first === last) return null;
  const aim = Number(target?.split(" ").at(-1));
  const values = [aim, ...points.map(({ value }) => value)];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const x = (generation: number): number =>
    (100 * (generation - first.generation)) / (last.generation - first.generation);
  const y = (value: number): number => 100 - (100 * (value - low)) / (high - low || 1);
  const line = points.map(({ generation, value }) => `${x(generation)} ${y(value)}`).join("L");
  return (
    <span class="trend">
      <small>{first.value}</small>
      <svg
        viewBox="0 0 100 100"
        preserveAspectRatio="none"
        role="img"
        aria-label={`${text}: from ${first.value} to ${last.value} by generation ${last.generation}`}
      >
        <path class="rule" d={`M0 ${y(aim)}H100`} />
        <path class="tooth" d={`M${line}`} />
      </svg>
      <small>
        {last.value} at gen. {last.generation}
      </small>
    </span>
  );
}
