import { existsSync } from "node:fs";
import { RelayError } from "../lib/errors.ts";
import { requireRepository } from "../lib/git.ts";
import type { Agent } from "../relay/lifecycle/agent.ts";
import { findGeneration } from "../relay/record/generations.ts";
import type { Services } from "../relay/services.ts";
import { type Checkpoint, workOf } from "./checkpoints.ts";
import type { Timeline } from "./timeline.ts";
import type { Edit, Trees } from "./trees.ts";

export interface Worker {
  agent: Agent;
  timeline: Timeline;
  workspaceReader: { folder(): string };
  services: Pick<Services, "db" | "trees" | "archive" | "config" | "events">;
}

/** The stretches in which the agent acted in these generations. One that it is still in ends with the files as they are. */
export async function stretchesOf(worker: Worker, from: number, to: number): Promise<Checkpoint<"work">[]> {
  const { timeline, services } = worker;
  await Promise.all([services.archive.ready(), timeline.saved()]);
  const found = workOf(services.db, timeline.member, from, to);
  if (!found.length) await explainAbsence(worker, from, to);
  const thinned = found.findLast((each) => each.thinned);
  if (thinned) {
    const gone = `The checkpoints of generation ${thinned.generation} were dropped to make room.`;
    throw new RelayError(gone, "Name later generations.");
  }
  return Promise.all(
    found.map(async (each) => {
      const now = each.after === null && existsSync(each.folder) ? await timeline.take(each.folder) : undefined;
      return { ...each, after: each.after ?? now?.tree ?? each.before };
    }),
  );
}

/**
 * Joins stretches into as few edits as can be, oldest first, leaving out what others did between them. They stay apart
 * only where someone else changed the same lines.
 */
export async function joined(trees: Trees, stretches: Edit[]): Promise<Edit[]> {
  const runs: Edit[] = [];
  for (const { before, after } of stretches.filter((each) => each.before !== each.after)) {
    const last = runs.at(-1);
    if (last?.after === before) last.after = after;
    else runs.push({ before, after });
  }
  const edits: Edit[] = [];
  for (const run of runs.reverse()) {
    const [later] = edits;
    const without = later && (await trees.canMerge()) && (await trees.revert(run, later.before));
    if (later && without && "tree" in without) later.before = without.tree;
    else edits.unshift(run);
  }
  return edits;
}

/** From where a generation began to the files as they are, whoever changed them. Undefined if it has not begun. */
export async function allChangesSince(worker: Worker, generation: number): Promise<Edit | undefined> {
  const { timeline, services } = worker;
  await Promise.all([services.archive.ready(), timeline.saved()]);
  const [first] = workOf(services.db, timeline.member, generation);
  const now = first && (await timeline.take());
  return now && { before: first.before, after: now.tree };
}

/** A generation that never acted has no stretch and changed nothing. Any other reason is the caller's to know. */
export async function explainAbsence(worker: Worker, from: number, to: number): Promise<void> {
  const { agent, timeline, services, workspaceReader } = worker;
  if (from > agent.generation) {
    throw new RelayError(`There is no checkpoint of generation ${from}.`, `${agent.name} is at ${agent.generation}.`);
  }
  await requireRepository(workspaceReader.folder(), "it has no checkpoints");
  if (!services.config.memory.checkpoints) {
    throw new RelayError("There is no checkpoint, since memory.checkpoints is off.", "Set it to true.");
  }
  const [oldest] = workOf(services.db, timeline.member, to + 1);
  const acted = services.events
    .latest(agent.name, "call", 1, 0, findGeneration(services.db, agent.name, to)?.endedAt ?? undefined)
    .some(({ generation }) => generation >= from);
  if (!acted) return;
  throw new RelayError(
    `There is no checkpoint of generation ${from === to ? from : `${from} to ${to}`}: it was not made, or is gone.`,
    oldest ? `The next is of generation ${oldest.generation}.` : "",
  );
}
