import type { VNode } from "preact";

import { clip } from "../../../lib/text.ts";
import { formatDollars } from "../../../lib/units.ts";
import {
  agentsOf,
  completed,
  laterSections,
  leadingSections,
  periodOf,
  rounded,
  type Section,
  timeOf,
  titleOf,
} from "../../../verbs/report-words.ts";
import type { AgentProps, HomeProps } from "../hooks.ts";
import { Card, Empty, Problem, Segments } from "../parts/basics.tsx";
import { Verdict } from "../parts/goal.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { useLookup, useVerb } from "../reading.ts";
import { hrefOf, navigate } from "../route.ts";

const PERIODS: Record<string, string> = { Day: "1d", Week: "7d", Month: "30d", All: "all" };
const LISTED = 50;
/** So many lines of each leading section stay in sight together. */
const UNFOLDED = 3;
const ROW_CHARS = 110;
/** A month touches 31 days. Any before those share one bar. */
const DAYS = 31;

/** Of one agent, or of all. */
export function Report({ agent, route }: HomeProps & Partial<AgentProps>): VNode {
  const since = route.rest || "7d";
  const about = agent?.name;
  const { data, error } = useLookup("report", { agent: about, since }, "rarely");
  const names = Object.keys(PERIODS);
  const choose = (name: string): void => navigate(hrefOf(about, "report", PERIODS[name]));
  const chosen = names.find((name) => PERIODS[name] === since);
  const report = data && completed(data);
  const controls = (
    <div class="row">
      <Segments label="Period" names={names} chosen={chosen} onChoose={choose} />
      {report && <span class="muted">{`${titleOf(report)}, ${periodOf(report)}`}</span>}
      {about && <a href={hrefOf(undefined, "report", route.rest)}>All agents</a>}
    </div>
  );
  if (!report) {
    return (
      <div class="stack wide">
        {controls}
        <Problem text={error} />
      </div>
    );
  }
  const { goal, standing } = report;
  const [byAgent, time] = [agentsOf(report), timeOf(report)];
  return (
    <div class="stack wide">
      {controls}
      <div class="card leading">
        {leadingSections(report).map((section, index) => (
          <Leading key={index} {...section} />
        ))}
      </div>
      {goal?.criteria.length > 0 && <Verdict goal={goal} />}
      <div class="columns">
        {report.agents.length > 0 && (
          <Card title={byAgent.title}>
            <ul class="items">
              {byAgent.rows.map(({ agent: one, name, text }) => (
                <li key={name}>
                  {one && !about ? <a href={hrefOf(one, "report", route.rest)}>{name}</a> : <span>{name}</span>}
                  <span>{text}</span>
                </li>
              ))}
            </ul>
          </Card>
        )}
        <Card title={time.title}>
          <div class="shares" aria-hidden="true">
            {Object.entries(report.time).map(
              ([use, ms]) => ms > 0 && <span key={use} class={`use-${use}`} style={{ flexGrow: ms }} />,
            )}
          </div>
          <p class="legend">
            {time.uses.map(([use, text]) => (
              <span key={use} class={`key use-${use}`}>
                {use} {text}
              </span>
            ))}
          </p>
        </Card>
        {!about && <CostByDay since={since} />}
        {standing && (
          <Card title={`Where generation ${standing.generation} of ${report.agent} left it`}>
            <Markdown text={`${standing.state}\n\n**Next:** ${standing.next}`} />
          </Card>
        )}
        {laterSections(report).map(({ title, lines }) => (
          <Card key={title} title={title}>
            <Lines lines={lines} />
          </Card>
        ))}
      </div>
    </div>
  );
}

function Leading({ title, lines, brief }: Section): VNode {
  const shown = lines.length > UNFOLDED ? (brief?.slice(0, UNFOLDED + 2) ?? lines.slice(0, UNFOLDED - 1)) : lines;
  const isCut = shown !== lines || lines.some((line) => line.length > ROW_CHARS);
  return (
    <section>
      <h2>{title}</h2>
      <Lines lines={shown.map((line) => clip(line, ROW_CHARS))} />
      {isCut && (
        <details>
          <summary>In full</summary>
          <Lines lines={lines} />
        </details>
      )}
    </section>
  );
}

function CostByDay({ since }: { since: string }): VNode {
  const { data } = useVerb("usage", { since }, "rarely");
  const all = data?.days.map(({ name, cost }): [string, number] => [name.slice(5), 100 * cost]) ?? [];
  const earlier = all.slice(0, -DAYS).reduce((sum, [, cents]) => sum + cents, 0);
  const days = rounded([["earlier", earlier], ...all.slice(-DAYS)]);
  const dearest = Math.max(...days.map(([, cents]) => cents));
  return (
    <Card title="Cost by day">
      {data && !days.length && <Empty title="Nothing was spent" />}
      {days.map(([name, cents]) => (
        <p key={name} class="day">
          <span class="muted">{name}</span>
          <span>
            <span class="use-working" style={{ width: `${(100 * cents) / dearest}%` }} />
          </span>
          <span>{formatDollars(cents / 100)}</span>
        </p>
      ))}
    </Card>
  );
}

function Lines({ lines }: Pick<Section, "lines">): VNode {
  return (
    <ul class="items">
      {lines.slice(0, LISTED).map((line, index) => (
        <li key={index}>{line}</li>
      ))}
      {lines.length > LISTED && <li class="muted">and {lines.length - LISTED} more</li>}
    </ul>
  );
}
