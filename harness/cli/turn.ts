import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../home/layout.ts";
import { RelayError } from "../lib/errors.ts";
import { takeLock } from "../store/database.ts";

/** Longer than the slowest stop. */
const TURN_MS = 90_000;

/** Starts, stops and restarts of one home run one after the other, so that each finds what the last one left. */
export async function inTurn<Result>(home: Home, work: () => Promise<Result>): Promise<Result> {
  mkdirSync(home.run, { recursive: true, mode: 0o700 });
  const turn = takeLock(join(home.run, "start-lock"), TURN_MS);
  if (!turn) {
    throw new RelayError("Another `relaygent start`, `stop` or `restart` has not finished.", "End it, and try again.");
  }
  try {
    return await work();
  } finally {
    turn.close();
  }
}
