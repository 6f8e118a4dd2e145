import type { Message } from "../inbox/message.ts";
import { RelayError } from "../lib/errors.ts";
import type { Services } from "../relay/services.ts";

export interface Stage {
  at: number;
  stage: string;
  detail: string | null;
}

/** Offers and deliveries are traced by the database itself, so that no path can forget one. */
export function addTrace(
  { db, secrets }: Services,
  message: number | null,
  stage: string,
  detail?: string,
  at = Date.now(),
): void {
  db.run(
    "INSERT INTO traces (message, at, stage, detail) VALUES (?, ?, ?, ?)",
    message,
    at,
    stage,
    detail && secrets.mask(detail),
  );
}

export function traceOf({ db, inbox }: Services, id: number): { message: Message; stages: Stage[] } {
  const message = inbox.find(id);
  if (!message) {
    throw new RelayError(`There is no message ${id}.`, "`relaygent inbox NAME` and `relaygent asks` list them.");
  }
  const { storedAt, answeredAt, withdrawn, quiet, answer } = message;
  const stages = [
    { at: storedAt, stage: "stored", detail: quiet ? "it wakes nobody" : null },
    ...(answeredAt ? [{ at: answeredAt, stage: withdrawn ? "withdrawn" : "answered", detail: answer }] : []),
    ...db.all<Stage>("SELECT at, stage, detail FROM traces WHERE message = ? ORDER BY id", id),
  ];
  // Stages within one millisecond keep the order in which they happen.
  const rank = ({ stage }: Stage): number =>
    ({ routed: -2, stored: -1, answered: 1, withdrawn: 1, "passed on": 2 })[stage] ?? 0;
  return { message, stages: stages.sort((a, b) => a.at - b.at || rank(a) - rank(b)) };
}
