import type { Member } from "../fleet/members.ts";
import { forbidden } from "../lib/errors.ts";
import { hostAgent, hostingCall } from "../nodes/hosting.ts";
import { MeshNode } from "../nodes/mesh-node.ts";
import { spawn } from "../verbs/fleet.ts";
import { callVerb, verbsFor } from "../verbs/index.ts";
import { agentStatusOf } from "../verbs/status.ts";
import type { Context } from "../verbs/verb.ts";

export function joinMesh(context: Context): MeshNode {
  const { fleet, peers, exchange, rooms } = context;
  const [statusOf, call] = [agentStatusOf.bind(null, context), answerNode.bind(null, context)];
  return new MeshNode(context, { fleet, peers, exchange, rooms, statusOf, call });
}

/** What another node may ask of this one. `from` is vouched for by the server. */
async function answerNode(context: Context, from: string, name: string, input: unknown): Promise<unknown> {
  const { owners, node } = context.config.mesh;
  const hosting = hostingCall.safeParse(name).data;
  const statusOf = (member: Member): object =>
    agentStatusOf(context, context.runners.get(member.name) ?? context.fleet.former(member));
  if (hosting) return hostAgent(context, { from, name: hosting, input, spawnInput: spawn.input, statusOf });
  if (owners.includes(from) && verbsFor("owner").get(name)?.at) {
    return callVerb(context, { role: "owner" }, name, input, new AbortController().signal);
  }
  throw forbidden(`${from} lacks the owner's authority here.`, `Add it to mesh.owners on ${node}.`);
}
