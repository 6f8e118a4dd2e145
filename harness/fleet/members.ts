import type { EngineName } from "../config/sections/relay.ts";
import type { Assignment } from "../relay/assignment.ts";
import type { Database } from "../store/database.ts";

export const DEFAULT_CIRCLE = "default";

/** A spawned agent, as it was decided at its spawn. */
export interface Member extends Assignment {
  name: string;
  cwd: string;
  branch: string | null;
  circle: string;
  /** A service is reached only by its name: routing and broadcasts pass it over. */
  service: boolean;
  /** 0 for an agent of the owner's. */
  depth: number;
  engine: EngineName;
  model: string | null;
  env: Record<string, string>;
  profile: string | null;
  /** False until its worktree is made. A daemon that finds it so takes the spawn back. */
  ready: boolean;
  endedAt: number | null;
  outcome: string | null;
}

export function livingMembers(db: Database): Member[] {
  return select(db, "endedAt IS NULL ORDER BY id");
}

/** Newest first. */
export function endedMembers(db: Database, limit: number): Member[] {
  return select(db, "endedAt IS NOT NULL ORDER BY id DESC LIMIT ?", limit);
}

/** Oldest first. */
export function membersSince(db: Database, since: number): Member[] {
  return select(db, "member ->> 'spawnedAt' >= ? ORDER BY id", since);
}

/** Those that had not ended by then, oldest first. */
export function membersLivingSince(db: Database, since: number): Member[] {
  return select(db, "endedAt IS NULL OR endedAt >= ? ORDER BY id", since);
}

export function memberNamed(db: Database, name: string): Member | undefined {
  return select(db, "name = ? ORDER BY id DESC LIMIT 1", name)[0];
}

/** All that were spawned under the name, whatever they are called now, oldest first. */
export function holdersOf(db: Database, name: string): Member[] {
  return select(db, "name = ?1 OR name > ?1 || '.' AND name < ?1 || '/' ORDER BY id", name);
}

/** The oldest member whose name a later one has too. */
export function firstWithNamesake(db: Database): Member | undefined {
  return select(db, "id IN (SELECT min(id) FROM members GROUP BY name HAVING count(*) > 1) ORDER BY id LIMIT 1")[0];
}

export function memberWithId(db: Database, id: number): Member | undefined {
  return select(db, "id = ?", id)[0];
}

export function memberWithKey(db: Database, key: string): Member | undefined {
  return select(db, "key = ?", key)[0];
}

export function addMember(db: Database, member: Omit<Member, "id">, key: string | undefined): Member {
  const sql = "INSERT INTO members (name, key, member) VALUES (?, ?, ?) RETURNING id";
  return { ...member, id: db.durably(() => db.value<number>(sql, member.name, key, JSON.stringify(member))) as number };
}

export function saveMember(db: Database, member: Member): void {
  const sql = "UPDATE members SET name = ?, member = ?, endedAt = ?, outcome = ? WHERE id = ?";
  db.durably(() => db.run(sql, member.name, JSON.stringify(member), member.endedAt, member.outcome, member.id));
}

export function deleteMember(db: Database, { id }: Member): void {
  db.run("DELETE FROM members WHERE id = ?", id);
}

/** Undefined for `main`. */
export function memberOf({ services }: { services: { assignment?: Assignment } }): Member | undefined {
  return services.assignment as Member | undefined;
}

function select(db: Database, where: string, ...values: (string | number)[]): Member[] {
  const rows = db.all<{ id: number; member: string }>(`SELECT id, member FROM members WHERE ${where}`, ...values);
  return rows.map(({ id, member }) => ({ ...(JSON.parse(member) as Member), id }));
}
