import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { formatTime, formatTokens } from "../../../lib/units.ts";
import type { StoredEvent } from "../../../store/events.ts";
import { type Row, useFeed } from "../feed.ts";
import type { AgentProps } from "../hooks.ts";
import { Code, Empty, Problem, Segments } from "../parts/basics.tsx";
import { Diff, Patch } from "../parts/diff.tsx";
import { useLookup } from "../reading.ts";

const STEP = 60;
const TYPING_MS = 200;
/** Scrolled further than this, the owner is reading and not watching. */
const READING_PX = 200;
const FAILED_JOB = /^Job \d+ ended with (exit status [1-9]|killed)/;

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
  Failures: hasFailed,
};

export function Activity({ agent }: AgentProps): VNode {
  const [filter, setFilter] = useState("All");
  const [typed, setTyped] = useState("");
  const [query, setQuery] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setQuery(typed), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const { rows, feed } = useFeed(agent.name, query ? 1000 : 200, query || undefined);
  const [count, setCount] = useState(STEP);
  const holdsQuery = (row: Row): boolean => !!row.matches || textOf(row).toLowerCase().includes(query.toLowerCase());
  const matches = (row: Row): boolean =>
    (!!FILTERS[filter]?.(row) && holdsQuery(row)) || (row.kind === "call" && row.children.some(matches));
  const { shown: matching, newer, showNewer } = useHeldWhileRead(rows.filter(matches), `${filter} ${query}`);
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
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </div>
      {newer > 0 && (
        <button type="button" class="primary floating" onClick={showNewer}>
          Show {newer} newer
        </button>
      )}
      <div class="card flush">
        <Rows agent={agent.name} rows={matching.slice(0, count)} />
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

/** New rows come on top, so they wait while one is open or the page is scrolled down. */
function useHeldWhileRead(rows: Row[], subject: string): { shown: Row[]; newer: number; showNewer: () => void } {
  const top = useRef<{ subject: string; key?: string }>({ subject });
  const [, redraw] = useState(0);
  const isReading = scrollY > READING_PX || !!document.querySelector(".feed details[open]");
  const held = isReading && top.current.subject === subject ? rows.findIndex(({ key }) => key === top.current.key) : 0;
  const newer = Math.max(0, held);
  top.current = { subject, key: rows[newer]?.key };
  const showNewer = (): void => {
    top.current = { subject };
    scrollTo(0, 0);
    redraw(Date.now());
  };
  return { shown: rows.slice(newer), newer, showNewer };
}

export function RecentActivity({ agent }: { agent: string }): VNode {
  const { rows, feed } = useFeed(agent, 20);
  return feed.loaded && !rows.length ? <Empty title="Nothing yet" /> : <Rows agent={agent} rows={rows.slice(0, 7)} />;
}

function Rows({ agent, rows }: { agent: string; rows: Row[] }): VNode {
  return (
    <ol class="feed">
      {rows.map((row) => (
        <Entry key={row.key} agent={agent} row={row} />
      ))}
    </ol>
  );
}

function Entry({ agent, row }: { agent: string; row: Row }): VNode {
  const [open, setOpen] = useState(false);
  if (row.kind === "event" && row.event.kind === "handoff") return <li class="divider">{textOf(row)}</li>;
  const isCall = row.kind === "call";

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
          <time title={formatTime(row.at)}>
            {formatTime(row.at).slice(5)}
            {row.generation !== undefined && ` · gen. ${row.generation}`}
          </time>
          <span class={`tag ${isCall ? "" : "talk"}`}>{tagOf(row)}</span>
          <span class={`subject ${isCall ? "mono" : ""}`}>{isCall ? subjectOf(row.call.label) : textOf(row)}</span>
          {hasFailed(row) && <span class="badge state-blocked">failed</span>}
          {isCall && !row.ended && <span class="badge state-working">running</span>}
        </summary>
        {open && (
          <div class="stack detail">
            {ids.map(([title, id]) => id && <Whole key={id} agent={agent} title={title} id={id} />)}
          </div>
        )}
      </details>
      {isCall && row.children.length > 0 && <Rows agent={agent} rows={row.children} />}
    </li>
  );
}

function Whole({ agent, title, id }: { agent: string; title: string; id: number }): VNode {
  const { data: event, error } = useLookup("event", { id, agent }, "nothing");
  const edit = event?.kind === "call" ? event.data.edit : undefined;
  const patch = event?.kind === "result" ? event.data.patch : undefined;
  return (
    <div>
      {title && <p class="label">{edit || patch ? "Change" : title}</p>}
      <Problem text={error} />
      {edit ? (
        <Diff {...edit} />
      ) : patch ? (
        <Patch text={patch} />
      ) : (
        event && <Code>{sayingOf(event) || "(nothing)"}</Code>
      )}
    </div>
  );
}

function hasFailed(row: Row): boolean {
  if (row.kind === "call") return !!row.result?.data.failed;
  return row.event.kind === "message" && row.event.data.sender === "job" && FAILED_JOB.test(row.event.data.text);
}

/** The label without its tool. Of a long path, the end says most. */
function subjectOf(label: string): string {
  return label.replace(/^\S+ ?/, "").replace(/^(?:\/[^/ ]+){2,}((?:\/[^/]+){3})$/, "…$1");
}

function tagOf(row: Row): string {
  if (row.kind === "call") return row.call.tool.replace(/^mcp__(relaygent__)?/, "");
  if (row.event.kind !== "message") return row.event.kind;
  const { sender, source, isAsk } = row.event.data;
  const from = (sender === "peer" && source) || sender.replace("owner", "you");
  return isAsk ? `${from} ${from === "you" ? "ask" : "asks"} ${row.event.agent}` : from;
}

function textOf(row: Row): string {
  return row.kind === "call" ? row.call.label : sayingOf(row.event);
}

function sayingOf({ kind, data, generation }: StoredEvent): string {
  if (kind === "handoff") return `Generation ${generation} handed off at ${formatTokens(data.tokens)} tokens`;
  return "text" in data ? data.text : "";
}
