import type { Database } from "../../store/database.ts";
import type { CheckOutcome } from "../results.ts";
import type { Runnable } from "../run-check.ts";

/**
 * - `queued`: it waits for its turn, or for its agent to be done.
 * - `returned`: its agent has been sent a conflict or a failure.
 * - `blocked`: it passed, and something in the target's folder is in the way.
 * - `failed`: it goes no further without the owner.
 */
export type LandingState = "queued" | "returned" | "blocked" | "landed" | "failed";

/** A check, and where it runs from the repository's root. */
export interface GateCheck {
  criterion: Runnable;
  within: string;
}

export type Results = Record<string, Pick<CheckOutcome, "state" | "value">>;

/** A commit that has passed the gate on top of the target at `from`. */
export interface Passed {
  from: string;
  commit: string;
  /** The agent's own, which later landings must keep passing. */
  own: GateCheck[];
  results: Results;
  /** How many checks and measures it was held to. */
  checks: number;
  /** Without the merges. */
  commits: number;
}

export interface Landing {
  id: number;
  /** The id of a spawned agent, or 0 for `main`. */
  member: number;
  state: LandingState;
  target: string;
  /** The owner asked for it themselves, and hears of it by their command. */
  byOwner: boolean;
  requestedAt: number;
  changedAt: number;
  /** What stands in its way, with the evidence after the first line. */
  problem: string | null;
  /** How often it has gone back to its agent, and the message that it last went with. */
  returns: number;
  message?: number;
  /** Files that were left with conflict markers. */
  conflicts: string[];
  /** Uncommitted files of the agent's that were committed for it. */
  committed: string[];
  /** While checks run: where the worktree must be put back to. */
  checking?: { branch: string | undefined; commit: string; untracked?: string[] };
  /** The checkpoint of what the checks left behind. */
  leftovers?: number;
  passed?: Passed;
}

export function addLanding(db: Database, given: Pick<Landing, "member" | "target" | "byOwner">): Landing {
  const now = Date.now();
  const blank = { state: "queued", requestedAt: now, changedAt: now, problem: null, returns: 0 } as const;
  const landing = { ...given, ...blank, conflicts: [], committed: [] };
  const sql = "INSERT INTO landings VALUES (NULL, ?, ?, ?)";
  return { ...landing, id: db.durably(() => db.insert(sql, landing.member, landing.state, JSON.stringify(landing))) };
}

/** Changes the given fields of the stored landing, and returns all of it. */
export function updateLanding(db: Database, id: number, fields: Partial<Landing>): Landing {
  const landing = { ...findLanding(db, id), ...fields, changedAt: Date.now() };
  const sql = "UPDATE landings SET state = ?, landing = ? WHERE id = ?";
  db.durably(() => db.run(sql, landing.state, JSON.stringify(landing), id));
  return landing;
}

export function findLanding(db: Database, id: number): Landing {
  return select(db, "id = ?", id)[0] as Landing;
}

export function lastLandingOf(db: Database, member: number): Landing | undefined {
  return select(db, "member = ? ORDER BY id DESC LIMIT 1", member)[0];
}

/** Oldest first. */
export function openLandings(db: Database): Landing[] {
  return select(db, "state IN ('queued', 'returned', 'blocked') ORDER BY id");
}

/** Those that moved the target, oldest first. */
export function landedSince(db: Database, target: string, since: number): Landing[] {
  const where = "state = 'landed' AND landing ->> 'target' = ? AND landing ->> 'changedAt' >= ? ORDER BY id";
  return select(db, where, target, since);
}

/** The branch that the member's work has landed on since then, if it has. */
export function targetReached(db: Database, member: number, since: number): string | undefined {
  const where = "member = ? AND state = 'landed' AND landing ->> 'changedAt' > ? ORDER BY id DESC LIMIT 1";
  return select(db, where, member, since)[0]?.target;
}

export function isOpen({ state }: Landing): boolean {
  return state !== "landed" && state !== "failed";
}

function select(db: Database, where: string, ...values: (string | number)[]): Landing[] {
  const rows = db.all<{ id: number; landing: string }>(`SELECT id, landing FROM landings WHERE ${where}`, ...values);
  return rows.map(({ id, landing }) => ({ ...(JSON.parse(landing) as Landing), id }));
}
