import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import * as z from "zod";
import { requireProject } from "../home/layout.ts";
import { misuse, RelayError } from "../lib/errors.ts";
import { findRepository, git } from "../lib/git.ts";
import type { Runner } from "../relay/runner.ts";
import { workOf } from "../work/checkpoints.ts";
import { allChangesSince, explainAbsence, joined, stretchesOf } from "../work/own-work.ts";
import { rewindTo } from "../work/rewind.ts";
import type { Edit } from "../work/trees.ts";
import { runnerFor } from "./callers.ts";
import { agentName } from "./inputs.ts";
import { type Call, verb } from "./verb.ts";

const generation = (): z.ZodNumber => z.number().int().min(0);

/** Names the work that `diff` shows. */
export function generations(): Record<"generation" | "through", z.ZodOptional<z.ZodNumber>> & {
  agent: z.ZodOptional<z.ZodString>;
} {
  return {
    generation: generation().optional(),
    through: generation().optional().describe("The last generation of a range"),
    agent: agentName(),
  };
}

/** `since` is the generation that left the files as the edits begin. */
export async function editsOf(
  call: Call<"trees" | "goals">,
  runner: Runner,
  { generation: from, through = from }: { generation?: number; through?: number },
): Promise<{ since: number; edits: Edit[] }> {
  if ((from ?? 0) > (through ?? 0)) throw misuse("The range runs backwards.", "Write the earlier generation first.");
  const first = from ?? call.goals.startOf(runner.agent.name).firstGeneration;
  // The goal is the work of all who land there too.
  const isWhole = through === undefined && !runner.services.assignment;
  const whole = isWhole ? await allChangesSince(runner, first) : undefined;
  const last = through ?? runner.agent.generation;
  const stretches = whole ? [] : await stretchesOf(runner, Math.min(first, last), last);
  const edits = whole ? [whole] : await joined(call.trees, stretches);
  return { since: stretches[0]?.since ?? Math.max(0, first - 1), edits };
}

export const diff = verb({
  summary: "Show an agent's own work in a generation or several, or else all that its goal has changed",
  input: { ...generations(), stat: z.boolean().default(false) },
  for: "both",
  at: "agent",
  readsRecord: true,
  async run(call: Call<"trees" | "secrets" | "goals">, { stat, ...range }) {
    const runner = runnerFor(call, range.agent);
    const { since, edits } = await editsOf(call, runner, range);
    const folder = runner.workspaceReader.folder();
    const within = existsSync(folder) ? await git(folder, ["rev-parse", "--show-prefix"]) : "";
    const parts = await Promise.all(
      edits.map(({ before, after }) => call.trees.diff(before, after, stat ? "--stat" : "--patch", within)),
    );
    return { since, diff: call.secrets.mask(parts.filter(Boolean).join("\n")) };
  },
});

export const rewind = verb({
  summary: "Check out the project as a generation left it, as a new worktree",
  input: { generation: generation(), agent: agentName(), to: z.string().optional() },
  for: "owner",
  readsRecord: true,
  async run(call: Call<"cwd" | "home" | "trees">, input) {
    const project = requireProject(call.home);
    const top = (await findRepository(project)) ?? project;
    const folder = input.to
      ? resolve(call.cwd, input.to)
      : join(dirname(top), `${basename(top)}-generation-${input.generation}`);
    const runner = runnerFor(call, input.agent);
    const wanted = input.generation;
    const own = wanted ? await stretchesOf(runner, wanted, wanted) : (await runner.services.archive.ready(), []);
    const all = workOf(call.db, runner.timeline.member);
    const last = own.at(-1) ?? all.findLast((each) => each.generation <= wanted);
    const state = last?.after
      ? { tree: last.after, head: last.head }
      : all[0] && { tree: all[0].before, head: all[0].headBefore };
    if (!state) {
      await explainAbsence(runner, wanted, wanted);
      throw new RelayError(`There is no checkpoint of generation ${wanted} yet.`);
    }
    await rewindTo(call.trees, state, placeOf(call, runner), folder);
    return { folder };
  },
});

/** Where the work is now. That of a worktree which was pruned has gone to the project. */
export function placeOf({ cwd }: Call<"cwd">, runner: Runner, folder = runner.workspaceReader.folder()): string {
  return [folder, runner.services.cwd].find((each) => existsSync(each)) ?? cwd;
}
