import type { VNode } from "preact";
import { formatTime, formatTokens } from "../../../lib/units.ts";
import type { ResultOf } from "../../../verbs/index.ts";
import type { AgentStatus } from "../../../verbs/status.ts";

const BANDS: Record<string, string> = {
  asleep: "asleep",
  finished: "asleep",
  blocked: "blocked",
  paused: "blocked",
  down: "down",
  stopped: "down",
};

/** Fill over time. The drawing stretches to its box, so its labels are HTML and keep their size. */
export function Sawtooth({
  timeline,
  context,
}: {
  timeline: ResultOf<"timeline">;
  context: AgentStatus["context"];
}): VNode {
  const { since, until, points, states } = timeline;
  const top = Math.max(context.limit, ...points.map(({ tokens }) => tokens));
  const x = (at: number): number => (100 * (at - since)) / Math.max(1, until - since);
  const y = (tokens: number): number => 100 - (100 * tokens) / top;
  const teeth = [...new Set(points.map(({ generation }) => generation))].map((generation) =>
    points.filter((point) => point.generation === generation),
  );
  return (
    <figure class="chart">
      <div class="plot">
        {[context.handoff, context.converge, 0].map(
          (level) =>
            level !== null && (
              <span key={level} class="level" style={{ top: `${y(level)}%` }}>
                {formatTokens(level)}
              </span>
            ),
        )}
        <svg
          viewBox="0 0 100 100"
          preserveAspectRatio="none"
          role="img"
          aria-label={`Context fill over ${teeth.length} generations`}
        >
          {states.map(({ at, state, cause }, index) => {
            const band = cause === "limit" ? "limited" : BANDS[state];
            return (
              band && (
                <rect
                  key={index}
                  class={`use-${band}`}
                  x={x(at)}
                  width={Math.max(0, x(states[index + 1]?.at ?? until) - x(at))}
                  height="100"
                />
              )
            );
          })}
          {[context.converge, context.handoff].map(
            (level) => level && <path key={level} class="rule" d={`M0 ${y(level)}H100`} />,
          )}
          {teeth.map((tooth, index) => {
            const line = tooth.map(({ at, tokens }) => `${x(at)} ${y(tokens)}`).join("L");
            const end = x(teeth[index + 1]?.[0]?.at ?? until);
            return (
              <g key={index}>
                <path class="area" d={`M${x(tooth[0]?.at ?? 0)} 100L${line}H${end}V100Z`} />
                <path class="tooth" d={`M${line}H${end}`} />
                {teeth[index + 1] && <path class="handoff" d={`M${end} 100V${y(tooth.at(-1)?.tokens ?? 0)}`} />}
              </g>
            );
          })}
        </svg>
      </div>
      <div class="axis">
        <span>{formatTime(since)}</span>
        <span>now</span>
      </div>
      <figcaption class="legend">
        <span class="key use-working">fill</span>
        <span class="key handoff">handoff</span>
        <span class="key use-asleep">asleep</span>
        <span class="key use-limited">limited</span>
        <span class="key use-blocked">blocked or paused</span>
        <span class="key use-down">down</span>
      </figcaption>
    </figure>
  );
}
