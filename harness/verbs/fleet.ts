import * as z from "zod";
import { ENGINES } from "../config/sections/relay.ts";
import { endedMembers, type Member, memberOf } from "../fleet/members.ts";
import { NAME } from "../fleet/names.ts";
import { lastLandingOf, openLandings } from "../goal/landing/records.ts";
import { forbidden, RelayError } from "../lib/errors.ts";
import { oneLine } from "../lib/text.ts";
import { worktreeOf } from "../work/worktrees.ts";
import { descendsFromCaller, nameOf, runnerFor, visibleRunners } from "./callers.ts";
import { count, modelName, words } from "./inputs.ts";
import { remoteAgents } from "./nodes.ts";
import type { AgentParts } from "./status.ts";
import { type AgentStatus, agentStatusOf } from "./status.ts";
import { type Call, verb } from "./verb.ts";

export const spawn = verb({
  summary: "Start another agent on a task. You are told when it finishes, with its result.",
  input: {
    prompt: words(100_000).optional().describe("Its task, with all that it needs to know"),
    name: z.string().max(100).optional(),
    worktree: z.boolean().optional().describe("Give it a git worktree and a branch of its own, from the last commit"),
    cwd: z.string().optional(),
    profile: z.string().optional(),
    model: modelName(),
    engine: z.enum(ENGINES).optional(),
    fork: z.string().optional().describe("Start as a copy of an agent's conversation: its name, or predecessor"),
    readOnly: z.boolean().optional(),
    time: z.string().optional().describe("End it after this long: 5m, 2h"),
    budget: z.number().positive().optional().describe("Pause it after this many US dollars"),
    doneWhen: z.array(words(5000)).max(100).optional().describe("For the owner: commands that must pass"),
    land: z.boolean().optional().describe("Land its worktree's work when it has finished"),
    after: z.array(z.string().max(100)).max(100).optional().describe("Start once these agents' work has landed"),
    circle: z.string().toLowerCase().regex(NAME, "must be a short name of letters, digits and hyphens").optional(),
    service: z.boolean().optional().describe("It is reached only by name"),
    node: z.string().toLowerCase().optional().describe("For the owner: another machine"),
    key: z.string().max(200).optional().describe("A second call with the same key starts nothing"),
  },
  for: "both",
  tool: "deferred",
  live: true,
  // Work that it is to start from may be that of an agent which has ended.
  readsRecord: true,
  async run(call: Call<"reloadSettings" | AgentParts>, request) {
    if ((request.node ?? call.config.mesh.node) !== call.config.mesh.node) {
      throw forbidden(
        "Only the owner may spawn on another node, whose permissions may be wider than yours.",
        "Ask an agent there.",
      );
    }
    call.reloadSettings();
    const parent = call.caller.role === "agent" ? call.caller.runner : undefined;
    const awaited = request.after?.map((name) => {
      const { agent, timeline, services } = runnerFor(call, name);
      const mayLand =
        worktreeOf(call.db, timeline.member) ||
        (services.assignment?.waiting?.worktree && !memberOf({ services })?.outcome);
      if (mayLand || lastLandingOf(call.db, timeline.member)?.state === "landed") {
        return { id: timeline.member, name: agent.name };
      }
      throw new RelayError(`${agent.name} has no worktree, so its work will never land.`, "Leave out `after`.");
    });
    return statusOfMember(call, await call.fleet.spawn(parent, { ...request, awaited }));
  },
  say: ({ name, state, reason, branch }) =>
    `${name} is ${state}${branch ? ` on the branch ${branch}` : ""}.${reason ? ` ${reason}` : ""}`,
});

export const list = verb({
  summary: "List the agents, with their states and tasks",
  input: { all: z.boolean().default(false).describe("Ended ones too"), limit: count(50) },
  for: "both",
  tool: "deferred",
  run(call: Call<AgentParts | "parts">, { all, limit }) {
    const isVisible = ({ circle }: Member): boolean =>
      call.caller.role === "owner" || circle === call.peers.circleOf(nameOf(call));
    const ended = all ? endedMembers(call.db, limit).filter(isVisible).reverse() : [];
    return [
      ...visibleRunners(call).map((runner) => agentStatusOf(call, runner)),
      ...(call.caller.role === "owner" ? remoteAgents<AgentStatus>(call) : []),
      ...ended.map((member) => statusOfMember(call, member)),
    ];
  },
  say: (agents) =>
    agents
      .map(({ name, state, reason, task, branch }) =>
        [name, state, reason && oneLine(reason, 200), branch, task].filter(Boolean).join(" | "),
      )
      .join("\n"),
});

export const kill = verb({
  summary: "End an agent. Its worktree and branch stay.",
  input: { agent: z.string().max(100) },
  for: "both",
  at: "agent",
  tool: "deferred",
  live: true,
  async run(call: Call<AgentParts>, { agent }) {
    const runner = runnerFor(call, agent);
    const by = nameOf(call);
    if (call.caller.role === "agent" && !descendsFromCaller(call, runner)) {
      throw forbidden("An agent may end only those that it spawned, and theirs.");
    }
    const outcome = `ended by ${call.caller.role === "owner" ? "the owner" : by}`;
    return statusOfMember(call, await call.fleet.endAgent(runner, outcome, by));
  },
  say: ({ name, branch }) => `${name} is ended.${branch ? ` Its work stays on the branch ${branch}.` : ""}`,
});

export const prune = verb({
  summary: "Remove the worktrees and branches of ended agents that hold nothing of their own",
  input: { ignored: z.boolean().default(false).describe("Give up their ignored files too") },
  for: "owner",
  async run({ db, fleet, daemon, alerts }: Call<"daemon" | "alerts">, { ignored }) {
    const pruned = await fleet.prune(ignored, ({ member }) => {
      if (openLandings(db).some((landing) => landing.member === member)) return "its landing is under way";
      return !member && daemon ? "main works there while the relay runs" : undefined;
    });
    for (const { member } of pruned.removed) alerts.clear(`landing:${member}`);
    return pruned;
  },
});

function statusOfMember(call: Call<AgentParts>, member: Member): AgentStatus {
  const living = member.endedAt ? undefined : call.runners.get(member.name);
  if (living) return agentStatusOf(call, living);
  return { ...agentStatusOf(call, call.fleet.former(member)), state: "stopped", reason: member.outcome };
}
