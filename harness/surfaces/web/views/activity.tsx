import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { formatTime, formatTokens } from "../../../lib/units.ts";
import type { StoredEvent } from "../../../store/events.ts";
import { type Row, useFeed } from "../feed.ts";
import { useVerb, type ViewProps } from "../hooks.ts";
import { Code, Empty, Problem, Segments } from "../parts/basics.tsx";
import { Diff } from "../parts/diff.tsx";
import { routeOf } from "../route.ts";

const STEP = 60;

const isCallOf =
  (tools: RegExp) =>
  (row: Row): boolean =>
    row.kind === "call" && tools.test(row.call.tool);
const FILTERS: Record<string, (row: Row) => boolean> = {
  All: () => true,
  Commands: isCallOf(/^Bash$|__job$/),
  Edits: isCallOf(/Edit$|^Write$/),
  Reads: isCallOf(/^(Read|Grep|Glob|Web\w+)$|__search$/),
  Talk: (row) => row.kind === "event",
  Failures: (row) => row.kind === "call" && !!row.result?.data.failed,
};

export function Activity({ agent }: ViewProps): VNode {
  const { rows, feed } = useFeed(agent.name, 200);
  const [filter, setFilter] = useState("All");
  const [query, setQuery] = useState("");
  const [count, setCount] = useState(STEP);
  const matches = (row: Row): boolean =>
    (!!FILTERS[filter]?.(row) && textOf(row).toLowerCase().includes(query.toLowerCase())) ||
    (row.kind === "call" && row.children.some(matches));
  const matching = rows.filter(matches);
  const hasMore = matching.length > count || feed.hasOlder;
  const bottom = useRef<HTMLParagraphElement>(null);
  useEffect(() => {
    const observer = new IntersectionObserver(
      ([entry]) => {
        if (entry?.isIntersecting && matching.length > count) setCount(count + STEP);
        else if (entry?.isIntersecting) feed.readOlder();
      },
      { rootMargin: "400px" },
    );
    if (bottom.current) observer.observe(bottom.current);
    return () => observer.disconnect();
  }, [count, feed.events[0]?.id, hasMore, filter, query, matching.length > count]);
  return (
    <div class="stack">
      <div class="row">
        <Segments label="Filter" names={Object.keys(FILTERS)} chosen={filter} onChoose={setFilter} />
        <input
          type="search"
          aria-label="Filter by text"
          placeholder="Filter by text"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
      </div>
      <div class="card flush">
        <Rows rows={matching.slice(0, count)} />
        {hasMore && (
          <p ref={bottom} class="empty">
            Reading further back…
          </p>
        )}
        {feed.loaded && !hasMore && !matching.length && (
          <Empty title={rows.length ? "Nothing matches" : "Nothing yet"}>
            Each tool call shows here as it happens.
          </Empty>
        )}
      </div>
    </div>
  );
}

export function RecentActivity({ agent }: { agent: string }): VNode {
  const { rows, feed } = useFeed(agent, 20);
  return feed.loaded && !rows.length ? <Empty title="Nothing yet" /> : <Rows rows={rows.slice(0, 7)} />;
}

function Rows({ rows }: { rows: Row[] }): VNode {
  return (
    <ol class="feed">
      {rows.map((row) => (
        <Entry key={row.key} row={row} />
      ))}
    </ol>
  );
}

function Entry({ row }: { row: Row }): VNode {
  const [open, setOpen] = useState(false);
  if (row.kind === "event" && row.event.kind === "handoff") return <li class="divider">{textOf(row)}</li>;
  const isCall = row.kind === "call";
  const failed = isCall && row.result?.data.failed;
  const ids = isCall
    ? ([
        ["Input", row.input],
        ["Output", row.result?.id],
      ] as const)
    : ([["", row.event.id]] as const);
  return (
    <li>
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <time title={formatTime(row.at)}>{formatTime(row.at).slice(11)}</time>
          <span class={`tag ${isCall ? "" : "talk"}`}>{tagOf(row)}</span>
          <span class={`subject ${isCall ? "mono" : ""}`}>{isCall ? subjectOf(row.call.label) : textOf(row)}</span>
          {failed && <span class="badge state-blocked">failed</span>}
          {isCall && !row.ended && <span class="badge state-working">running</span>}
        </summary>
        {open && (
          <div class="stack detail">{ids.map(([title, id]) => id && <Whole key={id} title={title} id={id} />)}</div>
        )}
      </details>
      {isCall && row.children.length > 0 && <Rows rows={row.children} />}
    </li>
  );
}

function Whole({ title, id }: { title: string; id: number }): VNode {
  const { data: event, error } = useVerb("event", { id, agent: routeOf(location.pathname).agent }, "nothing");
  const edit = event?.kind === "call" ? event.data.edit : undefined;
  return (
    <div>
      {title && <p class="label">{edit ? "Change" : title}</p>}
      <Problem text={error} />
      {edit ? <Diff {...edit} /> : event && <Code>{sayingOf(event) || "(nothing)"}</Code>}
    </div>
  );
}

/** The label without its tool. Of a long path, the end says most. */
function subjectOf(label: string): string {
  return label.replace(/^\S+ ?/, "").replace(/^(?:\/[^/ ]+){2,}((?:\/[^/]+){3})$/, "…$1");
}

function tagOf(row: Row): string {
  if (row.kind === "call") return row.call.tool.replace(/^mcp__(relaygent__)?/, "");
  return row.event.kind === "message" ? row.event.data.sender.replace("owner", "you") : row.event.kind;
}

function textOf(row: Row): string {
  return row.kind === "call" ? row.call.label : sayingOf(row.event);
}

function sayingOf({ kind, data, generation }: StoredEvent): string {
  if (kind === "handoff") return `Generation ${generation} handed off at ${formatTokens(data.tokens)} tokens`;
  return "text" in data ? data.text : "";
}
