import * as z from "zod";
import type { Finding, QuotaWindow } from "../engines/engine.ts";
import { memberOf } from "../fleet/members.ts";
import type { GoalStatus } from "../goal/status.ts";
import { goalStatusOf } from "../goal/status.ts";
import { requireProject } from "../home/layout.ts";
import type { Alert } from "../inbox/alerts.ts";
import { oneLine } from "../lib/text.ts";
import { standingOf } from "../relay/confinement/standing.ts";
import type { State } from "../relay/lifecycle/agent.ts";
import { percentOf, thresholdsOf } from "../relay/lifecycle/policy.ts";
import { quotaOf } from "../relay/record/spending.ts";
import type { Runner } from "../relay/runner.ts";
import { shownStateOf } from "../relay/state.ts";
import { worktreeOf } from "../work/worktrees.ts";
import { runnerFor, visibleRunners } from "./callers.ts";
import { agentName } from "./inputs.ts";
import { remoteAgents } from "./nodes.ts";
import { type Call, type Context, verb } from "./verb.ts";

export type AgentParts = "goals" | "daemon" | "tmux" | "inbox" | "events" | "secrets";
type StatusCall = Call<AgentParts | "home" | "cwd" | "url" | "alerts" | "parts" | "indexer">;

export interface AgentStatus {
  name: string;
  state: State;
  reason: string | null;
  /** What kind of block or limit holds it. */
  cause: string | null;
  goal: GoalStatus;
  generation: number;
  sessionId: string | null;
  pid: number | null;
  tmux: { socket: string; pane: string | null };
  context: {
    tokens: number | null;
    limit: number;
    percent: number | null;
    converge: number | null;
    handoff: number | null;
  };
  unread: number;
  engine: string;
  /** Whether its session runs in the sandbox, or, with none, whether the next will. */
  confined: boolean;
  cwd: string;
  /** These three are null for `main`. */
  task: string | null;
  parent: string | null;
  circle: string | null;
  branch: string | null;
  lastAction: { label: string; at: number } | null;
  /** Why it was ended for good. Null while it lives. */
  ended: string | null;
}

export interface Status {
  daemon: { pid: number; url: string } | null;
  home: string;
  project: string;
  agents: AgentStatus[];
  alerts: Alert[];
  /** The optional parts that are on. */
  parts: Finding[];
  quota: QuotaWindow[];
  /** The percentage done while a backlog is being indexed. */
  indexing: number | null;
}

export const status = verb({
  summary: "Show each agent's state, and the open alerts",
  input: { agent: agentName(), all: z.boolean().default(false).describe("Those of other machines too") },
  for: "both",
  readsRecord: true,
  tool: "deferred",
  run(call: StatusCall, { agent, all }) {
    if (agent === undefined) return statusOf(call, all);
    const whole = statusOf(call, true);
    const remote = whole.agents.find(({ name }) => name.includes("@") && name === agent.toLowerCase());
    return { ...whole, agents: [remote ?? agentStatusOf(call, runnerFor(call, agent))] };
  },
});

/** With `everywhere`, the other nodes' agents and alerts too. */
function statusOf(context: StatusCall, everywhere: boolean): Status {
  const others = everywhere && context.caller.role === "owner" ? context.parts.nodes.others() : [];
  const unmirrored = others.flatMap(({ node, card }) =>
    card.alerts.map((alert) => ({
      ...alert,
      key: `node:${node}:${alert.key}` as const,
      text: `[${node}] ${alert.text}`,
      clearedAt: null,
    })),
  );
  return {
    daemon: context.daemon ? { pid: process.pid, url: context.url } : null,
    home: context.home.root,
    project: worktreeOf(context.db, 0) ? requireProject(context.home) : context.cwd,
    agents: [
      ...visibleRunners(context).map((runner) => agentStatusOf(context, runner)),
      ...(others.length ? remoteAgents<AgentStatus>(context) : []),
    ],
    alerts: [...context.alerts.open(), ...unmirrored.filter(({ key }) => !context.alerts.isOpen(key))],
    parts: Object.values(context.parts).flatMap((part) => part.health()),
    quota: quotaOf(context.db),
    indexing: context.indexer.progress() ?? null,
  };
}

export function agentStatusOf(
  { daemon, tmux, inbox, events, secrets, goals }: Pick<Context, AgentParts>,
  runner: Runner,
): AgentStatus {
  const { agent, policy, sessions, services } = runner;
  const member = memberOf(runner);
  const down = {
    state: "stopped",
    reason: agent.stopped || !agent.launches ? null : "the daemon is not running",
  } as const;
  const { state, reason, cause = null } = daemon ? shownStateOf(agent) : { ...down, cause: null };
  const live = sessions.get(agent.current?.id);
  const { limit, converge, handoff } = thresholdsOf(agent, policy);
  const tokens = agent.fill.tokens && (live?.meter.reading?.tokens ?? agent.fill.tokens);
  const finite = (level: number): number | null => (level < Infinity ? level : null);
  const [call] = events.latest(agent.name, "call", 1);
  return {
    name: agent.name,
    state,
    reason: reason && secrets.mask(reason),
    cause,
    goal: goalStatusOf(goals.of(runner).current),
    generation: agent.generation,
    sessionId: live?.conversation ?? null,
    pid: live?.pane?.pid ?? null,
    tmux: {
      socket: tmux.socket,
      pane: live?.pane?.id ?? null,
    },
    context: {
      tokens,
      limit,
      percent: percentOf(agent, policy, tokens),
      converge: finite(converge),
      handoff: finite(handoff),
    },
    unread: inbox.countUnread(agent.name),
    engine: runner.engine.name,
    confined: live?.pane ? !!standingOf(live) : services.config.agent.sandbox,
    cwd: services.cwd,
    task: member ? oneLine(secrets.mask(member.task), 500) : null,
    parent: member?.parent ?? null,
    circle: member?.circle ?? null,
    branch: (member ?? worktreeOf(services.db, 0))?.branch ?? null,
    lastAction: call
      ? {
          label: call.data.label,
          at: call.at,
        }
      : null,
    ended: member?.endedAt ? member.outcome : null,
  };
}
