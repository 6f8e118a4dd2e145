import * as z from "zod";
import { RelayError } from "../lib/errors.ts";
import { splitName } from "../nodes/subjects.ts";
import type { Runner } from "../relay/runner.ts";
import { runnerFor } from "./callers.ts";
import type { Nodes } from "./parts.ts";
import { type Call, type Context, type Verb, verb } from "./verb.ts";

export const move = verb({
  summary: "Hand an agent off to another machine, with its letter and its work",
  input: { agent: z.string().max(100), node: z.string().toLowerCase() },
  for: "owner",
  at: "agent",
  starts: true,
  live: true,
  run: async (call: Call<"parts">, { agent, node }) => ({
    name: await call.parts.nodes.move(runnerFor(call, agent), node),
  }),
});

/** The agents of the other nodes. Those of a node that has gone silent count as stopped. */
export function remoteAgents<Status extends { name: string }>({ parts }: Pick<Context, "parts">): Status[] {
  return parts.nodes.others().flatMap(({ node, card, present, at }) =>
    (card.agents as Status[]).map((agent) => {
      const reason = card.running
        ? `${node} has been silent since ${new Date(at).toISOString()}`
        : `${node} is stopped`;
      return { ...agent, name: `${agent.name}@${node}`, ...(!present && { state: "stopped" as const, reason }) };
    }),
  );
}

/** Carries the verb out on the node of the agent that it names. Undefined if that is this node. */
export function elsewhere(
  context: Pick<Context, "config" | "parts">,
  name: string,
  { at }: Verb,
  input: Record<string, unknown>,
): Promise<unknown> | undefined {
  if (at === "room") return inRemoteRoom(context.parts.nodes, name, input);
  const [agent, named] = splitName(typeof input.agent === "string" ? input.agent : "");
  const node = name === "spawn" ? (input.node as string | undefined) : named;
  if (!node || node === context.config.mesh.node) return undefined;
  if (name === "attach") {
    throw new RelayError(`${agent}'s terminal is on ${node}.`, "Attach there, or use `relaygent peek`.");
  }
  if (name !== "spawn" && at !== "agent") return undefined;
  const own = name === "spawn" ? { ...input, node: undefined } : { ...input, agent };
  return context.parts.nodes.call(node, name, own).then((result) => {
    const { name: local, state } = (result ?? {}) as { name?: string; state?: string };
    return local && state ? { ...(result as object), name: `${local}@${node}` } : result;
  });
}

function inRemoteRoom(nodes: Nodes, name: string, input: Record<string, unknown>): Promise<unknown> | undefined {
  const [, room, node] = /^(.+)@([^@]+)$/.exec(String(input.room)) ?? [];
  if (!node || !nodes.others().some((each) => each.node === node)) return undefined;
  return nodes.call(node, name, { ...input, room }).then((result) => {
    const named = Object.entries(result as object).map(([key, value]) => [
      key,
      key === "name" || key === "room" ? `${value}@${node}` : value,
    ]);
    return Object.fromEntries(named) as unknown;
  });
}

/** An agent that is moving, or has moved and still lives there, must not be started here. */
export function assertHere({ db, peers }: Pick<Context, "db" | "peers">, { agent: { name } }: Runner): void {
  const there = db.recall("moved", name);
  if (db.recall("move", name)) {
    throw new RelayError(`${name} is moving to another node.`, "`relaygent status` shows how far that is.");
  }
  if (there && peers.remote().some((peer) => peer.name === there)) {
    throw new RelayError(
      `${name} has moved, and goes on as ${there}.`,
      `To work here again, first \`relaygent kill ${there}\`.`,
    );
  }
}
