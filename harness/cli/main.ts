import { Command, CommanderError } from "commander";
import { manifestOf } from "../home/install.ts";
import { codeOf, messageOf, RelayError } from "../lib/errors.ts";
import { addChatCommands } from "./commands/chat.ts";
import { addFleetCommands } from "./commands/fleet.ts";
import { addGitCommands } from "./commands/git.ts";
import { addGoalCommands } from "./commands/goal.ts";
import { addHandsCommands } from "./commands/hands.ts";
import { addMemoryCommands } from "./commands/memory.ts";
import { addMessageCommands } from "./commands/messages.ts";
import { addNodeCommands } from "./commands/nodes.ts";
import { addPlanCommands } from "./commands/plans.ts";
import { addRelayCommands } from "./commands/relay.ts";
import { addReviewCommands } from "./commands/review.ts";
import { addRoomCommands } from "./commands/rooms.ts";
import { addSetupCommands } from "./commands/setup.ts";
import { formatHelp } from "./help.ts";
import { Kit } from "./kit.ts";
import { note } from "./output.ts";

/** With `wanted`, it stops at the group that has that command: declaring them all would cost each call 3 ms. */
export function buildProgram(root: string, wanted?: string): Command {
  const program = new Command("relaygent")
    .description("Keeps Claude Code working on one goal, across any number of context windows.")
    .version(manifestOf(root).version)
    .option("--project <dir>", "the project, if not the one that you are in")
    .option("--json", "print JSON")
    .configureHelp({ showGlobalOptions: true, formatHelp })
    .exitOverride();
  const kit = new Kit(root, program);
  for (const add of [
    addRelayCommands,
    addGoalCommands,
    addMessageCommands,
    addPlanCommands,
    addReviewCommands,
    addMemoryCommands,
    addFleetCommands,
    addGitCommands,
    addRoomCommands,
    addNodeCommands,
    addChatCommands,
    addHandsCommands,
    addSetupCommands,
  ]) {
    add(kit);
    if (program.commands.some((command) => command.name() === wanted)) break;
  }
  return program;
}

/** `root` is where Relaygent is installed. */
export async function main(root: string): Promise<void> {
  try {
    await buildProgram(root, process.argv[2]).parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) return void (process.exitCode = error.exitCode && 2);
    note(error instanceof RelayError || codeOf(error) ? messageOf(error) : String((error as Error).stack));
    // A daemon that failed to start may still hold its server open.
    process.exit(error instanceof RelayError && error.kind === "misuse" ? 2 : 1);
  }
}
