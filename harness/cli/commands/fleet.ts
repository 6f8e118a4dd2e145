import { anyOf } from "../../config/chat.ts";
import { ENGINES } from "../../engines/list.ts";
import { realFolder } from "../../home/layout.ts";
import type { InputOf } from "../../verbs/index.ts";
import { onceKey } from "../client.ts";
import { dollars, type Kit, repeated, textOf, wholeNumber } from "../kit.ts";
import {
  agentsView,
  asksView,
  peersView,
  prunedView,
  routeView,
  sentLine,
  spawnedView,
  traceView,
} from "../views/fleet.ts";

export function addFleetCommands(kit: Kit): void {
  kit.program.commandsGroup("Several agents:");
  kit
    .command("spawn [prompt...]", "start another agent on a task; - reads standard input")
    .option("--name <name>", "instead of a short word")
    .option("--worktree", "give it a git worktree and a branch of its own")
    .option("--cwd <dir>", "the folder that it works in")
    .option("--profile <name>", "from spawn.profiles")
    .option("--model <model>", "its model")
    .option("--engine <engine>", anyOf(ENGINES))
    .option("--fork <source>", "start as a copy of an agent, of predecessor, or of a session by its id")
    .option("--read-only", "let it change nothing in the project")
    .option("--time <duration>", "end it after this long")
    .option("--budget <dollars>", "pause it when it has spent this much", dollars)
    .option("--done-when <command>", "a check that must pass before it finishes; repeat it for more", repeated)
    .option("--land", "land its work when it has finished; implies --worktree")
    .option("--after <name>", "start once that agent's work has landed; repeat it for more", repeated)
    .option("--circle <name>", "it reaches only the agents of this circle")
    .option("--service", "leave it out of routing and broadcasts")
    .option("--node <node>", "start it on another machine")
    .option("--key <key>", "a second spawn with the same key starts nothing")
    .action(async (words: string[], options: InputOf<"spawn">) => {
      const cwd = options.node ? options.cwd : options.cwd && realFolder(options.cwd);
      await kit.show(
        "spawn",
        { key: onceKey(), ...options, cwd, prompt: (await textOf(words)) || undefined },
        spawnedView,
      );
    });
  kit
    .command("list", "list the agents")
    .option("--all", "ended ones too")
    .action((options: { all?: boolean }) => kit.show("list", options, agentsView));
  kit.command("kill <name>", "end an agent; its worktree and branch stay").action(async (agent: string) => {
    await kit.show(
      "kill",
      { agent },
      ({ name, branch, cwd }) =>
        `${name} is ended.${branch ? ` Its work stays on the branch ${branch}, in ${cwd}` : ""}`,
    );
  });
  kit
    .command("prune", "remove the worktrees of ended agents that hold nothing of their own")
    .option("--ignored", "give up their ignored files too")
    .action((options: { ignored?: boolean }) => kit.show("prune", options, prunedView));
  kit.command("peers", "list who can be asked, and what each is for").action(() => kit.show("peers", {}, peersView));
  kit
    .command("describe <name> <text...>", "say what an agent is for")
    .action((agent: string, words: string[]) =>
      kit.show("describe", { agent, description: words.join(" ") }, () => "Noted."),
    );
  kit
    .command("ask <text...>", "ask something that stays open until it is answered")
    .option("--to <name>", "the agent; without it, routing picks one")
    .option("--fallback-to <name>", "gets it if routing picks nobody")
    .action(async (words: string[], { to, fallbackTo }: { to?: string; fallbackTo?: string }) => {
      await kit.show("ask", { text: await textOf(words), to, fallback_to: fallbackTo, key: onceKey() }, sentLine);
    });
  kit.command("asks", "list the open asks").action(() => kit.show("asks", {}, asksView));
  kit.command("broadcast <text...>", "send a message to every unfinished agent").action(async (words: string[]) => {
    await kit.show(
      "broadcast",
      { text: await textOf(words), key: onceKey() },
      (all) => all.map(sentLine).join("\n") || "There is nobody to tell.",
    );
  });
  kit
    .command("trace", "show each stage of a message's delivery")
    .argument("<id>", "from inbox or asks", wholeNumber)
    .action((id: number) => kit.show("trace", { id }, traceView));
  kit
    .command(
      "show",
      "print the routing in force, its warnings and its last decisions",
      kit.command("route", "how asks with no name find a peer"),
    )
    .option("-n, --limit <count>", "how many decisions", wholeNumber, 20)
    .action((options: { limit: number }) => kit.show("route", options, routeView));
}
