import { rmSync } from "node:fs";
import * as z from "zod";
import type { Fleet, SpawnOrder } from "../fleet/fleet.ts";
import { inheritanceSchema } from "../fleet/inheritance.ts";
import type { Member } from "../fleet/members.ts";
import { HUMAN } from "../fleet/names.ts";
import { type PlanServices, planSpawn } from "../fleet/plan.ts";
import { forbidden } from "../lib/errors.ts";
import { parcelFile } from "../work/parcel.ts";
import { receivePiece, tipsOf } from "./work-bundle.ts";

const piece = z.object({ checkpoint: inheritanceSchema.shape.checkpoint, offset: z.int(), base64: z.string() });

export const hostingCall = z.enum(["spawn", "offer", "piece", "arrive"]);

interface HostingServices extends PlanServices {
  fleet: Pick<Fleet, "hasSpawned" | "spawn">;
  reloadSettings(): void;
}

interface HostingCall {
  from: string;
  name: z.infer<typeof hostingCall>;
  input: unknown;
  /** The input of the verb `spawn`. */
  spawnInput: z.ZodObject;
  statusOf(member: Member): object;
}

/** Starts an agent for another node, or takes in one that moves here. */
export async function hostAgent(
  host: HostingServices,
  { from, name, input, spawnInput, statusOf }: HostingCall,
): Promise<unknown> {
  const { owners, allow_spawn, node } = host.config.mesh;
  const isOwner = owners.includes(from);
  // A refusal lets a moving agent go on where it was, so one that has arrived must never get one.
  if (name === "arrive" && host.fleet.hasSpawned(`${from}:${(input as { key?: string }).key}`)) return {};
  if (!allow_spawn.includes(from)) {
    throw forbidden(`${from} may not start agents here.`, `Add it to mesh.allow_spawn on ${node}.`);
  }
  if (name === "piece") {
    const { checkpoint, offset, base64 } = piece.parse(input);
    return receivePiece(host, checkpoint, offset, base64);
  }

  const request = spawnInput.extend({ inheritance: inheritanceSchema.optional() }).parse(input) as SpawnOrder;
  // Without the owner's authority, a node spawns as an agent of ours would.
  const parent = isOwner ? undefined : host.runners.get("main");
  host.reloadSettings();
  if (name === "offer") {
    const names = [request.name, `${request.name}-${from}`.slice(0, 24)];
    const free = names.find((each) => !host.runners.has(each ?? "")) ?? request.name;
    return { name: planSpawn(host, parent, { ...request, name: free }).name, tips: await tipsOf(host.cwd) };
  }

  const key = request.key && `${from}:${request.key}`;
  const reportsTo = isOwner ? undefined : `${HUMAN}@${from}`;
  try {
    return statusOf(await host.fleet.spawn(parent, { ...request, key, reportsTo }));
  } finally {
    if (request.inheritance) rmSync(parcelFile(host.home, request.inheritance.checkpoint), { force: true });
  }
}
