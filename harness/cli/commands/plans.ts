import { resolve } from "node:path";
import { oneLine, shellQuote } from "../../lib/text.ts";
import { formatDuration, formatTime } from "../../lib/units.ts";
import { type Kit, textOf, wholeNumber } from "../kit.ts";
import { paint, table } from "../output.ts";

export function addPlanCommands(kit: Kit): void {
  kit.program.commandsGroup("Plan:");
  kit
    .command("remind <when> <text...>", 'wake the agent at a time: "in 2h", "tomorrow 9:00", a date or cron')
    .option("--to <name>", "the agent")
    .action(async (when: string, words: string[], { to }: { to?: string }) => {
      await kit.show(
        "remind",
        { when, text: await textOf(words), agent: to },
        ({ id, due, rule }) => `Reminder ${id} is set for ${due}${rule ? `, and repeats (${rule})` : ""}.`,
      );
    });
  const reminders = kit.command("reminders", "list the reminders").action(async () => {
    await kit.show("reminders", {}, (all) =>
      all.length
        ? table(
            all.map(({ id, due, rule, origin, text }) => [String(id), due, rule ?? "once", origin, oneLine(text)]),
            ["ID", "DUE", "REPEATS", "FROM", "TEXT"],
          )
        : "No reminder is set.",
    );
  });
  kit
    .command("cancel", "cancel a reminder", reminders)
    .argument("<id>", "from reminders", wholeNumber)
    .action((id: number) => kit.show("cancel_reminder", { id }, ({ text }) => `Cancelled: ${oneLine(text)}`));

  kit.command("tasks", "list the open tasks of tasks.md").action(async () => {
    const list = await kit.client().call("tasks", {});
    await kit.print(list, () => {
      const tasks = table(
        list.tasks.map(({ line, text, due }) => [String(line), due ?? "no time", oneLine(text)]),
        ["LINE", "DUE", "TASK"],
      );
      const unread = list.problems.map(({ line, problem }) => paint("red", `tasks.md:${line}: ${problem}`));
      return [list.tasks.length ? tasks : "No task is open.", ...unread].join("\n");
    });
    if (list.problems.length) process.exitCode = 1;
  });

  kit
    .command("job <command...>", "run a long command outside any session; its exit wakes the agent")
    .option("--cwd <dir>", "where, if not in the project")
    .addHelpText("after", "\nOne argument is a shell command. Put -- before a command that has options of its own.")
    .action(async (words: string[], { cwd }: { cwd?: string }) => {
      const command =
        words.length === 1
          ? words.join("")
          : words.map((word) => (/^[\w./=:@-]+$/.test(word) ? word : shellQuote(word))).join(" ");
      const folder = cwd && resolve(cwd);
      await kit.show("job", { command, cwd: folder }, ({ id, log }) => `Job ${id} is running. Its log is ${log}`);
    });
  const jobs = kit.command("jobs", "list the jobs").action(async () => {
    await kit.show("jobs", {}, (all) => {
      const rows = all.map(({ id, startedAt, endedAt, outcome, command }) => [
        String(id),
        formatTime(startedAt),
        formatDuration((endedAt ?? Date.now()) - startedAt),
        outcome ?? "running",
        oneLine(command),
      ]);
      return rows.length ? table(rows, ["ID", "STARTED", "TOOK", "OUTCOME", "COMMAND"]) : "No job has run.";
    });
  });
  kit
    .command("cancel", "end a running job", jobs)
    .argument("<id>", "from jobs", wholeNumber)
    .action((id: number) => kit.show("cancel_job", { id }, () => `Job ${id} is cancelled.`));
}
