import type { EngineName } from "../../config/sections/relay.ts";
import type { Database } from "../../store/database.ts";
import type { Origin } from "../../store/events.ts";
import type { HandoffReason } from "../lifecycle/agent.ts";

export interface Generation extends Origin {
  startedAt: number;
  endedAt: number | null;
  conversation: string | null;
  transcript: string | null;
  engine: EngineName | null;
  model: string | null;
  tokens: number | null;
  reason: HandoffReason | null;
  author: "agent" | "harness" | null;
  /** The letter that it left, and the owner's note for its successor. */
  letter: string | null;
  note: string | null;
  /** 1 once its session has reported a subscription's quota. */
  onQuota: number;
  /** Where its session last moved to, if it left the agent's folder. */
  folder: string | null;
}

export function findGeneration(db: Database, agent: string, generation: number): Generation | undefined {
  return db.get<Generation>("SELECT * FROM generations WHERE agent = ? AND generation = ?", agent, generation);
}

/** Oldest first. */
export function listGenerations(db: Database, agent: string, limit: number): Generation[] {
  const sql = "SELECT * FROM generations WHERE agent = ? ORDER BY generation DESC LIMIT ?";
  return db.all<Generation>(sql, agent, limit).reverse();
}

export function endedSince(db: Database, agent: string, since: number): Generation[] {
  return db.all("SELECT * FROM generations WHERE agent = ? AND endedAt >= ? ORDER BY generation", agent, since);
}

export function lastWrittenByAgent(db: Database, agent: string): Generation | undefined {
  const sql = "SELECT * FROM generations WHERE agent = ? AND author = 'agent' ORDER BY generation DESC LIMIT 1";
  return db.get<Generation>(sql, agent);
}

/** Creates the row if need be, and sets the given fields. */
export function updateGeneration(db: Database, { agent, generation }: Origin, fields: Partial<Generation>): void {
  db.run(
    "INSERT OR IGNORE INTO generations (agent, generation, startedAt) VALUES (?, ?, ?)",
    agent,
    generation,
    Date.now(),
  );
  const columns = Object.keys(fields).map((column) => `${column} = ?`);
  if (!columns.length) return;
  const sql = `UPDATE generations SET ${columns.join(", ")} WHERE agent = ? AND generation = ?`;
  db.run(sql, ...Object.values(fields), agent, generation);
}

/** 0 if the agent has had none. */
export function lastGeneration(db: Database, agent: string, { withTranscript = false } = {}): number {
  const sql = "SELECT max(generation) FROM generations WHERE agent = ? AND (transcript IS NOT NULL OR NOT ?)";
  return db.value<number>(sql, agent, Number(withTranscript)) ?? 0;
}

export function deleteGenerationsFrom(db: Database, agent: string, first: number): void {
  db.run("DELETE FROM generations WHERE agent = ? AND generation >= ?", agent, first);
}
