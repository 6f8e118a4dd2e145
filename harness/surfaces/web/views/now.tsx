import type { VNode } from "preact";
import type { Alert } from "../../../inbox/alerts.ts";
import { formatTime, formatTokens } from "../../../lib/units.ts";
import { goalOf, hasNews } from "../../../verbs/goal-words.ts";
import type { AgentStatus } from "../../../verbs/status.ts";
import { call } from "../api.ts";
import { useVerb, type ViewProps } from "../hooks.ts";
import { Act, Ago, Card, Code, Stat } from "../parts/basics.tsx";
import { Verdict } from "../parts/goal.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { OpenQuestion } from "../parts/question.tsx";
import { ScreenPanel } from "../parts/screen-panel.tsx";
import { hrefOf } from "../route.ts";
import { RecentActivity } from "./activity.tsx";

/** A quota's marks are only news. */
export function needsOwner({ key }: Alert): boolean {
  return !key.startsWith("quota:");
}

export function Now({ agent, status }: ViewProps): VNode {
  const { name, state, reason, lastAction } = agent;
  const questions = useVerb("questions", {}).data?.filter((question) => question.agent === name) ?? [];
  const intent = useVerb("intent", {}, "notes", status.alerts.length).data;
  // Questions have their buttons, and the agent's own state is the headline.
  const alerts = status.alerts.filter(
    (alert) => needsOwner(alert) && !alert.key.startsWith("question:") && !alert.key.startsWith(`agent:${name}:`),
  );
  const goal = goalOf(agent);
  const said = state === "finished" && goal ? reason : null;
  const explanation =
    agent.cause === "approval" ? "It waits for your approval." : said ? "A message wakes it." : reason;
  const [why, ...screen] = explanation?.split("\n") ?? [];
  return (
    <div class="stack wide">
      {hasNews(goal) && <Verdict goal={goal} said={said} />}
      <section class="card stack wide">
        <div class="hero">
          <div>
            <h2 class={`headline state-${state}`}>{state.replace("-", " ")}</h2>
            <p class="muted">{why ?? (state === "working" ? "Nothing is in its way." : "One moment.")}</p>
          </div>
          <div class="row">
            {["paused", "blocked", "asleep", "finished"].includes(state) && (
              <Act kind={state === "paused" ? "primary" : undefined} does={() => call("resume", { agent: name })}>
                {state === "paused" ? "Resume" : state === "blocked" ? "Try again" : "Wake"}
              </Act>
            )}
            {state !== "paused" && <Act does={() => call("pause", { agent: name })}>Pause</Act>}
            {state !== "handing-off" && <Act does={() => call("handoff", { agent: name })}>Hand off</Act>}
          </div>
        </div>
        {screen.length > 0 && <Code>{screen.join("\n")}</Code>}
        {screen.length > 0 && <a href={hrefOf(name, "terminal")}>Open the terminal</a>}
        <ContextBar context={agent.context} />
        <dl class="stats">
          <Stat label="Generation" value={agent.generation} />
          <Stat label="Last action" value={lastAction ? <Ago at={lastAction.at} /> : "none yet"} />
          <Stat label="Unread" value={agent.unread} />
          {status.quota.map(({ name: window, percent, resetsAt }) => (
            <Stat
              key={window}
              label={`${window} quota`}
              value={
                <>
                  {Math.round(percent)}% <small>until {formatTime(resetsAt).slice(5)}</small>
                </>
              }
            />
          ))}
        </dl>
      </section>
      {questions.length + alerts.length > 0 && (
        <Card title="Waiting for you">
          {questions.map((question) => (
            <OpenQuestion key={question.id} question={question} />
          ))}
          {alerts.map(({ key, text }) => (
            <p key={key} class="notice plain">
              {key === "intent:held" ? (
                <a href={hrefOf(name, "intent")}>A change of the intent is held. Review it</a>
              ) : (
                text
              )}
            </p>
          ))}
        </Card>
      )}
      <ScreenPanel agent={name} status={status} />
      <div class="columns">
        <Card title="Goal" action={<a href={hrefOf(name, "intent")}>Edit</a>}>
          <Markdown text={intent?.text.replace(/^\s*# Intent\n/, "") ?? ""} agent={name} />
        </Card>
        <Card title="Latest" action={<a href={hrefOf(name, "activity")}>All activity</a>}>
          <RecentActivity agent={name} />
        </Card>
      </div>
    </div>
  );
}

function ContextBar({ context: { tokens, limit, percent, converge, handoff } }: Pick<AgentStatus, "context">): VNode {
  const share = (level: number): string => `${Math.min(100, (100 * level) / limit)}%`;
  return (
    <div class="context">
      <p>
        <strong>Context</strong>
        <span class="muted">
          {tokens ? `${percent}% · ${formatTokens(tokens)} of ${formatTokens(limit)} tokens` : "not measured yet"}
        </span>
      </p>
      <div class="bar">
        <div
          class="filled"
          role="meter"
          aria-label="Context fill"
          aria-valuenow={Math.min(100, percent ?? 0)}
          style={{ width: share(tokens ?? 0) }}
        />
        {converge && (
          <span class="threshold" style={{ left: share(converge) }}>
            <span>converge</span>
          </span>
        )}
        {handoff && (
          <span class="threshold" style={{ left: share(handoff) }}>
            <span>hand off</span>
          </span>
        )}
      </div>
    </div>
  );
}
