import { existsSync, statSync } from "node:fs";
import type { Home } from "../home/layout.ts";
import { Database, damageOf } from "./database.ts";
import { MIGRATIONS } from "./migrations/index.ts";

/** SQLite's smallest page. */
const SMALLEST_BYTES = 512;

/** Opens the home's database. SQLite would take an emptied file for a new one, and delete its log of recent changes. */
export function openState(home: Home): Database {
  const size = statSync(home.database, { throwIfNoEntry: false })?.size ?? SMALLEST_BYTES;
  if (size < SMALLEST_BYTES && hasRun(home)) throw damageOf(home.database, "it was emptied or cut short");
  return new Database(home.database, MIGRATIONS);
}

function hasRun(home: Home): boolean {
  return [home.daemonInfo, home.searchIndex, home.letters].some((path) => existsSync(path));
}
