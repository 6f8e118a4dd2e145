import { memberNamed } from "../fleet/members.ts";
import { HUMAN } from "../fleet/names.ts";
import { forbidden, RelayError } from "../lib/errors.ts";
import { localName } from "../nodes/subjects.ts";
import type { Runner } from "../relay/runner.ts";
import type { Call } from "./verb.ts";

/** The caller as a peer. */
export function nameOf(call: Call): string {
  return callingAgent(call) ?? HUMAN;
}

/** The owner sees every agent, and an agent those of its circle, living or ended. */
export function maySee(call: Call, name: string): boolean {
  const { runners, peers, caller, db } = call;
  if (caller.role === "owner") return true;
  const ended = runners.has(name) ? undefined : memberNamed(db, name);
  return (ended?.circle ?? peers.circleOf(name)) === peers.circleOf(nameOf(call));
}

export function visibleRunners(call: Call): Runner[] {
  return [...call.runners.values()].filter(({ agent }) => maySee(call, agent.name));
}

/** The agent that is meant: the named one, else the caller itself, else `main`. */
export function runnerFor(call: Call, given?: string): Runner {
  const { runners, caller } = call;
  if (caller.role === "agent" && given === undefined) return caller.runner;
  const name = localName(call.config, given ?? "main");
  const runner = runners.get(name);
  const ended = runner ? undefined : memberNamed(call.db, name);
  const isVisible = maySee(call, name);
  if (runner && isVisible) return runner;
  if (ended && isVisible && call.verb.readsRecord) return call.fleet.former(ended);
  const problem =
    ended?.outcome && isVisible
      ? `${name} is no more: ${ended.outcome}.`
      : runner
        ? `${name} is outside your circle.`
        : `There is no agent named ${given}.`;
  throw new RelayError(
    problem,
    `There is: ${visibleRunners(call)
      .map(({ agent }) => agent.name)
      .join(", ")}.`,
  );
}

/** The agent that the caller acts for: the owner may name any, and an agent is only ever itself. */
export function ownRunner(call: Call, given?: string): Runner {
  const runner = runnerFor(call, given);
  if (call.caller.role === "owner" || runner === call.caller.runner) return runner;
  throw forbidden(`You cannot do this for ${given}.`, "Leave out `agent`, or ask that agent.");
}

/** Whether the caller spawned the agent, or one that did. */
export function descendsFromCaller(call: Call, runner: Runner): boolean {
  const parent = call.runners.get(runner.services.assignment?.parent ?? "");
  return !!parent && (parent.agent.name === nameOf(call) || descendsFromCaller(call, parent));
}

/** The agent that calls; undefined for the owner. */
export function callingAgent({ caller }: Call): string | undefined {
  return caller.role === "agent" ? caller.live.agent : undefined;
}
