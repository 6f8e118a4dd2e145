import type { FunctionComponent, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { formatDuration } from "../../lib/units.ts";
import { useSignal, useVerb, type ViewProps } from "./hooks.ts";
import { Empty, Problem, StateBadge } from "./parts/basics.tsx";
import { Icon, type IconName } from "./parts/icons.tsx";
import { hrefOf, useRoute } from "./route.ts";
import { Activity } from "./views/activity.tsx";
import { Chat } from "./views/chat.tsx";
import { Fleet } from "./views/fleet.tsx";
import { Intent } from "./views/intent.tsx";
import { Knowledge } from "./views/knowledge.tsx";
import { Now, needsOwner } from "./views/now.tsx";
import { Plan } from "./views/plan.tsx";
import { Relay } from "./views/relay.tsx";
import { Report } from "./views/report.tsx";
import { Rooms } from "./views/rooms.tsx";
import { Terminal } from "./views/terminal.tsx";

const VIEWS: [name: IconName, title: string, view: FunctionComponent<ViewProps>][] = [
  ["now", "Now", Now],
  ["activity", "Activity", Activity],
  ["chat", "Chat", Chat],
  ["fleet", "Fleet", Fleet],
  ["rooms", "Rooms", Rooms],
  ["relay", "Relay", Relay],
  ["knowledge", "Knowledge", Knowledge],
  ["intent", "Intent", Intent],
  ["plan", "Plan", Plan],
  ["report", "Report", Report],
  ["terminal", "Terminal", Terminal],
];

export function App(): VNode {
  const route = useRoute();
  const { data: status, error } = useVerb("status", { all: true });
  const agent = status?.agents.find(({ name }) => name === route.agent);
  const [, title = "Not found", View] = VIEWS.find(([name]) => name === route.view) ?? [];
  const project = status?.project.split("/").at(-1) ?? "";
  const waiting = status?.alerts.filter(needsOwner).length ?? 0;
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${[title, project, "Relaygent"].filter(Boolean).join(" · ")}`;
  }, [waiting, title, project]);
  useEffect(
    () =>
      document
        .querySelectorAll(".side [aria-current]")
        .forEach((each) => each.scrollIntoView({ block: "nearest", inline: "center" })),
    [route.view, waiting, agent?.name],
  );

  return (
    <div class="shell">
      <header class="side">
        <a class="skip" href="#view">
          Skip to the view
        </a>
        <div class="brand">
          <span class="mark">
            <Icon name="relay" />
          </span>
          <span>
            <strong>Relaygent</strong>
            <small title={status?.project}>{project}</small>
          </span>
        </div>
        <nav aria-label="Views">
          {VIEWS.map(([name, label]) => (
            <a key={name} href={hrefOf(route.agent, name)} aria-current={name === route.view ? "page" : undefined}>
              <Icon name={name} />
              {label}
              {name === "now" && waiting > 0 && (
                <span class="count" title="Waiting for you">
                  {waiting}
                </span>
              )}
            </a>
          ))}
        </nav>
        <div class="agents">
          {status?.agents.map((each) => (
            <a
              key={each.name}
              href={hrefOf(each.name, route.view)}
              aria-current={each === agent && status.agents.length > 1 ? "true" : undefined}
            >
              {each.name} <StateBadge state={each.state} />
            </a>
          ))}
        </div>
      </header>
      <main id="view" tabIndex={-1}>
        <Outage />
        <h1>{title}</h1>
        <Problem text={error} />
        {status && agent && View && (
          <View key={`${agent.name} ${route.view}`} agent={agent} status={status} rest={route.rest} />
        )}
        {status && !(agent && View) && (
          <Empty title="There is no such page">
            <a href={hrefOf("main", "now")}>Go to Now</a>
          </Empty>
        )}
      </main>
    </div>
  );
}

function Outage(): VNode {
  const [outage, setOutage] = useState<{ since: number; until?: number } | undefined>(undefined);
  useSignal(({ type }) => {
    if (type === "offline") setOutage((known) => (known && !known.until ? known : { since: Date.now() }));
    if (type === "online") setOutage((known) => known && { ...known, until: Date.now() });
  });
  return (
    <div role="status" class="outage">
      {outage && !outage.until && <p class="banner bad">Offline. This is the last known state; reconnecting…</p>}
      {outage?.until && (
        <p class="banner">
          The page was offline for {formatDuration(Math.max(1000, outage.until - outage.since))} and has caught up.
          <button type="button" class="quiet" onClick={() => setOutage(undefined)}>
            Dismiss
          </button>
        </p>
      )}
    </div>
  );
}
