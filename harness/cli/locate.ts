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
} from "../home/layout.ts";
import { RelayError } from "../lib/errors.ts";
import { note } from "./output.ts";

/** The home that a command means: that of `--project` or the folder it runs in, or else the only one. */
export function existingHome(project: string | undefined): Home {
  const named = namedHome();
  const folder = realFolder(project ?? ".");
  const found = named ?? homeAround(folder);
  if (named && project) assertBelongs(named, folder);
  if (found && (existsSync(found.claim) || existsSync(found.database))) return found;
  const homes = named || project ? [] : allHomes();
  const [only] = homes;
  if (only && homes.length === 1) {
    note(`Using the relay of ${projectOf(only)}.`);
    return only;
  }
  if (!only) {
    throw new RelayError(
      `No relay has been started ${named ? `in ${named.root}` : `for ${folder}`}.`,
      "Run `relaygent start`.",
      "down",
    );
  }
  throw new RelayError(
    `${folder} is not one of your projects.`,
    `Go to one, or add --project: ${homes.map(projectOf).join(", ")}.`,
    "misuse",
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
