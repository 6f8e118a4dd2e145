import { basename, dirname, join, resolve } from "node:path";
import * as z from "zod";
import { findRepository } from "../lib/git.ts";
import { readWorkspace } from "../work/workspace.ts";
import { runnerFor } from "./callers.ts";
import { agentName } from "./inputs.ts";
import { type Call, verb } from "./verb.ts";

const generation = (): z.ZodNumber => z.number().int().min(0);

export const diff = verb({
  summary: "Show what a generation changed in the project",
  input: { generation: generation(), agent: agentName(), stat: z.boolean().default(false) },
  for: "both",
  at: "agent",
  readsRecord: true,
  async run(call: Call<"checkpoints" | "secrets">, input) {
    const { agent, workspaceReader } = runnerFor(call, input.agent);
    const { checkpoints } = call;
    const folder = workspaceReader.folder();
    const isCurrent = input.generation === agent.generation;
    const now = isCurrent ? await checkpoints.snapshot(await readWorkspace(folder)) : undefined;
    const format = input.stat ? "--stat" : "--patch";
    const found = await checkpoints.diff(folder, agent.name, input.generation, format, now?.tree);
    return { ...found, diff: call.secrets.mask(found.diff) };
  },
});

export const rewind = verb({
  summary: "Check out the project as a generation left it, as a new worktree",
  input: { generation: generation(), agent: agentName(), to: z.string().optional() },
  for: "owner",
  readsRecord: true,
  async run(call: Call<"cwd" | "checkpoints">, input) {
    const top = (await findRepository(call.cwd)) ?? call.cwd;
    const folder = input.to
      ? resolve(call.cwd, input.to)
      : join(dirname(top), `${basename(top)}-generation-${input.generation}`);
    const { agent, workspaceReader } = runnerFor(call, input.agent);
    await call.checkpoints.restore(workspaceReader.folder(), agent.name, input.generation, folder);
    return { folder };
  },
});
