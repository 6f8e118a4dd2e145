import * as z from "zod";
import { ENGINES } from "../config/sections/relay.ts";
import { engineNamed, examineEngine } from "../engines/index.ts";
import { memberOf } from "../fleet/members.ts";
import { messageOf, RelayError } from "../lib/errors.ts";
import { orAfter, until } from "../lib/waiting.ts";
import { listGenerations } from "../relay/record/generations.ts";
import type { Runner } from "../relay/runner.ts";
import { groupOf } from "../relay/session/sessions.ts";
import { template } from "../relay/texts.ts";
import { runnerFor } from "./callers.ts";
import { agentName, count, modelName } from "./inputs.ts";
import { assertHere } from "./nodes.ts";
import type { AgentParts } from "./status.ts";
import { agentStatusOf } from "./status.ts";
import { type Call, verb } from "./verb.ts";

const LAUNCH_MS = 15_000;

export interface Steered {
  agent: string;
  outcome: "done" | "left" | "failed";
  why: string | null;
}

export const watch = verb({
  summary: "Wait until the agent's state, block or generation differs from the given ones",
  input: {
    agent: agentName(),
    state: z.string(),
    cause: z.string().nullable().default(null),
    generation: z.number(),
    timeoutMs: count(30_000),
  },
  for: "both",
  live: true,
  async run(call: Call<AgentParts>, { agent, state, cause, generation, timeoutMs }) {
    const runner = runnerFor(call, agent);
    const signal = orAfter(call.cancel, timeoutMs);
    await until(runner, "change", signal, () => {
      const now = agentStatusOf(call, runner);
      return now.state !== state || now.cause !== cause || now.generation !== generation || undefined;
    }).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    return agentStatusOf(call, runner);
  },
});

export const stop = verb({
  summary: "End the sessions, the jobs and the daemon",
  input: {},
  for: "owner",
  live: true,
  run: async ({ daemon }: Call<"daemon">) => daemon?.stop().then(() => ({ pid: process.pid })),
});

export const restart = verb({
  summary: "Replace the daemon and leave the sessions running",
  input: { comeBack: z.boolean().default(true).describe("Whether a service manager should start the next one") },
  for: "owner",
  live: true,
  run({ daemon }: Call<"daemon">, { comeBack }) {
    daemon?.restart(comeBack);
    return { pid: process.pid };
  },
});

export const signIn = verb({
  summary: "Make a link that signs one browser in to the dashboard",
  input: {},
  for: "owner",
  live: true,
  reveals: ["url"],
  run: ({ daemon, url }: Call<"daemon" | "url">) => ({ url: `${url}/sign-in?code=${daemon?.signInCode()}` }),
});

export const pause = verb({
  summary: "Hold the agent at its next step",
  input: { agent: agentName() },
  for: "owner",
  at: "agent",
  live: true,
  run(call: Call<AgentParts>, { agent }) {
    const runner = runnerFor(call, agent);
    runner.dispatch({ type: "pause", pause: { by: "owner", reason: "paused by the owner" } });
    return agentStatusOf(call, runner);
  },
});

export const resume = verb({
  summary: "Go on after a pause, or try again now after a block",
  input: { agent: agentName() },
  for: "owner",
  at: "agent",
  starts: true,
  live: true,
  run(call: Call<AgentParts>, { agent }) {
    const runner = runnerFor(call, agent);
    runner.dispatch({ type: "resume" });
    return agentStatusOf(call, runner);
  },
});

export const pauseAll = verb({
  summary: "Hold every agent at its next step",
  input: {},
  for: "owner",
  live: true,
  run: (call) =>
    steerEach(call, (runner) => {
      const { pause: held } = runner.agent;
      // A pause that only the owner can end keeps its reason, so that `resume_all` leaves it.
      if (held && !held.until && !held.unwatched && !held.budget) return `was paused already: ${held.reason}`;
      runner.dispatch({ type: "pause", pause: { by: "owner", reason: "paused by the owner" } });
      return undefined;
    }),
});

export const resumeAll = verb({
  summary: "Let every agent that the owner paused go on. It wakes none that rests, and waives no budget",
  input: {},
  for: "owner",
  live: true,
  run: (call) =>
    steerEach(call, (runner) => {
      const { pause: held } = runner.agent;
      if (held?.by !== "owner") return held ? `stays paused: ${held.reason}` : "was not paused";
      assertHere(call, runner);
      runner.dispatch({ type: "resume" });
      return undefined;
    }),
});

