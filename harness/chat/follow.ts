import { sendAnswers } from "./answers.ts";
import type { Hub } from "./hub.ts";
import { sendAlert, sendHandoff, sendNotice } from "./notices.ts";
import { askQuestions, closeQuestions } from "./questions.ts";
import { unseatAgent } from "./seats.ts";

const DAY_MS = 86_400_000;
/** Well past any platform's replays. */
const KEPT_MS = 30 * DAY_MS;
/** Events are looked at together, off the path of the agent's step. */
const GATHER_MS = 200;
/** A new daemon looks this far back for what the last one did not pass on. */
const LOOK_BACK = { events: 1000, alerts: 20, ms: 3_600_000 };

/** Passes on what happens in the relay. `seat` gives new agents their threads. */
export function followRelay(hub: Hub, seat: () => void): void {
  const { context, outbox, ledger, telemetry } = hub;
  const { inbox, questions, alerts, changes } = context;
  const onQuestion = (): void => {
    closeQuestions(hub);
    askQuestions(hub);
  };
  const onLeft = (agent: string): void => {
    // Its last answers go first.
    sendAnswers(hub);
    unseatAgent(hub, agent);
    telemetry.session("end", agent);
  };
  inbox.on(
    "receipt",
    safely(hub, () => sendAnswers(hub)),
  );
  questions.on("change", safely(hub, onQuestion));
  alerts.on(
    "change",
    safely(hub, (alert) => sendAlert(hub, alert)),
  );
  changes.on(
    "notice",
    safely(hub, (agent, text) => sendNotice(hub, agent, text)),
  );
  changes.on("joined", seat).on(
    "joined",
    safely(hub, ({ agent }) => telemetry.session("spawn", agent.name)),
  );
  changes.on("left", safely(hub, onLeft));
  followEvents(hub);
  sendEarlierAlerts(hub);
  const prune = safely(hub, () => [ledger, outbox].forEach((table) => table.prune(Date.now() - KEPT_MS)));
  setInterval(prune, DAY_MS).unref();
  prune();
}

function followEvents(hub: Hub): void {
  const { events, db } = hub.context;
  const startedAt = Date.now();
  const newest = (): number => db.value<number>("SELECT max(id) FROM events") ?? 0;
  let [seen, gathering] = [newest() - LOOK_BACK.events, false];
  const read = safely(hub, () => {
    gathering = false;
    const where = "id > ? AND kind IN ('handoff', 'finished') AND at > ? ORDER BY id";
    for (const event of events.select<"handoff" | "finished">(where, seen, startedAt - LOOK_BACK.ms)) {
      const { kind, agent, generation, data, at } = event;
      if (kind === "handoff") sendHandoff(hub, event);
      if (at >= startedAt) hub.telemetry.session(kind === "handoff" ? kind : "finish", agent, { ...data, generation });
    }
    seen = newest();
  });
  const gather = (): void => {
    if (!gathering) setTimeout(read, GATHER_MS).unref();
    gathering = true;
  };
  events.on("added", gather);
  gather();
}

function sendEarlierAlerts(hub: Hub): void {
  for (const alert of hub.context.alerts.history(LOOK_BACK.alerts).reverse()) {
    const { key, text, raisedAt, clearedAt } = alert;
    const [, agent] = /^notice:(.*)/.exec(key) ?? [];
    // Only this daemon's, from before this loaded: the last one queued its own at once.
    if (agent && raisedAt >= performance.timeOrigin) sendNotice(hub, agent, text);
    // A one-off notice is stored as cleared when it is raised.
    const told = clearedAt === raisedAt ? { ...alert, clearedAt: null } : alert;
    if (!agent && raisedAt > Date.now() - LOOK_BACK.ms) sendAlert(hub, told);
  }
}

/** A failure here must not reach whoever emitted the event. */
function safely<Args extends unknown[]>({ context }: Hub, work: (...args: Args) => void): (...args: Args) => void {
  return (...args) => {
    try {
      work(...args);
    } catch (error) {
      context.report(error);
    }
  };
}
