import { join } from "node:path";
import { readText } from "../lib/files.ts";
import { shownStateOf } from "../relay/state.ts";
import { parseTasks } from "../schedule/tasks.ts";
import type { Context } from "../verbs/verb.ts";

/** What an agent has under way, a line each, for its successor's packet. */
export function agendaOf(
  { jobs, reminders, home, parts, exchange, watches, runners }: Context,
  agent: string,
): string[] {
  const running = jobs.running().filter((job) => job.agent === agent);
  const tasks = agent === "main" ? parseTasks(readText(join(home.kb, "tasks.md")) ?? "").tasks : [];
  return [
    ...Object.values(parts).flatMap((part) => part.agenda?.(agent) ?? []),
    ...exchange.agenda(agent),
    ...[...runners.values()]
      .filter(({ services }) => services.assignment?.parent === agent)
      .map(
        (child) =>
          `You spawned ${child.agent.name}, which is ${shownStateOf(child.agent).state}: ${child.services.assignment?.task}`,
      ),
    ...watches.list(agent).map(({ url }) => `You watch ${url}`),
    ...running.map(({ id, command }) => `Job ${id} is running: ${command}`),
    ...reminders.list(agent, 20).flatMap(({ id, due, text, task }) => (task ? [] : `Reminder ${id}, ${due}: ${text}`)),
    ...tasks.map(({ text, when }) => `Open in tasks.md: ${text}${when ? ` (${when})` : ""}`),
  ];
}
