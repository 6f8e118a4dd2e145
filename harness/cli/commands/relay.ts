import { anyOf } from "../../config/chat.ts";
import { ENGINES } from "../../engines/list.ts";
import { misuse, RelayError } from "../../lib/errors.ts";
import { absolute, readText } from "../../lib/files.ts";
import type { InputOf } from "../../verbs/index.ts";
import { requireOwner } from "../client.ts";
import { type Kit, wholeNumber } from "../kit.ts";
import { note, printJson, write } from "../output.ts";
import type { StartOptions } from "../start.ts";
import { alertsView, allowedView, historyView, orientView, standingLine, statusView } from "../views/relay.ts";
import { withTerms } from "./goal.ts";

export function addRelayCommands(kit: Kit): void {
  const meant = async (name: string | undefined): Promise<string | undefined> =>
    name ??
    (process.stdin.isTTY && !kit.options.json ? (await import("../chooser.ts")).chooseAgent(kit.client()) : undefined);

  // The turn is taken before the command's code is loaded, so that a start just behind it does not get ahead.
  const inTurn = async (command: "stop" | "restart"): Promise<void> => {
    requireOwner(command);
    const client = kit.client();
    await (await import("../turn.ts")).inTurn(client.home, async () =>
      (await import("../stop.ts"))[command](kit, client),
    );
  };

  const steer =
    (command: "pause" | "resume") =>
    async (agent: string | undefined, { all }: { all?: boolean }): Promise<void> => {
      if (!all) return kit.show(command, { agent }, standingLine);
      if (agent !== undefined) throw misuse("Give a name or --all, not both.");
      await (await import("../projects.ts")).steerAll(kit, command);
    };

  kit.program.commandsGroup("Run the relay:");
  withTerms(
    kit
      .command("start [dir]", "start the relay in a project, or go on after a stop")
      .option("--goal <text>", "what to work on; it is added to intent.md, also while the relay runs"),
  )
    .option("--worktree", "give main a branch and a folder of its own, so that you can go on working in yours")
    .option("--sandbox", "confine the agents, now and at later starts")
    .option("--foreground", "run the daemon in this process, for a service manager")
    .option("--no-irc", "run no IRC server until the next stop")
    .action(async (folder: string | undefined, options: StartOptions) =>
      (await import("../start.ts")).start(kit, folder, options),
    );
  kit
    .command("status [name]", "show the state, the criteria, the context fill and the alerts")
    .option("--all", "the agents of other machines too")
    .action((name: string | undefined, { all }: { all?: boolean }) => status(kit, name, !!all));
  kit
    .command("allow <target>", "let sandboxed agents reach a host, or write a path")
    .option("--read", "let them read the path, and no more")
    .action((given: string, { read }: { read?: boolean }) => {
      const isPath = /^(~|\.\.?)$|\//.test(given) && !/^https?:\/\//i.test(given);
      return kit.show("allow", { target: isPath ? absolute(process.cwd(), given) : given, read }, allowedView);
    });
  kit
    .command("open", "open the dashboard, signed in")
    .option("--host <name>", "print a link for another device that reaches this one by that name")
    .action(async (options: { host?: string }) => (await import("../open.ts")).open(kit, options));
  kit
    .command("attach [name]", "open the agent's terminal")
    .action(async (name?: string) => (await import("../attach.ts")).attach(kit.client(), await meant(name)));
  kit.command("peek [name]", "print the agent's screen").action(async (name?: string) => {
    await kit.show(
      "peek",
      { agent: await meant(name) },
      ({ screen, state }) => screen ?? `The agent is ${state}, with no session open.`,
    );
  });
  kit
    .command("pause [name]", "hold the agent at its next step")
    .option("--all", "every agent of every relay on this machine")
    .action(steer("pause"));
  kit
    .command("resume [name]", "go on after a pause, or retry now")
    .option("--all", "every agent that you paused, in every relay on this machine")
    .action(steer("resume"));
  kit
    .command("handoff [name]", "ask for the letter now, and start a successor")
    .option("--model <model>", "the model of the successors")
    .option("--engine <engine>", `their engine: ${anyOf(ENGINES)}`)
    .option("--note <text>", "a note that both sides get word for word")
    .action(async (agent: string | undefined, options: InputOf<"handoff">) => {
      requireOwner("relaygent handoff; an agent calls the handoff tool");
      await kit.show("handoff", { agent, ...options }, ({ notice, note: passed }) =>
        passed && !notice.includes(passed) ? `${notice}\nNote to pass on: ${passed}` : notice,
      );
    });
  kit.command("stop", "end the sessions and the daemon; start goes on from there").action(() => inTurn("stop"));
  kit.command("restart", "replace the daemon and leave the sessions running").action(() => inTurn("restart"));

  kit.program.commandsGroup("See what happened:");
  kit
    .command("report [name]", "what was done, decided and spent while you were away, by every agent or by one")
    .option("--since <when>", 'a duration, a date or "all"', "7d")
    .option("--markdown", "print Markdown")
    .action(async (agent: string | undefined, { since, markdown }: { since: string; markdown?: boolean }) => {
      if (markdown && kit.options.json) throw misuse("Give --markdown or --json, not both.");
      await kit.show("report", { agent, since }, async (report) =>
        (await import("../views/report.ts")).reportView(report, !!markdown),
      );
    });
  kit
    .command("projects", "list every relay on this machine, with its state, verdict and spending today")
    .action(async () => (await import("../projects.ts")).projects(kit));
  kit
    .command("history [name]", "list the generations")
    .option("-n, --limit <count>", "how many", wholeNumber, 50)
    .action((agent: string | undefined, { limit }: { limit: number }) =>
      kit.show("history", { agent, limit }, historyView),
    );
  kit
    .command("orient [name]", "show what a successor would be given now")
    .action((agent?: string) => kit.show("orient", { agent }, orientView));
  kit
    .command("usage", "tokens and estimated cost")
    .option("--since <when>", 'a duration, a date or "all"', "7d")
    .action(async ({ since }: { since: string }) => {
      await kit.show("usage", { since }, async (usage) => (await import("../views/report.ts")).usageView(usage));
    });
  kit.command("alerts", "list the alerts, open and cleared").action(() => kit.show("alerts", {}, alertsView));
  kit
    .command("logs", "print the daemon's log")
    .option("-f, --follow", "keep printing")
    .option("-n, --lines <count>", "how many lines", wholeNumber, 100)
    .action(async (options: { follow?: boolean; lines: number }) =>
      (await import("../logs.ts")).logs(kit.home(), { ...options, ...kit.options }),
    );
  kit.command("context <file>", "print the fill of any Claude Code transcript").action(async (file: string) => {
    const { readFill } = await import("../../engines/claude-code/fill.ts");
    try {
      write(`{"tokens": ${readFill(file).reading?.tokens ?? null}}\n`);
    } catch (error) {
      throw new RelayError(
        `Cannot read ${file} (${(error as NodeJS.ErrnoException).code}).`,
        "Name a transcript's .jsonl file.",
      );
    }
  });
}

async function status(kit: Kit, name: string | undefined, everywhere: boolean): Promise<void> {
  let failure: string | undefined;
  try {
    const client = kit.client();
    const all = await client.call("status", { agent: name, all: everywhere });
    await kit.print(all, statusView);
    if (all.daemon) return;
    failure = readText(client.home.failure);
  } catch (error) {
    if (!(error instanceof RelayError) || (error.kind !== "down" && error.kind !== "storage")) throw error;
    if (kit.options.json) printJson({ daemon: null, agents: [] });
    failure = error.message;
  }
  if (failure) note(failure);
  process.exitCode = 3;
}
