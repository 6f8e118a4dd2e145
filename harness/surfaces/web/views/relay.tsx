import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { formatDollars, formatDuration, formatTime, formatTokens } from "../../../lib/units.ts";
import { useNow, useVerb, type ViewProps } from "../hooks.ts";
import { Card, Code, Empty, Segments } from "../parts/basics.tsx";
import { Patch } from "../parts/diff.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Sawtooth } from "../parts/sawtooth.tsx";
import { hrefOf } from "../route.ts";

export function Relay({ agent, rest }: ViewProps): VNode {
  const { name, generation, context, state } = agent;
  const [span, setSpan] = useState(20);
  const now = useNow();
  const timeline = useVerb(
    "timeline",
    { agent: name, generations: span },
    "nothing",
    `${generation} ${state} ${context.percent} ${Math.floor(now / 30_000)}`,
  ).data;
  const generations = useVerb("history", { agent: name, limit: span }, "nothing", generation).data ?? [];
  const chosen = Number(rest) || Math.max(1, generation - 1);
  const spans = (
    <select
      aria-label="Generations shown"
      value={span}
      onChange={(event) => setSpan(Number(event.currentTarget.value))}
    >
      {[5, 20, 100, 500].map((count) => (
        <option key={count} value={count}>
          Last {count}
        </option>
      ))}
    </select>
  );
  return (
    <div class="stack wide">
      <Card title="Context over time" action={spans}>
        {timeline?.points.length === 0 ? (
          <Empty title="No readings yet">The chart begins with the first reply.</Empty>
        ) : (
          timeline && <Sawtooth timeline={timeline} context={context} />
        )}
      </Card>
      <div class="split">
        <nav class="card flush list" aria-label="Generations">
          {generations.toReversed().map((each) => (
            <a
              key={each.generation}
              href={hrefOf(name, "relay", String(each.generation))}
              aria-current={each.generation === chosen ? "true" : undefined}
            >
              <span>
                Generation {each.generation}
                <span class="muted">
                  {formatDollars(timeline?.costs.find((cost) => cost.generation === each.generation)?.cost ?? 0)}
                </span>
              </span>
              <small>
                {formatTime(each.startedAt).slice(5)} ·{" "}
                {each.endedAt
                  ? `${formatDuration(each.endedAt - each.startedAt)} · ${formatTokens(each.tokens ?? 0)} · ${each.reason}`
                  : "current"}
              </small>
            </a>
          ))}
        </nav>
        <Generation agent={name} generation={chosen} current={generation} />
      </div>
    </div>
  );
}

function Generation({ agent, generation, current }: { agent: string; generation: number; current: number }): VNode {
  const [tab, setTab] = useState("Letter");
  const { data, error } = useVerb("generation", { agent, generation }, "nothing", current);
  const tabs = <Segments names={["Letter", "Packet", "Changes"]} chosen={tab} onChoose={setTab} />;
  return (
    <Card title={`Generation ${generation}`} action={tabs}>
      {error && <Empty title={error} />}
      {data &&
        tab === "Letter" &&
        (data.letter ? (
          <Markdown text={data.letter} agent={agent} />
        ) : (
          <Empty title="No letter yet">It is written when this generation hands off.</Empty>
        ))}
      {data &&
        tab === "Packet" &&
        (data.packet ? (
          <Code>{data.packet}</Code>
        ) : (
          <Empty title="No packet yet">It is made when the session starts.</Empty>
        ))}
      {data && tab === "Changes" && <Changes agent={agent} generation={generation} />}
    </Card>
  );
}

function Changes({ agent, generation }: { agent: string; generation: number }): VNode | null {
  const { data, error } = useVerb("diff", { agent, generation }, "nothing");
  if (error || data?.diff === "") return <Empty title={error ? "No checkpoint" : "It changed no file"}>{error}</Empty>;
  return data ? <Patch text={data.diff} /> : null;
}
