import * as z from "zod";
import { lastLandingOf } from "../goal/landing/records.ts";
import { standingText } from "../goal/landing/wording.ts";
import type { Suspect } from "../goal/records.ts";
import { findSuspects } from "../goal/suspects/index.ts";
import { RelayError } from "../lib/errors.ts";
import type { FileChange } from "../lib/git.ts";
import { worktreeOf } from "../work/worktrees.ts";
import { runnerFor } from "./callers.ts";
import { editsOf, generations } from "./checkpoints.ts";
import { agentName } from "./inputs.ts";
import { type Call, verb } from "./verb.ts";

const MAX_LISTED = 20_000;
const MAX_PATCH_CHARS = 1_000_000;

export interface ChangedFile {
  path: string;
  /** Its name before, where it was renamed. */
  from?: string;
  change: "added" | "removed" | "renamed" | "changed";
  /** Which of the edits it is part of. */
  edit: number;
  /** `isOpen` while the goal waits for someone to accept it. `finding` is the reviewer's. */
  suspect?: Pick<Suspect, "why" | "acceptedBy"> & { isOpen: boolean; finding?: string };
}

export const changes = verb({
  summary: "List the files that `diff` shows, with the suspect ones first",
  input: {
    ...generations(),
    list: z.boolean().default(true).describe("Without it, only the states that are compared"),
  },
  for: "owner",
  at: "agent",
  readsRecord: true,
  async run(call: Call<"trees" | "goals">, { list, ...range }) {
    const { db, trees } = call;
    const runner = runnerFor(call, range.agent);
    const { edits } = await editsOf(call, runner, range);
    const { current } = call.goals.of(runner);
    const commands = current.ownersCriteria().flatMap((each) => ("command" in each ? each.command : []));
    const withWord = ({ path, why, version }: Suspect): ChangedFile["suspect"] => {
      const isIt = (each: Suspect): boolean => each.path === path && each.version === version;
      const known = current.suspects().find(isIt);
      const review = current.goal.reviews.findLast(({ answer, suspects }) => answer && suspects.some(isIt));
      const finding = review?.answer?.changes.find((each) => each.path === path)?.reason;
      return { why, acceptedBy: known?.acceptedBy, isOpen: !!known && !known.acceptedBy, finding };
    };
    const lists = (list ? edits : []).map(async ({ before, after }, edit) => {
      const [changed, found] = await Promise.all([
        trees.changes(before, after),
        findSuspects(trees, before, after, commands),
      ]);
      const suspects = new Map(found.map((each) => [each.path, withWord(each)]));
      return changed.map((each): ChangedFile => ({ ...describe(each), edit, suspect: suspects.get(each.path) }));
    });
    const files = (await Promise.all(lists)).flat().sort((a, b) => Number(!a.suspect) - Number(!b.suspect));
    const landing = lastLandingOf(db, runner.timeline.member);
    return {
      edits,
      files: files.slice(0, MAX_LISTED),
      total: files.length,
      mayLand: !!worktreeOf(db, runner.timeline.member),
      landing: landing ? standingText(runner.agent.name, landing) : null,
    };
  },
});

const tree = (): z.ZodString => z.string().regex(/^[0-9a-f]{40,64}$/);

export const patch = verb({
  summary: "Show one file of `changes`",
  input: { before: tree(), after: tree(), paths: z.array(z.string().min(1)).min(1).max(2), agent: agentName() },
  for: "owner",
  at: "agent",
  async run({ trees }: Call<"trees">, { before, after, paths }) {
    const text = await trees.patchOf({ before, after }, paths);
    if (text.length <= MAX_PATCH_CHARS) return { patch: text };
    throw new RelayError("This change is larger than 1 MB.", "`relaygent diff` shows it.");
  },
});

function describe({ path, from, before, after }: FileChange): Pick<ChangedFile, "path" | "from" | "change"> {
  if (from !== path) return { path, from, change: "renamed" };
  return { path, change: before ? (after ? "changed" : "removed") : "added" };
}
