import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { GoalDetail } from "../../../goal/status.ts";
import { goalOf, hasNews, headlineOf, suspectCount } from "../../../verbs/goal-words.ts";
import type { ResultOf } from "../../../verbs/index.ts";
import type { AgentStatus } from "../../../verbs/status.ts";
import type { HomeProps } from "../hooks.ts";
import { Act, Ago, Card, Folded, StateBadge } from "../parts/basics.tsx";
import { Asks, Prune, Spawn, Watches } from "../parts/fleet.tsx";
import { Criteria, GoalCost, Spent } from "../parts/goal.tsx";
import { Waiting } from "../parts/waiting.tsx";
import { useVerb } from "../reading.ts";
import { hrefOf } from "../route.ts";

const ENDED_PAGE = 50;
const NEWS_SEEN = "news-seen";

type Summary = ResultOf<"overview">;

export function Overview({ status }: HomeProps): VNode {
  const [limit, setLimit] = useState(ENDED_PAGE);
  const summary = useVerb("overview", { limit }, "slowly").last;
  return (
    <div class="stack overview">
      <Waiting status={status} />
      <Unlanded />
      {summary && <News news={summary.news} />}
      <div class="goals">
        {status.agents.map((agent) => (
          <Goal key={agent.name} agent={agent} detail={summary?.goals.find((goal) => goal.agent === agent.name)} />
        ))}
      </div>
      <div class="row limits">
        {summary?.budgets.map(({ name, spent, dollars }) => (
          <Spent key={name} name={`Of the ${name}:`} spent={spent} budget={dollars} />
        ))}
        {status.quota.map(({ name, percent }) => (
          <span key={name}>
            {name} quota {Math.round(percent)}%
          </span>
        ))}
        <a href="/report">Report on all agents</a>
      </div>
      <Asks />
      <Watches />
      <div class="card flush">
        <Spawn />
        {!!summary?.ended.length && (
          <Ended
            agents={summary.ended}
            onMore={summary.ended.length >= limit ? () => setLimit(2 * limit) : undefined}
          />
        )}
      </div>
    </div>
  );
}

/** An agent on another machine has no `detail` here. */
function Goal({ agent, detail }: { agent: AgentStatus; detail: GoalDetail | undefined }): VNode {
  const { name, state, task, generation } = agent;
  const goal = detail ?? goalOf(agent);
  return (
    <section class="card goal" aria-label={`Goal of ${name}`}>
      <div class="card-head">
        <h2>
          <a href={hrefOf(name, "now")}>{name}</a> <StateBadge state={state} /> <small>generation {generation}</small>
        </h2>
        <a href={hrefOf(name, "review")} aria-label={`Review ${name}`}>
          Review
        </a>
      </div>
      <p class="subject">{detail?.text ?? task}</p>
      {hasNews(goal) && (
        <>
          <p class={`standing verdict-${goal.verdict}`}>
            {headlineOf(goal)}
            {goal.suspects.length > 0 && <span class="problem"> · Suspect changes: {suspectCount(goal)}</span>}
          </p>
          <Criteria goal={goal} depth="brief" />
        </>
      )}
      {detail && <GoalCost goal={detail} />}
    </section>
  );
}

function Unlanded(): VNode | null {
  const all = useVerb("unlanded", {}, "rarely").data;
  if (!all?.length) return null;
  return (
    <p class="row">
      <span class="muted">Not landed yet:</span>
      {all.map(({ agent, branch, note }) => (
        <a key={branch} href={hrefOf(agent, "review")} title={`${branch}: ${note}`}>
          {agent}
        </a>
      ))}
    </p>
  );
}

/** What this browser has not marked as read. All of it stays in the agents' chats. */
function News({ news }: Pick<Summary, "news">): VNode | null {
  const [seenAt, setSeenAt] = useState(() => Number(localStorage.getItem(NEWS_SEEN)));
  const unseen = news.filter(({ raisedAt }) => raisedAt > seenAt);
  const [newest] = unseen;
  if (!newest) return null;
  const markRead = async (): Promise<void> => {
    localStorage.setItem(NEWS_SEEN, String(newest.raisedAt));
    setSeenAt(newest.raisedAt);
  };
  return (
    <Card
      title="News"
      action={
        <Act kind="quiet" does={markRead}>
          Mark as read
        </Act>
      }
    >
      <ul class="items news" tabIndex={0} aria-label="News">
        {unseen.map(({ id, text, raisedAt }) => (
          <li key={id}>
            <Folded text={text} />
            <small>
              <Ago at={raisedAt} />
            </small>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Ended({ agents, onMore }: { agents: Summary["ended"]; onMore?: () => void }): VNode {
  return (
    <details class="drawer">
      <summary>
        Ended agents ({agents.length}
        {onMore && " or more"})
      </summary>
      <div class="stack">
        <ul class="items">
          {agents.map(({ name, task, outcome, endedAt }) => (
            <li key={name}>
              <span>
                <a href={hrefOf(name, "now")}>{name}</a> {task}
                <small>
                  {outcome} · <Ago at={endedAt ?? 0} />
                </small>
              </span>
            </li>
          ))}
        </ul>
        {onMore && (
          <button type="button" class="quiet" onClick={onMore}>
            Show earlier ones
          </button>
        )}
        <Prune />
      </div>
    </details>
  );
}
