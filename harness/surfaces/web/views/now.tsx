import type { VNode } from "preact";
import { formatTime, formatTokens } from "../../../lib/units.ts";
import { goalOf, hasNews } from "../../../verbs/goal-words.ts";
import type { AgentStatus } from "../../../verbs/status.ts";
import { call } from "../api.ts";
import type { AgentProps } from "../hooks.ts";
import { Act, Ago, Card, Code, Stat } from "../parts/basics.tsx";
import { Asks } from "../parts/fleet.tsx";
import { GoalCost, Verdict } from "../parts/goal.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { ScreenPanel } from "../parts/screen-panel.tsx";
import { Waiting } from "../parts/waiting.tsx";
import { useVerb } from "../reading.ts";
import { hrefOf } from "../route.ts";
import { RecentActivity } from "./activity.tsx";

export function Now({ agent, status }: AgentProps): VNode {
  const { name, state, ended, lastAction, parent, branch } = agent;
  const { goal, task } = useVerb("assignment", { agent: name }, "slowly").data ?? {};
  const intent = useVerb("intent", name === "main" ? {} : null).data?.text.replace(/^\s*# Intent\n/, "");
  const [why, ...screen] = explanationOf(agent).split("\n");
  return (
    <div class="stack wide">
      <section class="card stack wide" aria-label="State">
        <div class="hero">
          <div>
            <h2 class={`headline state-${state}`}>{ended ? "ended" : state.replace("-", " ")}</h2>
            <p class="muted">{why}</p>
          </div>
          {state !== "stopped" && <Controls agent={agent} />}
        </div>
        {screen.length > 0 && <Code>{screen.join("\n")}</Code>}
        {screen.length > 0 && <a href={hrefOf(name, "terminal")}>Open the terminal</a>}
        {!ended && <ContextBar context={agent.context} />}
        <dl class="stats">
          <Stat label="Generation" value={agent.generation} />
          <Stat label="Last action" value={lastAction ? <Ago at={lastAction.at} /> : "none yet"} />
          <Stat label="Unread" value={agent.unread} />
          {parent && <Stat label="Spawned by" value={parent} />}
          {branch && <Stat label="Branch" value={branch} />}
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
      <Waiting status={status} agent={name} />
      {hasNews(goal) && <Verdict goal={goal} />}
      <Asks agent={name} />
      {!ended && <ScreenPanel agent={name} status={status} />}
      <div class="columns">
        <Card title="Goal" action={name === "main" && <a href={hrefOf(name, "intent")}>Edit</a>}>
          <Markdown text={intent ?? task ?? goal?.text ?? ""} isFile={name === "main"} />
          {goal && !hasNews(goalOf(agent)) && <GoalCost goal={goal} />}
        </Card>
        <Card title="Latest" action={<a href={hrefOf(name, "activity")}>All activity</a>}>
          <RecentActivity agent={name} />
        </Card>
      </div>
    </div>
  );
}

function explanationOf(agent: AgentStatus): string {
  const { state, cause, reason, ended } = agent;
  if (ended) return `Its record stays: ${ended}.`;
  if (cause === "approval") return "It waits for your approval.";
  if (state === "finished" && goalOf(agent)) return "A message wakes it.";
  if (state === "stopped") return reason ?? "The relay is stopped. `relaygent start` goes on.";
  return reason ?? (state === "working" ? "Nothing is in its way." : "One moment.");
}

function Controls({ agent: { name: agent, state, task } }: { agent: AgentStatus }): VNode {
  const end = async (): Promise<unknown> =>
    confirm(`End ${agent} for good? Its record, worktree and branch stay.`) && call("kill", { agent });
  return (
    <div class="row">
      {["paused", "blocked", "asleep", "finished"].includes(state) && (
        <Act kind={state === "paused" ? "primary" : undefined} does={() => call("resume", { agent })}>
          {state === "paused" ? "Resume" : state === "blocked" ? "Try again" : "Wake"}
        </Act>
      )}
      {state !== "paused" && <Act does={() => call("pause", { agent })}>Pause</Act>}
      {state !== "handing-off" && <Act does={() => call("handoff", { agent })}>Hand off</Act>}
      {task && <Act does={end}>End</Act>}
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
