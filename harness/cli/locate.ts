import { existsSync } from "node:fs";
import {
  allHomes,
  assertBelongs,
  type Home,
  homeAround,
  homeFor,
  namedHome,
  projectOf,
  realFolder,
  repositoryAround,
  requireProject,
} from "../home/layout.ts";
import { misuse, RelayError } from "../lib/errors.ts";
import { note } from "./output.ts";

/** These change nothing, so they may guess the home. A command that is not listed counts as one that does. */
export const READING_COMMANDS: readonly string[] = [
  "status",
  "goal",
  "wait",
  "open",
  "peek",
  "report",
  "history",
  "orient",
  "usage",
  "alerts",
  "logs",
  "inbox",
  "questions",
  "intent",
  "pins",
  "reminders",
  "tasks",
  "jobs",
  "search",
  "read",
  "diff",
  "backup",
  "why",
  "watches",
  "kb list",
  "kb show",
  "kb log",
  "kb check",
  "list",
  "peers",
  "asks",
  "trace",
  "route show",
  "rooms",
  "room show",
  "irc",
  "secrets list",
  "secrets get",
  "internal complete",
];

/**
 * The home that `command` means: that of `--project` or the folder it runs in, or else the only one. In another
 * repository the person probably means that one, so there only a reading command falls back.
 */
export function existingHome(project: string | undefined, command: string): Home {
  const named = namedHome();
  const folder = realFolder(project ?? ".");
  const found = named ?? homeAround(folder);
  if (named && project) assertBelongs(named, folder);
  if (found && (existsSync(found.claim) || existsSync(found.database))) return found;
  const homes = named || project ? [] : allHomes();
  const [only] = homes;
  if (only && homes.length === 1) {
    const other = !READING_COMMANDS.includes(command) && repositoryAround(folder);
    if (other) {
      throw misuse(
        `${other} has no relay, and \`${command}\` would act on another project's.`,
        `Go to that project, or add --project: ${requireProject(only)}.`,
      );
    }
    note(`Using the relay of ${requireProject(only)}.`);
    return only;
  }
  if (!only) {
    throw new RelayError(
      `No relay has been started ${named ? `in ${named.root}` : `for ${folder}`}.`,
      "Run `relaygent start`.",
      "down",
    );
  }
  throw misuse(
    `${folder} is not one of your projects.`,
    `Go to one, or add --project: ${homes.map(projectOf).join(", ")}.`,
  );
}

/** The project that a command means and the home that it has or would get. Never another project's. Creates nothing. */
export function projectHome(given: string | undefined): { home: Home; project: string } {
  const folder = realFolder(given ?? ".");
  const known = given ? undefined : (namedHome() ?? homeAround(folder));
  const project = (known && projectOf(known)) ?? folder;
  const home = homeFor(project);
  assertBelongs(home, project);
  return { home, project };
}
