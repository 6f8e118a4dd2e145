import * as z from "zod";
import { callingAgent, maySee, ownRunner } from "./callers.ts";
import { agentName, words } from "./inputs.ts";
import { type Call, verb } from "./verb.ts";

export const remind = verb({
  summary: "Set a reminder that wakes the agent",
  input: {
    when: z.string().describe("in 2h, tomorrow 9:00, an ISO date, every weekday 9:00, or cron"),
    text: words(5000),
    agent: agentName(),
  },
  for: "both",
  tool: "deferred",
  run: (call: Call<"reminders">, { when, text, agent }) =>
    call.reminders.add(ownRunner(call, agent).agent.name, call.caller.role, when, text),
  say: ({ id, due, rule }) => `Reminder ${id} is set for ${due}${rule ? ", and repeats" : ""}.`,
});

export const reminders = verb({
  summary: "List the reminders",
  input: {},
  for: "both",
  tool: "deferred",
  run: (call: Call<"reminders">) => call.reminders.list().filter(({ agent }) => maySee(call, agent)),
  say: (all) =>
    all
      .slice(0, 100)
      .map(({ id, due, text }) => `${id}: ${due}: ${text}`)
      .join("\n") || "There are none.",
});

export const cancelReminder = verb({
  summary: "Cancel a reminder",
  input: { id: z.number() },
  for: "both",
  tool: "deferred",
  run: (call: Call<"reminders">, { id }) => call.reminders.cancel(id, callingAgent(call)),
  say: ({ id }) => `Reminder ${id} is cancelled.`,
});

export const restoreReminder = verb({
  summary: "Take back the cancelling of a reminder",
  input: { id: z.number() },
  for: "owner",
  live: true,
  run: (call: Call<"reminders">, { id }) => call.reminders.restore(id),
});

export const tasks = verb({
  summary: "List the open tasks of tasks.md, and the lines that cannot be read",
  input: {},
  for: "both",
  run: (call: Call<"reminders">) => call.reminders.syncTasks(),
});
