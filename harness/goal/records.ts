import { Database } from "../store/database.ts";

export type GoalVerdict = "open" | "verified" | "unverified" | "given-up";

export interface OwnCheck {
  text: string;
  command: string;
  addedAt: number;
  withdrawn?: { at: number; reason: string };
}

/** A change that could make a check pass without the work being done. */
export interface Suspect {
  path: string;
  why: string;
  /** Names the content, so that an acceptance holds for that alone. */
  version: string;
  acceptedBy?: "owner" | "reviewer";
  /** A reviewer's word will not do. */
  ownerOnly?: boolean;
}

/** What `finish` was called on. */
export interface Claim {
  at: number;
  summary: string;
  folder: string;
  /** The files as the checks left them, and the criteria as they then stood. */
  tree: string;
  demands: string;
  /** Whether the checks ran in a fresh checkout. */
  fresh: boolean;
}

export interface Answer {
  criteria: { number: number; met: boolean; evidence: string }[];
  changes: { path: string; accepted: boolean; reason: string }[];
}

export interface Review {
  /** The reviewer's name. */
  agent: string;
  startedAt: number;
  tree: string;
  demands: string;
  /** Where it works. In the builder's own folder, what it changes is put back. */
  folder: string;
  inCheckout: boolean;
  /** What a tree does not hold of that folder. */
  repository?: { head?: string; branch?: string; ignored: string[] };
  /** What it was asked, in the order of its numbers. */
  criteria: { key: string; text: string }[];
  suspects: Suspect[];
  answer?: Answer;
  /** Why it gave none. */
  failure?: string;
  /** The builder was woken, or the relay stopped, so another takes its place. */
  calledOff?: boolean;
  cleanedUp?: boolean;
}

export interface Goal {
  id: number;
  agent: string;
  startedAt: number;
  firstGeneration: number;
  budget: number | null;
  until: number | null;
  /** The files when it first had criteria. */
  base: string | null;
  /** The last generation after which every check was up to date. */
  checkedThrough: number;
  ownChecks: OwnCheck[];
  /** Why the files could not be stored or compared at the last checks. */
  problem: string | null;
  /** As of the last checks. */
  suspects: Suspect[];
  accepted: Record<string, Required<Pick<Suspect, "version" | "acceptedBy">>>;
  /** Criteria that left the intent while the agent was running commands, and that the owner has not vouched for. */
  dropped: string[];
  /** The files and criteria on which `finish` was last refused only for what could not be shown. */
  inconclusive: string | null;
  claim: Claim | null;
  reviews: Review[];
  /** How often findings have gone back to the builder since the last verdict. */
  rounds: number;
  /** With what stands in the way of `verified`, or qualifies it. */
  judgement: { verdict: Exclude<GoalVerdict, "open">; notes: string[] } | null;
  /** Set when the next goal begins. */
  ended: { at: number; text: string; verdict: GoalVerdict; lastGeneration: number; diffFile: string | null } | null;
  /** The size of its diff, as of the last checks. */
  changes: { tree: string; summary: string } | null;
}

export function insertGoal(
  db: Database,
  given: Pick<Goal, "agent" | "startedAt" | "firstGeneration"> & Partial<Goal>,
): Goal {
  const goal = { ...blankGoal(given), ...given };
  return {
    ...goal,
    id: db.durably(() => db.insert("INSERT INTO goals (agent, goal) VALUES (?, ?)", goal.agent, JSON.stringify(goal))),
  };
}

/** A goal of which nothing has been stored yet. */
export function blankGoal({
  agent,
  startedAt,
  firstGeneration,
}: Pick<Goal, "agent" | "startedAt" | "firstGeneration">): Goal {
  return {
    id: 0,
    agent,
    startedAt,
    firstGeneration,
    budget: null,
    until: null,
    base: null,
    checkedThrough: 0,
    ownChecks: [],
    problem: null,
    suspects: [],
    accepted: {},
    dropped: [],
    inconclusive: null,
    claim: null,
    reviews: [],
    rounds: 0,
    judgement: null,
    ended: null,
    changes: null,
  };
}

export function saveGoal(db: Database, goal: Goal): void {
  db.durably(() => db.run("UPDATE goals SET goal = ? WHERE id = ?", JSON.stringify(goal), goal.id));
}

/** The states of folders that each agent's last goal may still need. */
export function treesOfGoals(db: Database): string[] {
  const rows = db.all<{ goal: string }>("SELECT goal FROM goals WHERE goal ->> 'ended' IS NULL");
  return rows.flatMap((row) => {
    const { base, claim, changes, reviews } = JSON.parse(row.goal) as Goal;
    return [base, claim?.tree, changes?.tree, reviews.at(-1)?.tree].flatMap((tree) => tree || []);
  });
}

/** Newest first. */
export function listGoals(db: Database, agent: string, limit: number): Goal[] {
  const sql = "SELECT id, goal FROM goals WHERE agent = ? ORDER BY id DESC LIMIT ?";
  const rows = db.all<{ id: number; goal: string }>(sql, agent, limit);
  return rows.map(({ id, goal }) => ({ ...(JSON.parse(goal) as Goal), id, agent }));
}
