import type { Message } from "../inbox/message.ts";
import { RelayError } from "../lib/errors.ts";
import type { Services } from "../relay/services.ts";
import type { Database } from "../store/database.ts";

type StageName = TracedStage | "stored" | "answered" | "withdrawn";
type TracedStage = "offered" | "taken back" | "delivered" | "reminded" | "sent" | "passed on" | "routed" | "shadow";

export interface Stage {
  at: number;
  stage: StageName;
  detail: string | null;
}

/** What routing, or a shadow arm, made of an ask. */
export interface Decision {
  id: number;
  at: number;
  /** Null if nothing was delivered. */
  message: number | null;
  stage: "routed" | "shadow";
  arm: string;
  from?: string;
  /** Who got it. */
  to?: string;
  pick?: string;
  score?: number;
  reason?: string;
  httpStatus?: number;
  /** Shadow arms that were due while too many were running. */
  saturated?: string[];
}

/** Stages within one millisecond keep the order in which they happen. */
const RANKS: Partial<Record<StageName, number>> = { routed: -2, stored: -1, answered: 1, withdrawn: 1, "passed on": 2 };

/** Offers and deliveries are traced by the database itself, so that no path can forget one. */
export function addTrace(
  { db, secrets }: Pick<Services, "db" | "secrets">,
  message: number | null,
  stage: TracedStage,
  detail?: string,
  at = Date.now(),
): void {
  const sql = "INSERT INTO traces (message, at, stage, detail) VALUES (?, ?, ?, ?)";
  db.run(sql, message, at, stage, detail && secrets.mask(detail));
}

export function hasStage(db: Database, message: number, stage: TracedStage): boolean {
  return !!db.value("SELECT 1 FROM traces WHERE message = ? AND stage = ?", message, stage);
}

/** The last message, other than the relay's own, that the agent was given before `until`. */
export function lastOffered(db: Database, agent: string, until: number): Message | undefined {
  const sql = `SELECT messages.* FROM messages JOIN traces ON message = messages.id
    WHERE agent = ? AND sender != 'relay' AND stage = 'offered' AND at < ? ORDER BY at DESC, messages.id DESC LIMIT 1`;
  return db.get<Message>(sql, agent, until);
}

/** Oldest first. */
export function routingDecisions(db: Database, limit: number): Decision[] {
  const routed = "traces INDEXED BY traces_routed WHERE stage IN ('routed', 'shadow')";
  const rows = db.all<Decision & { detail: string }>(`SELECT * FROM ${routed} ORDER BY id DESC LIMIT ?`, limit);
  return rows.reverse().map(({ detail, ...row }) => ({ ...(JSON.parse(detail) as object), ...row }));
}

export function traceOf(
  { db, inbox }: Pick<Services, "db" | "inbox">,
  id: number,
): { message: Message; stages: Stage[] } {
  const message = inbox.find(id);
  if (!message) {
    throw new RelayError(`There is no message ${id}.`, "`relaygent inbox NAME` and `relaygent asks` list them.");
  }
  const { storedAt, answeredAt, withdrawn, quiet, answer } = message;
  const stages: Stage[] = [
    { at: storedAt, stage: "stored", detail: quiet ? "it wakes nobody" : null },
    ...db.all<Stage>("SELECT at, stage, detail FROM traces WHERE message = ? ORDER BY id", id),
  ];
  if (answeredAt) stages.push({ at: answeredAt, stage: withdrawn ? "withdrawn" : "answered", detail: answer });
  const rank = ({ stage }: Stage): number => RANKS[stage] ?? 0;
  return { message, stages: stages.sort((a, b) => a.at - b.at || rank(a) - rank(b)) };
}
