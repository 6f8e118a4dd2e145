import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import * as z from "zod";
import { memberWithId } from "../fleet/members.ts";
import { lastLandingOf, targetReached } from "../goal/landing/records.ts";
import { checkoutOf } from "../goal/landing/target.ts";
import { messageOf, misuse, RelayError } from "../lib/errors.ts";
import { plural } from "../lib/text.ts";
import { orAfter } from "../lib/waiting.ts";
import type { Runner } from "../relay/runner.ts";
import {
  addCheckpoint,
  type Checkpoint,
  deleteCheckpoint,
  describeUndo,
  findCheckpoint,
  undosOf,
} from "../work/checkpoints.ts";
import { betweenSteps, occupantsOf } from "../work/holds.ts";
import { joined, stretchesOf } from "../work/own-work.ts";
import { planUndo } from "../work/undo.ts";
import { worktreeOf } from "../work/worktrees.ts";
import { runnerFor } from "./callers.ts";
import { placeOf } from "./checkpoints.ts";
import { agentName, words } from "./inputs.ts";
import { type Call, verb } from "./verb.ts";

/** How long an undo waits for the end of a step. */
const STEP_MS = 11 * 60_000;

export const undo = verb({
  summary: "Take back one generation's changes, and keep the later ones",
  input: {
    generation: z.number().int().min(0).optional(),
    checkpoint: z.number().int().optional().describe("Instead: an undo or a discard, by the number that it was given"),
    agent: agentName(),
    note: words(4000).optional().describe("For the agent and its successors"),
    dryRun: z.boolean().default(false),
  },
  for: "owner",
  at: "agent",
  readsRecord: true,
  async run(call: Call<UndoParts | "daemon">, { note = "", dryRun, ...subject }) {
    const { db, trees, inbox, alerts } = call;
    const { runner, what, find } = subjectOf(call, subject);
    const last = (await find()).at(-1);
    const folder = (await landedIn(call, runner, last)) ?? placeOf(call, runner, last?.folder);
    const occupants = occupantsOf(call.runners.values(), folder);
    const isLanding = lastLandingOf(db, runner.timeline.member) && folder === runner.services.cwd && existsSync(folder);
    const lands = isLanding ? runner.agent.name : null;
    const work = async (): Promise<Undone> => {
      const checkpoints = await find();
      const now = await runner.timeline.take(folder);
      if (!now) throw new RelayError(`${folder} is no longer a git repository.`, "Run `git init` there.");
      const { changes, ...edit } = await planUndo(trees, await joined(trees, checkpoints), now);
      const files = changes.map(({ path, before, after }) => ({
        path,
        change: before ? (after ? ("changed" as const) : ("removed" as const)) : ("restored" as const),
      }));
      const result = { agent: runner.agent.name, what, folder, files, checkpoint: null, lands };
      if (dryRun || !files.length) return result;
      const record = { what, note, files: files.map(({ path }) => path), of: checkpoints.map(({ id }) => id) };
      const place = { member: runner.timeline.member, generation: runner.agent.generation, folder, head: now.head };
      // It is on record first, so that one which is cut short can be taken back too.
      const checkpoint = db.durably(() => addCheckpoint(db, { kind: "undo", ...place, ...edit, ...record }));
      await trees.apply(runner.timeline.indexOf(folder), folder, edit).catch(async (error: unknown) => {
        const [left, touched] = [await runner.timeline.take(folder), new Set(record.files)];
        const written = left && (await trees.changes(edit.before, left.tree, [])).some(({ path }) => touched.has(path));
        if (!written) deleteCheckpoint(db, checkpoint);
        throw written
          ? new RelayError(
              messageOf(error),
              `Some files may have changed: \`relaygent undo @${checkpoint}\` puts them back.`,
            )
          : error;
      });
      for (const id of record.of) alerts.clear(`discarded:${id}`);
      const body = `${describeUndo(record)}\nThe files have changed in ${folder}, uncommitted. Do not put them back unasked.`;
      for (const each of new Set([runner, ...occupants])) {
        const { name, rest } = each.agent;
        const { current } = call.goals.of(each);
        if (current.verdict === "verified" && occupants.includes(each)) {
          current.update({ judgement: { verdict: "unverified", notes: [`After the verdict, you undid ${what}.`] } });
        }
        // Only the agent whose work it was is woken, and only to go on with work that is open or to heed a note.
        const quiet = each !== runner || (!!rest && !note);
        if (call.runners.has(name)) inbox.post({ agent: name, sender: "relay", body, quiet });
      }
      return { ...result, checkpoint };
    };
    return dryRun ? work() : betweenSteps(occupants, orAfter(call.cancel, call.daemon ? STEP_MS : 1000), work);
  },
});

type UndoParts = "trees" | "inbox" | "alerts" | "cwd" | "goals";

interface Undone {
  agent: string;
  what: string;
  folder: string;
  files: { path: string; change: "changed" | "removed" | "restored" }[];
  /** Undoing this takes the undo back. Null if nothing was changed. */
  checkpoint: number | null;
  /** The agent, if this is in a worktree whose work may have landed already. */
  lands: string | null;
}

/** A spawned agent's work that has landed is taken back where it went. */
async function landedIn({ db }: Call, { services }: Runner, last: Checkpoint | undefined): Promise<string | undefined> {
  const worktree = last?.kind === "work" && last.member ? worktreeOf(db, last.member) : undefined;
  const target = worktree && last && targetReached(db, last.member, last.at);
  const checkout = target && (await checkoutOf(worktree.repository, target));
  return checkout ? join(checkout, relative(worktree.path, services.cwd)) : undefined;
}

/** Whose work is meant, and its checkpoints as they are when `find` is called. */
function subjectOf(
  call: Call<UndoParts>,
  { generation, checkpoint, agent }: { generation?: number; checkpoint?: number; agent?: string },
): { runner: Runner; what: string; find(): Promise<Checkpoint[]> } {
  if ((generation === undefined) === (checkpoint === undefined)) throw misuse("Name a generation or a checkpoint.");
  const found = checkpoint === undefined ? undefined : findCheckpoint(call.db, checkpoint);
  if (generation === undefined && (!found || found.kind === "work")) {
    throw new RelayError(`There is no undo or discard @${checkpoint}.`, "An undo or an alert names its number.");
  }
  const runner = runnerFor(call, found ? (memberWithId(call.db, found.member)?.name ?? "main") : agent);
  const what =
    found?.kind === "undo"
      ? `their undo of ${found.what}`
      : found
        ? `the discarding of ${plural(found.kind === "discard" ? found.files.length : 0, "file")}`
        : `the work of ${runner.agent.name}'s generation ${generation}`;
  const find = async (): Promise<Checkpoint[]> => {
    const all = found ? [found] : await stretchesOf(runner, generation ?? 0, generation ?? 0);
    if (all.some((each) => each.kind === "work" && each.since !== undefined)) {
      const why = `An earlier release kept the work of generation ${generation} only together with other changes.`;
      throw new RelayError(why, "`relaygent diff` and `rewind` still show it.");
    }
    const undos = undosOf(call.db, runner.timeline.member);
    const changing = all.filter(({ before, after }) => before !== after);
    const left = changing.filter(({ id }) => !undos.some(({ of }) => of.includes(id)));
    const earlier = undos.findLast(({ of }) => changing.some(({ id }) => of.includes(id)));
    if (earlier && !left.length) {
      throw new RelayError("That has been undone already.", `\`relaygent undo @${earlier.id}\` takes the undo back.`);
    }
    return left;
  };
  return { runner, what, find };
}
