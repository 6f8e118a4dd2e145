import * as z from "zod";
import { callingAgent, ownRunner } from "./callers.ts";
import { agentName } from "./inputs.ts";
import { type Call, verb } from "./verb.ts";

const url = (): z.ZodOptional<z.ZodString> => z.string().max(500).optional();

export const watchPullRequest = verb({
  summary: "Watch a pull request: its new reviews, comments and failed checks come as messages",
  input: {
    url: url().describe("Without it, that of your branch"),
    green: z.boolean().default(false).describe("Tell the owner when its checks pass"),
    agent: agentName(),
  },
  for: "both",
  at: "agent",
  tool: "deferred",
  run(call: Call<"watches">, input) {
    const { agent, services } = ownRunner(call, input.agent);
    return call.watches.add(agent.name, services.cwd, input.url, input.green);
  },
  say: (watch) => `${watch.url} is watched until it is merged or closed.`,
});

export const unwatch = verb({
  summary: "Stop watching a pull request",
  input: { url: url(), agent: agentName() },
  for: "both",
  at: "agent",
  tool: "deferred",
  run: (call: Call<"watches">, input) => call.watches.remove(ownRunner(call, input.agent).agent.name, input.url),
  say: (watch) => `${watch.url} is no longer watched.`,
});

export const watches = verb({
  summary: "List the watched pull requests",
  input: {},
  for: "both",
  tool: "deferred",
  run: (call: Call<"watches">) => call.watches.list(callingAgent(call)),
  say: (all) =>
    all.map((watch) => `${watch.agent}: ${watch.url}${watch.green ? " +green" : ""}`).join("\n") ||
    "Nothing is watched.",
});
