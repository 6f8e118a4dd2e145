import type { FunctionComponent, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { AgentStatus, Status } from "../../verbs/status.ts";
import { type AgentProps, type HomeProps, useSignal } from "./hooks.ts";
import { Banners } from "./parts/banners.tsx";
import { Empty, StateBadge } from "./parts/basics.tsx";
import { Icon, type IconName } from "./parts/icons.tsx";
import { needsOwner } from "./parts/waiting.tsx";
import { useLookup, useVerb } from "./reading.ts";
import { hrefOf, type Route, useRoute } from "./route.ts";
import { Activity } from "./views/activity.tsx";
import { Chat } from "./views/chat.tsx";
import { Generations } from "./views/generations.tsx";
import { Knowledge } from "./views/knowledge.tsx";
import { Now } from "./views/now.tsx";
import { Overview } from "./views/overview.tsx";
import { Plan } from "./views/plan.tsx";
import { Report } from "./views/report.tsx";
import { Review } from "./views/review.tsx";
import { Rooms } from "./views/rooms.tsx";
import { Terminal } from "./views/terminal.tsx";

interface Page<Props> {
  view: string;
  title: string;
  View: FunctionComponent<Props>;
}

const HOME_PAGES: (Page<HomeProps> & { icon?: IconName })[] = [
  { view: "", title: "Overview", View: Overview, icon: "overview" },
  { view: "knowledge", title: "Knowledge", View: Knowledge, icon: "knowledge" },
  { view: "rooms", title: "Rooms", View: Rooms, icon: "rooms" },
  { view: "report", title: "Report", View: Report },
];

/** Those with one `tab` share it, and the first of them is where it leads. */
const AGENT_PAGES: (Page<AgentProps> & { tab: string })[] = [
  { view: "now", title: "Now", tab: "Now", View: Now },
  { view: "review", title: "Review", tab: "Review", View: Review },
  { view: "chat", title: "Chat", tab: "Chat", View: Chat },
  { view: "plan", title: "Plan", tab: "Plan", View: Plan },
  { view: "intent", title: "Plan", tab: "Plan", View: Plan },
  { view: "activity", title: "Activity", tab: "History", View: Activity },
  { view: "relay", title: "Generations", tab: "History", View: Generations },
  { view: "report", title: "Report", tab: "History", View: Report },
  { view: "terminal", title: "Terminal", tab: "Terminal", View: Terminal },
];

export function App(): VNode {
  const route = useRoute();
  const { data: status, reload } = useVerb("status", { all: true });
  // A socket is not told why it is refused, and a call is.
  useSignal(({ type }) => type === "offline" && void reload());
  const page = (route.agent ? AGENT_PAGES : HOME_PAGES).find(({ view }) => view === route.view);
  const project = status?.project.split("/").at(-1) ?? "";
  const waiting = status?.alerts.filter(needsOwner).length ?? 0;
  const title = [page?.title ?? "Not found", route.agent, project, "Relaygent"].filter(Boolean).join(" · ");
  useEffect(() => void (document.title = waiting ? `(${waiting}) ${title}` : title), [waiting, title]);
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
          {HOME_PAGES.map(
            (each) =>
              each.icon && (
                <a
                  key={each.view}
                  href={hrefOf(undefined, each.view)}
                  aria-current={each === page ? "page" : undefined}
                >
                  <Icon name={each.icon} />
                  {each.title}
                  {!each.view && waiting > 0 && (
                    <span class="count" title="Waiting for you">
                      {waiting}
                    </span>
                  )}
                </a>
              ),
          )}
        </nav>
        <nav class="agents" aria-label="Agents">
          {status?.agents.map(({ name, state }) => (
            <a
              key={name}
              href={hrefOf(name, route.agent && page ? route.view : "now")}
              aria-current={name === route.agent ? "true" : undefined}
            >
              <span>{name}</span> <StateBadge state={state} />
            </a>
          ))}
        </nav>
      </header>
      <main id="view" tabIndex={-1}>
        <Banners />
        {status &&
          (route.agent ? (
            <AgentPage key={route.agent} status={status} route={route} />
          ) : (
            <HomePage status={status} route={route} />
          ))}
      </main>
    </div>
  );
}

function HomePage(props: HomeProps): VNode {
  const page = HOME_PAGES.find(({ view }) => view === props.route.view);
  if (!page) return <NoSuchPage />;
  return (
    <>
      <h1 class={page.icon && "in-nav"}>{page.title}</h1>
      <page.View key={page.view} {...props} />
    </>
  );
}

function AgentPage({ status, route }: HomeProps): VNode | null {
  const { agent, error } = useAgent(status, route);
  const page = AGENT_PAGES.find(({ view }) => view === route.view);
  if (!page || error) return <NoSuchPage why={error} />;
  if (!agent) return null;
  const link = ({ view }: Page<AgentProps>, label: string, isCurrent: boolean): VNode => (
    <a key={view} href={hrefOf(agent.name, view)} aria-current={isCurrent ? "page" : undefined}>
      {label}
    </a>
  );
  const tabs = AGENT_PAGES.filter(({ tab }, index) => tab !== AGENT_PAGES[index - 1]?.tab);
  return (
    <>
      <h1 class="agent-name">
        {agent.name} <StateBadge state={agent.ended ? "ended" : agent.state} />
      </h1>
      <nav class="tabs" aria-label={`Pages of ${agent.name}`}>
        {tabs.map((each) => link(each, each.tab, each.tab === page.tab))}
      </nav>
      {page.tab === "History" && (
        <nav class="segments" aria-label="History">
          {AGENT_PAGES.filter(({ tab }) => tab === page.tab).map((each) => link(each, each.title, each === page))}
        </nav>
      )}
      <page.View key={page.title} agent={agent} status={status} route={route} />
    </>
  );
}

/** One that has ended is read from the record. Until that has come, the page stays as it was. */
function useAgent({ agents }: Status, { agent: name }: Route): { agent?: AgentStatus; error?: string } {
  const living = agents.find((each) => each.name === name);
  const { data, error } = useLookup("status", living ? null : { agent: name }, "slowly");
  const known = useRef(living);
  known.current = living ?? data?.agents[0] ?? known.current;
  return { agent: known.current, error };
}

function NoSuchPage({ why }: { why?: string }): VNode {
  return (
    <>
      <h1>Not found</h1>
      <Empty title={why ?? "There is no such page"}>
        <a href="/">Go to the overview</a>
      </Empty>
    </>
  );
}
