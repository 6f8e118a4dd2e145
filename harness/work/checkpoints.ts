import { firstLines } from "../lib/text.ts";
import type { Database } from "../store/database.ts";
import type { Edit } from "./trees.ts";

const WHOLE = "details ->> 'thinned' IS NULL";

interface Common extends Edit {
  id: number;
  /** The id of a spawned agent, or 0 for `main`. */
  member: number;
  generation: number;
  at: number;
  folder: string;
  /** The commit that the folder was at afterwards. */
  head: string | null;
}

type Details =
  /** A stretch in which the agent acted. `others` had uncommitted edits of someone else's at `headBefore`. */
  | {
      kind: "work";
      headBefore: string | null;
      others: string[];
      /** From format 1: it holds all that anyone did since this generation, and so cannot be undone. */
      since?: number;
      /** Its files were dropped to make room. */
      thinned?: 1;
    }
  /** `of` are the checkpoints that the owner took back. */
  | { kind: "undo"; what: string; of: number[]; note: string; files: string[] }
  /** Edits of someone else's that a command of the agent's discarded. */
  | { kind: "discard"; files: string[] };

/** A folder's files before and after one thing happened to them. */
export type Checkpoint<Kind extends Details["kind"] = Details["kind"]> = Common & Extract<Details, { kind: Kind }>;

/** The agent is still at it. */
export type OpenCheckpoint = Omit<Checkpoint<"work">, "after"> & { after: null };

type New = Omit<Common, "id" | "at" | "after"> & { after: string | null; at?: number } & Details;

export function addCheckpoint(db: Database, checkpoint: New): number {
  const { member, generation, kind, at = Date.now(), folder, before, after, head, ...details } = checkpoint;
  const sql = "INSERT INTO checkpoints VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
  return db.insert(sql, member, generation, kind, at, folder, before, after, head, JSON.stringify(details));
}

export function closeCheckpoint(db: Database, id: number, after: string, head: string | null): void {
  db.run("UPDATE checkpoints SET after = ?, head = ? WHERE id = ?", after, head, id);
}

export function noteOthers(db: Database, id: number, paths: string[]): void {
  const sql = "UPDATE checkpoints SET details = json_set(details, '$.others', json(?)) WHERE id = ?";
  db.run(sql, JSON.stringify(paths), id);
}

export function findCheckpoint(db: Database, id: number): Checkpoint | undefined {
  return select<Checkpoint>(db, `id = ? AND after IS NOT NULL AND ${WHOLE}`, id)[0];
}

/** Oldest first. */
export function workOf(db: Database, member: number, from = 0, to = Infinity): (Checkpoint<"work"> | OpenCheckpoint)[] {
  const where = "member = ? AND kind = 'work' AND generation BETWEEN ? AND ? ORDER BY generation, id";
  return select(db, where, member, from, to);
}

export function lastWorkOf(db: Database, member: number): Checkpoint<"work"> | OpenCheckpoint | undefined {
  const where = "member = ? AND kind = 'work' ORDER BY generation DESC, id DESC LIMIT 1";
  return select<Checkpoint<"work"> | OpenCheckpoint>(db, where, member)[0];
}

/** Whether the agent or an undo has changed a file since then, or may be doing so. */
export function hasChangedSince(db: Database, member: number, since: number): boolean {
  const sql = "SELECT 1 FROM checkpoints WHERE member = ? AND at >= ? AND after IS NOT before LIMIT 1";
  return !!db.value(sql, member, since);
}

/** Those that are in force, oldest first: one that was itself undone is not. */
export function undosOf(db: Database, member: number): Checkpoint<"undo">[] {
  const undone = new Set<number>();
  const newestFirst = select<Checkpoint<"undo">>(db, "member = ? AND kind = 'undo' ORDER BY id DESC", member);
  const inForce = newestFirst.filter(({ id, of }) => !undone.has(id) && of.map((each) => undone.add(each)));
  return inForce.reverse();
}

/** Oldest first, without an agent's first generation and its last, and that in which the goal began. */
export function thinnable(db: Database, goalStart: number): Checkpoint[] {
  const ends = (end: string): string => `SELECT member, ${end}(generation) FROM checkpoints GROUP BY member`;
  const spared = `${ends("min")} UNION ${ends("max")} UNION SELECT 0, ?`;
  return select(db, `${WHOLE} AND (member, generation) NOT IN (${spared}) ORDER BY id`, goalStart);
}

export function markThinned(db: Database, ids: number[]): void {
  const sql = "UPDATE checkpoints SET details = json_set(details, '$.thinned', 1)";
  db.run(`${sql} WHERE id IN (SELECT value FROM json_each(?))`, JSON.stringify(ids));
}

export function deleteCheckpoint(db: Database, id: number): void {
  db.run("DELETE FROM checkpoints WHERE id = ?", id);
}

/** Without a member, everyone's. */
export function forgetCheckpoints(db: Database, member?: number): void {
  db.run("DELETE FROM checkpoints WHERE member = coalesce(?, member)", member);
}

export function treesOfCheckpoints(db: Database): string[] {
  return select<Checkpoint | OpenCheckpoint>(db, WHOLE).flatMap(({ before, after }) => [before, after ?? before]);
}

function select<Row>(db: Database, where: string, ...values: number[]): Row[] {
  const rows = db.all<{ details: string }>(`SELECT * FROM checkpoints WHERE ${where}`, ...values);
  return rows.map(({ details, ...row }) => ({ ...row, ...(JSON.parse(details) as object) }) as Row);
}

export function describeUndo({ what, files, note }: Pick<Checkpoint<"undo">, "what" | "files" | "note">): string {
  const said = note && ` Their note: ${note}`;
  return `The owner undid ${what}, in ${firstLines(files, 20).join(", ")}.${said}`;
}
