import * as z from "zod";
import { realFolder } from "../home/layout.ts";
import { misuse } from "../lib/errors.ts";
import { callingAgent, maySee, ownRunner } from "./callers.ts";
import { agentName, count, words } from "./inputs.ts";
import { type Call, verb } from "./verb.ts";

export const job = verb({
  summary: "Run a long shell command outside this session. It survives handoffs, and its exit wakes you.",
  input: { command: words(50_000), cwd: z.string().optional(), agent: agentName() },
  for: "both",
  tool: "loaded",
  live: true,
  writes: true,
  async run(call: Call<"jobs" | "changes">, { command, cwd, agent }) {
    if (command.includes("\0")) throw misuse("A command cannot hold a NUL character.");
    const runner = ownRunner(call, agent);
    const { services } = runner;
    const started = await call.jobs.start(runner.agent.name, command, realFolder(cwd ?? ".", services.cwd), services);
    call.changes.emit("other");
    return started;
  },
  say: ({ id, log }) => `Job ${id} is running. Its log is ${log}`,
});

export const jobs = verb({
  summary: "List the jobs",
  input: { limit: count(20) },
  for: "both",
  tool: "deferred",
  run: (call: Call<"jobs">, { limit }) => call.jobs.list(limit).filter(({ agent }) => maySee(call, agent)),
});

export const cancelJob = verb({
  summary: "End a running job",
  input: { id: z.number() },
  for: "both",
  tool: "deferred",
  live: true,
  run: (call: Call<"jobs">, { id }) =>
    call.jobs.cancel(id, `a cancellation by the ${call.caller.role}`, callingAgent(call)).then(() => ({ id })),
  say: ({ id }) => `Job ${id} is cancelled.`,
});
