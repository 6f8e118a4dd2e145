import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatDollars, formatDuration, formatTime, formatTokens } from "../../../lib/units.ts";
import type { AgentProps } from "../hooks.ts";
import { Card, Code, Empty, Segments } from "../parts/basics.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Sawtooth } from "../parts/sawtooth.tsx";
import { useLookup, useVerb } from "../reading.ts";
import { hrefOf } from "../route.ts";

const SPANS = [5, 20, 100, 500, 5000];

export function Generations({ agent, route }: AgentProps): VNode {
  const { name, generation, context } = agent;
  const [span, setSpan] = useState(20);
  const timeline = useVerb("timeline", { agent: name, generations: span }, "slowly").last;
  const { last: generations = [], reload } = useVerb("history", { agent: name, limit: span }, "nothing");
  useLayoutEffect(() => void reload(), [generation, agent.ended]);
  // The letter that is being read stays when the next one is written.
  const [lastAtFirst] = useState(Math.max(1, generation - 1));
  const chosen = Number(route.rest) || lastAtFirst;
  const letter = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (route.rest) letter.current?.scrollIntoView();
  }, [route, !timeline]);
  const longer = span < generation && SPANS.find((count) => count > span);
  const spans = (
    <select
      aria-label="Generations shown"
      value={span}
      onChange={(event) => setSpan(Number(event.currentTarget.value))}
    >
      {SPANS.map((count) => (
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
                  ? [
                      formatDuration(each.endedAt - each.startedAt),
                      each.tokens && formatTokens(each.tokens),
                      each.reason,
                    ]
                      .filter(Boolean)
                      .join(" · ")
                  : "current"}
              </small>
            </a>
          ))}
          {longer && (
            <button type="button" class="quiet" onClick={() => setSpan(longer)}>
              Show earlier ones
            </button>
          )}
        </nav>
        <div ref={letter} class="letter">
          <Generation agent={name} generation={chosen} />
        </div>
      </div>
    </div>
  );
}

function Generation({ agent, generation }: { agent: string; generation: number }): VNode {
  const [tab, setTab] = useState("Letter");
  const { data, error } = useLookup("generation", { agent, generation }, "slowly");
  const tabs = (
    <div class="row">
      <Segments names={["Letter", "Packet"]} chosen={tab} onChoose={setTab} />
      <a href={hrefOf(agent, "review", String(generation))}>Changes</a>
    </div>
  );
  return (
    <Card title={`Generation ${generation}`} action={tabs}>
      {error && <Empty title={error} />}
      {data &&
        tab === "Letter" &&
        (data.letter ? (
          <Markdown text={data.letter} isFile />
        ) : (
          <Empty title="No letter">One is written when a generation hands off.</Empty>
        ))}
      {data &&
        tab === "Packet" &&
        (data.packet ? (
          <Code>{data.packet}</Code>
        ) : (
          <Empty title="No packet yet">It is made when the session starts.</Empty>
        ))}
    </Card>
  );
}
