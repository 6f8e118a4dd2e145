import { Database } from "../store/database.ts";

export type CriterionState = "pass" | "fail" | "unknown";

export interface CheckOutcome {
  state: CriterionState;
  value: number | null;
  /** The end of a command's output, what differs, or the reviewer's evidence. */
  output: string;
  /** All that the agent may learn of a hidden check. */
  told?: string | null;
}

export interface Result extends CheckOutcome {
  goal: number;
  key: string;
  /** The generation whose work it saw; the one before the goal's first at its start. */
  generation: number;
  at: number;
  ms: number;
  /** The files that it saw, and as the checks left them. */
  tree: string;
  after: string;
}

export type Point = Pick<Result, "generation" | "at" | "state" | "value">;

/** Only the newest result of a criterion keeps its output. */
export function saveResult(db: Database, result: Result): void {
  const { goal, key, generation, at, ms, tree, after, state, value, output, told } = result;
  db.transaction(() => {
    db.run("UPDATE results SET output = '' WHERE goal = ? AND key = ? AND output != ''", goal, key);
    const sql = "INSERT INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    db.run(sql, goal, key, generation, at, ms, tree, after, state, value, output, told);
  });
}

export function lastResult(db: Database, goal: number, key: string): Result | undefined {
  return db.get<Result>("SELECT * FROM results WHERE goal = ? AND key = ? ORDER BY id DESC LIMIT 1", goal, key);
}

/** Oldest first. */
export function historyOf(db: Database, goal: number, key: string): Point[] {
  return db.all<Point>(
    "SELECT generation, at, state, value FROM results WHERE goal = ? AND key = ? ORDER BY id",
    goal,
    key,
  );
}

/** The first runs of checks that changed the folder, which are those that made its new files. */
export function runsThatWrote(db: Database, goal: number, limit: number): Pick<Result, "tree" | "after">[] {
  const sql = "SELECT DISTINCT tree, after FROM results WHERE goal = ? AND after NOT IN (tree, '') AND tree != ''";
  return db.all(`${sql} ORDER BY id LIMIT ?`, goal, limit);
}

/** Whether it has both passed and failed on the files that it last saw. */
export function isFlaky(db: Database, { goal, key, tree }: Result): boolean {
  const sql =
    "SELECT count(DISTINCT state) FROM results WHERE goal = ? AND key = ? AND tree = ? AND state != 'unknown'";
  return db.value(sql, goal, key, tree) === 2;
}
