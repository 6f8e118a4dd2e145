import type { Database } from "../../store/database.ts";
import type { Origin } from "../../store/events.ts";
import { updateGeneration } from "./generations.ts";

export interface SessionRow extends Origin {
  id: string;
  token: string;
  url: string;
  conversation: string;
  transcript: string | null;
  startedAt: number;
}

export function openSessions(db: Database, agent: string): SessionRow[] {
  return db.all<SessionRow>("SELECT * FROM sessions WHERE agent = ? AND closedAt IS NULL", agent);
}

export function saveSession(db: Database, row: SessionRow): void {
  const { id, agent, generation, token, url, conversation, transcript, startedAt } = row;
  const sql = `INSERT OR REPLACE INTO sessions (id, agent, generation, token, url, conversation, transcript, startedAt)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?)`;
  db.run(sql, id, agent, generation, token, url, conversation, transcript, startedAt);
}

/** The current session's conversation is also the one that its generation resumes. */
export function saveConversation(db: Database, row: SessionRow, isCurrent: boolean): void {
  const { id, conversation, transcript } = row;
  db.run("UPDATE sessions SET conversation = ?, transcript = ? WHERE id = ?", conversation, transcript, id);
  if (isCurrent) updateGeneration(db, row, { conversation, transcript });
}

export function closeSessionRow(db: Database, id: string): void {
  db.run("UPDATE sessions SET closedAt = ?, token = '' WHERE id = ?", Date.now(), id);
}
