import type { Platform } from "../config/chat.ts";
import type { Database } from "./database.ts";

const LIFETIME_MS = 3_600_000;

/** A stranger who wrote to a bot, and the code that they were given. */
export interface Pairing {
  code: string;
  platform: Platform;
  user: string;
  name: string;
  askedAt: number;
}

export function waitingPairings(db: Database): Pairing[] {
  return db.all<Pairing>("SELECT * FROM chat_pairings WHERE askedAt > ? ORDER BY askedAt", Date.now() - LIFETIME_MS);
}

export function addPairing(db: Database, { code, platform, user, name, askedAt }: Pairing): void {
  db.run("DELETE FROM chat_pairings WHERE platform = ? AND askedAt <= ?", platform, askedAt - LIFETIME_MS);
  db.run("INSERT OR REPLACE INTO chat_pairings VALUES (?, ?, ?, ?, ?)", code, platform, user, name, askedAt);
}

export function removePairing(db: Database, code: string): void {
  db.run("DELETE FROM chat_pairings WHERE code = ?", code);
}
