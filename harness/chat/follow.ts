import { causeOf } from "../inbox/alert-cause.ts";
import type { Alert } from "../inbox/alerts.ts";
import { DAY_MS } from "../lib/units.ts";
import { type AnswerNeeds, sendAnswers } from "./answers.ts";
import { type AlertNeeds, type NoticeNeeds, sendAlert, sendHandoff, sendNotice } from "./notices.ts";
import type { Needs } from "./parts.ts";
import { askQuestions, closeQuestions, type QuestionNeeds } from "./questions.ts";
import { endAgentThreads, type ThreadNeeds } from "./threads.ts";

type EventNeeds = NoticeNeeds & Needs<"events" | "telemetry" | "report">;
type FollowNeeds = EventNeeds & AlertNeeds & AnswerNeeds & QuestionNeeds & ThreadNeeds & Needs<"alerts" | "changes">;

/** Well past any platform's replays. */
const KEPT_MS = 30 * DAY_MS;
/** Events are looked at together, off the path of the agent's step. */
const GATHER_MS = 200;
/** A new daemon looks this far back for what the last one did not pass on. */
const LOOK_BACK = { events: 1000, alerts: 20, ms: 3_600_000 };

/** Passes on what happens in the relay. */
export function followRelay(parts: FollowNeeds): void {
  const { inbox, questions, alerts, changes, outbox, messages, telemetry } = parts;
  const onReceipt = safely(parts, () => sendAnswers(parts));
  const onAlert = safely(parts, (alert: Alert) => sendAlert(parts, alert));
  const onNotice = safely(parts, (agent: string, text: string) => sendNotice(parts, agent, text));
  const onJoined = safely(parts, ({ agent }: { agent: { name: string } }) => telemetry.session("spawn", agent.name));
  const onQuestion = safely(parts, () => {
    closeQuestions(parts);
    askQuestions(parts);
  });
  const onLeft = safely(parts, (agent: string) => {
    // Its last answers go first.
    sendAnswers(parts);
    endAgentThreads(parts, agent);
    telemetry.session("end", agent);
  });
  inbox.on("receipt", onReceipt);
  questions.on("change", onQuestion);
  alerts.on("change", onAlert);
  changes.on("notice", onNotice).on("joined", onJoined).on("left", onLeft);
  followEvents(parts);
  sendEarlierAlerts(parts);
  const prune = safely(parts, () => [messages, outbox].forEach((table) => table.prune(Date.now() - KEPT_MS)));
  setInterval(prune, DAY_MS).unref();
  prune();
}

function followEvents(parts: EventNeeds): void {
  const { events, telemetry } = parts;
  const startedAt = Date.now();
  let [seen, gathering] = [events.lastId() - LOOK_BACK.events, false];
  const passOn = safely(parts, () => {
    gathering = false;
    for (const event of events.milestonesAfter(seen, startedAt - LOOK_BACK.ms)) {
      const { kind, agent, generation, data, at } = event;
      if (kind === "handoff") sendHandoff(parts, event);
      if (at >= startedAt) telemetry.session(kind === "handoff" ? kind : "finish", agent, { ...data, generation });
    }
    seen = events.lastId();
  });
  const gather = (): void => {
    if (!gathering) setTimeout(passOn, GATHER_MS).unref();
    gathering = true;
  };
  events.on("added", gather);
  gather();
}

function sendEarlierAlerts(parts: AlertNeeds & NoticeNeeds & Needs<"alerts">): void {
  for (const alert of parts.alerts.history(LOOK_BACK.alerts).reverse()) {
    const { key, text, raisedAt, clearedAt } = alert;
    const { kind, agents } = causeOf(key);
    const agent = kind === "notice" && agents[0];
    // Only this daemon's, from before this loaded: the last one queued its own at once.
    if (agent && raisedAt >= performance.timeOrigin) sendNotice(parts, agent, text);
    // A one-off notice is stored as cleared when it is raised.
    const told = clearedAt === raisedAt ? { ...alert, clearedAt: null } : alert;
    if (!agent && raisedAt > Date.now() - LOOK_BACK.ms) sendAlert(parts, told);
  }
}

/** A failure here must not reach whoever emitted the event. */
function safely<Args extends unknown[]>({ report }: Needs<"report">, work: (...args: Args) => void): typeof work {
  return (...args) => {
    try {
      work(...args);
    } catch (error) {
      report(error);
    }
  };
}
