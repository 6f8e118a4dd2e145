import * as z from "zod";
import { HUMAN } from "../fleet/names.ts";
import { planSpawn } from "../fleet/plan.ts";
import { RelayError } from "../lib/errors.ts";
import { importBundle, receivePiece, tipsOf } from "../nodes/work-bundle.ts";
import { spawn } from "../verbs/fleet.ts";
import { callVerb, verbsFor } from "../verbs/index.ts";
import { agentStatusOf } from "../verbs/status.ts";
import type { Context } from "../verbs/verb.ts";

const HOSTING = ["spawn", "offer", "piece", "arrive"];

const commit = (): z.ZodString => z.string().regex(/^[\da-f]{40,64}$/);

/** What another node may ask of this one. `from` is vouched for by the server. */
export async function answerNode(context: Context, from: string, name: string, input: unknown): Promise<unknown> {
  const { owners, allow_spawn, node } = context.config.mesh;
  const isOwner = owners.includes(from);
  if (!HOSTING.includes(name)) {
    if (isOwner && verbsFor("owner").get(name)?.at) {
      return callVerb(context, { role: "owner" }, name, input, new AbortController().signal);
    }
    throw new RelayError(`${from} lacks the owner's authority here.`, `Add it to mesh.owners on ${node}.`, "forbidden");
  }
  // A refusal lets a moving agent go on where it was, so one that has arrived must never get one.
  if (name === "arrive" && context.fleet.hasSpawned(`${from}:${(input as { key?: string }).key}`)) return {};
  if (!allow_spawn.includes(from)) {
    throw new RelayError(`${from} may not start agents here.`, `Add it to mesh.allow_spawn on ${node}.`, "forbidden");
  }
  if (name === "piece") {
    const { checkpoint, offset, base64 } = z
      .object({ checkpoint: commit(), offset: z.int(), base64: z.string() })
      .parse(input);
    return receivePiece(context, checkpoint, offset, base64);
  }

  const inheritance = z.object({
    letter: z.string(),
    workingState: z.string(),
    checkpoint: commit(),
    folder: z.string(),
  });
  const request = spawn.input.extend({ inheritance: inheritance.optional() }).parse(input);
  // Without the owner's authority, a node spawns as an agent of ours would.
  const parent = isOwner ? undefined : context.runners.get("main");
  context.reloadSettings();
  if (name === "offer") {
    const free = [request.name, `${request.name}-${from}`.slice(0, 24)].find(
      (each) => !context.runners.has(each ?? ""),
    );
    return {
      name: planSpawn(context, context.config, parent, { ...request, name: free ?? request.name }).name,
      tips: await tipsOf(context.cwd),
    };
  }
  if (request.inheritance) await importBundle(context, request.inheritance.checkpoint);
  const key = request.key && `${from}:${request.key}`;
  const member = await context.fleet.spawn(parent, {
    ...request,
    key,
    reportsTo: isOwner ? undefined : `${HUMAN}@${from}`,
  });
  return agentStatusOf(context, context.runners.get(member.name) ?? context.fleet.former(member));
}
