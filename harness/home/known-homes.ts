import { appendFileSync, existsSync, mkdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { readText } from "../lib/files.ts";
import { allHomes, type Home, homeAt, namedHome } from "./layout.ts";

/** Every home of this user's that is still there: those in the usual place, those that were noted, and `RELAYGENT_HOME`. */
export function knownHomes(): Home[] {
  const homes = [...allHomes(), ...notedRoots().map(homeAt), ...[namedHome() ?? []].flat()];
  const present = homes.filter(({ claim }) => existsSync(claim));
  return [...new Map(present.map((home) => [realpathSync(home.root), home])).values()];
}

/** Makes a home outside the usual place known to commands that are run without its `RELAYGENT_HOME`. */
export function noteHome({ root }: Home): void {
  if ([...allHomes().map((home) => home.root), ...notedRoots()].includes(root)) return;
  mkdirSync(dirname(listFile()), { recursive: true, mode: 0o700 });
  appendFileSync(listFile(), `${root}\n`, { mode: 0o600 });
}

function notedRoots(): string[] {
  return readText(listFile())?.split("\n").filter(Boolean) ?? [];
}

function listFile(): string {
  return join(homedir(), ".relaygent", "other-homes.txt");
}
