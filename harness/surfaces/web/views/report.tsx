import type { VNode } from "preact";
import { oneLine } from "../../../lib/text.ts";
import { formatDollars, formatDuration, formatTime } from "../../../lib/units.ts";
import { earlierLine, goalFacts } from "../../../verbs/goal-words.ts";
import { useVerb, type ViewProps } from "../hooks.ts";
import { Card, Empty, Problem, Segments, Stat } from "../parts/basics.tsx";
import { Verdict } from "../parts/goal.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { hrefOf, navigate } from "../route.ts";

const PERIODS: Record<string, string> = { Day: "1d", Week: "7d", Month: "30d", All: "all" };
const LISTED = 50;

export function Report({ agent, rest }: ViewProps): VNode {
  const since = rest || "7d";
  const version = `${agent.generation} ${agent.state}`;
  const { data: report, error } = useVerb("report", { agent: agent.name, since }, "nothing", version);
  const days = useVerb("usage", { since }, "nothing", version).data?.days.slice(-14) ?? [];
  const names = Object.keys(PERIODS);
  const choose = (name: string): void => navigate(hrefOf(agent.name, "report", PERIODS[name]));
  const chosen = names.find((name) => PERIODS[name] === since);
  const periods = <Segments label="Period" names={names} chosen={chosen} onChoose={choose} />;
  if (!report) {
    return (
      <div class="stack wide">
        {periods}
        <Problem text={error} />
      </div>
    );
  }
  // A node with an older release reports no goal.
  const { goal, earlierGoals = [] } = report as Partial<typeof report>;
  const spent = Object.entries(report.time).filter(([, ms]) => ms > 0);
  const dearest = Math.max(...days.map(({ cost }) => cost), 0.0001);
  const points = (list: typeof report.decisions): string[] =>
    list.toReversed().map(({ generation, text }) => `${text} (generation ${generation})`);
  return (
    <div class="stack wide">
      {periods}
      {goal && <Verdict goal={goal} said={goal.said} />}
      <dl class="card stats">
        <Stat label="Period" value={formatDuration(report.until - report.since)} />
        <Stat label="Handoffs" value={report.handoffs} />
        <Stat label="Commits" value={report.commits.length} />
        <Stat label="Estimated cost" value={formatDollars(report.usage.cost)} />
      </dl>
      <div class="columns">
        <Card title="Where the time went">
          <div class="shares" aria-hidden="true">
            {spent.map(([use, ms]) => (
              <span key={use} class={`use-${use}`} style={{ flexGrow: ms }} />
            ))}
          </div>
          <p class="legend">
            {spent.map(([use, ms]) => (
              <span key={use} class={`key use-${use}`}>
                {use} {formatDuration(ms)}
              </span>
            ))}
          </p>
        </Card>
        <Card title="Cost by day">
          {!days.length && <Empty title="Nothing was spent" />}
          {days.map(({ name, cost }) => (
            <p key={name} class="day">
              <span class="muted">{name.slice(5)}</span>
              <span>
                <span class="use-working" style={{ width: `${(100 * cost) / dearest}%` }} />
              </span>
              <span>{formatDollars(cost)}</span>
            </p>
          ))}
        </Card>
        <Lines title="Waiting for you" lines={[...report.questions, ...report.alerts].map(({ text }) => text)} />
        {goal && <Lines title="This goal" lines={goalFacts(goal).map(([name, value]) => `${name}: ${value}`)} />}
        <Lines title="Earlier goals" lines={earlierGoals.map(earlierLine)} />
        <Lines
          title="What the agent said when it finished"
          lines={report.finished.map(({ at, summary }) => `${formatTime(at)}: ${summary}`)}
        />
        <Lines
          title="Changes of the intent"
          lines={report.intentChanges
            .toReversed()
            .map(({ at, outcome, text }) => `${formatTime(at)}, ${outcome}: ${oneLine(text, 500)}`)}
        />
        {report.standing && (
          <Card title={`Where generation ${report.standing.generation} left it`}>
            <Markdown text={`${report.standing.state}\n\n**Next:** ${report.standing.next}`} agent={agent.name} />
          </Card>
        )}
        <Lines title="Decisions" lines={points(report.decisions)} />
        <Lines title="Dead ends" lines={points(report.deadEnds)} />
        <Lines title="Commits" lines={report.commits} mono />
        <Lines title="Changed files" lines={report.changedFiles} mono />
      </div>
    </div>
  );
}

function Lines({ title, lines, mono }: { title: string; lines: string[]; mono?: boolean }): VNode | null {
  if (!lines.length) return null;
  return (
    <Card title={title}>
      <ul class={`items ${mono ? "mono" : ""}`}>
        {lines.slice(0, LISTED).map((line, index) => (
          <li key={index}>{line}</li>
        ))}
        {lines.length > LISTED && <li class="muted">and {lines.length - LISTED} more</li>}
      </ul>
    </Card>
  );
}