/** `steer` says why it left an agent alone. One that fails does not keep the others from their turn. */
function steerEach(call: Call, steer: (runner: Runner) => string | undefined): Steered[] {
  return [...call.runners].map(([agent, runner]) => {
    try {
      const why = steer(runner);
      return { agent, outcome: why ? "left" : "done", why: why ?? null };
    } catch (error) {
      return { agent, outcome: "failed", why: messageOf(error) };
    }
  });
}

export const requestHandoff = verb({
  summary: "Ask the agent for its letter, and start a successor",
  input: {
    agent: agentName(),
    model: modelName(),
    engine: z.enum(ENGINES, { error: `must be one of ${ENGINES.join(", ")}` }).optional(),
    note: z.string().max(20_000).optional(),
  },
  for: "owner",
  at: "agent",
  live: true,
  async run(call: Call<"home" | "log">, { agent, model, engine, note }) {
    const runner = runnerFor(call, agent);
    const { config, cwd } = runner.services;
    const findings = engine ? await examineEngine(engineNamed(engine), config, cwd) : [];
    const failure = findings.find(({ level }) => level === "fail");
    if (failure) throw new RelayError(failure.text);
    const { generation } = runner.agent;
    runner.dispatch({ type: "handoff", reason: "owner", model, engine, note });
    const warnings = findings.filter(({ level }) => level === "warn").map(({ text }) => text);
    const notice = [template(call, "notice", runner.handoffs.placeholders()), ...warnings].join("\n");
    return { generation, notice, note: note ?? null };
  },
});

export const attach = verb({
  summary: "Make sure that the agent has a pane, and say where it is",
  input: { agent: agentName() },
  for: "owner",
  starts: true,
  live: true,
  async run(call: Call<"tmux">, { agent }) {
    const runner = runnerFor(call, agent);
    runner.dispatch({ type: "visit" });
    const signal = orAfter(call.cancel, LAUNCH_MS);
    const live = await until(runner, "change", signal, () => runner.sessions.get(runner.agent.current?.id)).catch(
      (error: unknown) => {
        if (!signal.aborted) throw error;
      },
    );
    if (!live) throw new RelayError("There is no session to attach to.", "`relaygent status` says why.");
    await live.opened;
    await runner.sessions.show();
    const session = groupOf(runner.agent.name);
    return { socket: call.tmux.socket, session, ...(await call.tmux.clientSize(session)) };
  },
});

export const peek = verb({
  summary: "Show the agent's screen",
  input: { agent: agentName() },
  for: "both",
  at: "agent",
  tool: "deferred",
  live: true,
  async run(call: Call<AgentParts>, { agent }) {
    const runner = runnerFor(call, agent);
    const pane = runner.sessions.shown()?.pane;
    const screen = pane && (await call.tmux.screen(pane.id));
    return { screen: screen?.text ?? null, state: agentStatusOf(call, runner).state };
  },
});

export const orient = verb({
  summary: "Show what a successor would be given now",
  input: { agent: agentName() },
  for: "both",
  at: "agent",
  async run(call: Call<"intent">, { agent }) {
    const runner = runnerFor(call, agent);
    if (!runner.agent.current) call.intent.review();
    const { text, budget, parts } = (await runner.arrivals.preview()).packet;
    return { text, budget, tokens: parts.reduce((sum, { tokens }) => sum + tokens, 0), parts };
  },
});

export const history = verb({
  summary: "List the generations and their letters",
  input: { agent: agentName(), limit: count(50) },
  for: "both",
  at: "agent",
  readsRecord: true,
  run(call, { agent, limit }) {
    const runner = runnerFor(call, agent);
    return listGenerations(call.db, runner.agent.name, limit).map(({ conversation, letter, ...generation }) => ({
      ...generation,
      endedAt: generation.endedAt ?? memberOf(runner)?.endedAt ?? null,
      sessionId: conversation,
      letter,
      letterPath: letter && runner.handoffs.path(generation.generation),
    }));
  },
});

export const alerts = verb({
  summary: "List the alerts, open and cleared",
  input: { limit: count(30) },
  for: "both",
  run: (call: Call<"alerts">, { limit }) => call.alerts.history(limit).reverse(),
});
