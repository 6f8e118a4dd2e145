import { causeOf } from "../inbox/alert-cause.ts";
import type { Alert } from "../inbox/alerts.ts";
import { messageOf } from "../lib/errors.ts";
import { bullets, paragraphs } from "../lib/text.ts";
import { formatTokens } from "../lib/units.ts";
import type { HandoffReason } from "../relay/lifecycle/agent.ts";
import type { StoredEvent } from "../store/events.ts";
import { defaultPlaces, type Place } from "./access.ts";
import { fenced, plain } from "./markdown/render.ts";
import type { Needs } from "./parts.ts";
import { type AddressNeeds, addressesOf } from "./threads.ts";

export type AlertNeeds = Needs<"config" | "outbox" | "adapter" | "render" | "log">;
export type NoticeNeeds = AddressNeeds & Needs<"places" | "outbox">;

/** These are news when they come, and none when they go. */
const ENDS_QUIETLY = ["finished", "stalled", "paused", "person"];
/** How an agent's end is announced, on any node. */
const FINISHED = /^(?:\[\S+\] )?\S+ has finished: (verified|unverified|given-up) \(/;
const REASONS: Record<HandoffReason, string> = {
  context: "its context was full",
  owner: "you asked",
  agent: "it chose to",
  sleep: "before a long sleep",
  budget: "its budget is spent",
  died: "its session died",
  fallback: "another engine takes over",
};

export function sendAlert(parts: AlertNeeds, { key, text, raisedAt, clearedAt }: Alert): void {
  const { config, outbox } = parts;
  const { kind, agents, state = "" } = causeOf(key);
  // A question has its buttons.
  if (kind === "question") return;
  const [first = "", ...screen] = text.split("\n");
  const name = `alert:${key}:${raisedAt}`;
  const agent = kind === "agent" ? agents[0] : undefined;
  const notice =
    state === "finished" || FINISHED.test(first)
      ? finishedNotice(first, screen)
      : paragraphs(`⚠️ ${first}`, screen.length > 0 && fenced(screen.join("\n")));
  for (const to of defaultPlaces(config)) {
    const { platform } = to;
    // A bridge cannot carry word of its own failure.
    if (key === `chat:${platform}:down` || key === `chat:${platform}:refused:${to.chat}`) continue;
    if (!clearedAt) sayAtAnyCost(parts, to, notice, name, agent);
    else if (outbox.has(platform, name) && kind !== "quota" && !ENDS_QUIETLY.includes(state)) {
      outbox.say(to, `Cleared: ${first}`, `${name}:cleared`);
    }
  }
}

/** The verdict, what the harness saw, and apart from those what the agent said. */
function finishedNotice(first: string, rest: string[]): string {
  const said = rest.findIndex((line) => line.startsWith("It says: "));
  const seen = said < 0 ? rest : rest.slice(0, said);
  const mark = FINISHED.exec(first)?.[1] === "verified" ? "✅" : "⚠️";
  return paragraphs(`${mark} ${first}`, bullets(seen.map(plain)), plain(rest.slice(seen.length).join("\n")));
}

/** A full disk is an alert too, and leaves no outbox to put it in. */
function sayAtAnyCost(parts: AlertNeeds, to: Place, text: string, key: string, agent?: string): void {
  try {
    parts.outbox.say(to, text, key, { agent });
  } catch {
    const nonce = String(Date.now());
    parts
      .adapter(to.platform)
      .then((adapter) => adapter.send(to, { text: parts.render(text, adapter.format)[0] ?? "", buttons: [], nonce }))
      .catch((error: unknown) => parts.log.warn(`${to.platform}: an alert was not sent: ${messageOf(error)}`));
  }
}

export function sendHandoff(parts: NoticeNeeds, { id, at, agent, generation, data }: StoredEvent<"handoff">): void {
  const letter = data.author === "harness" ? " Its letter was written from the record." : "";
  const fill = data.tokens ? ` at ${formatTokens(data.tokens)} tokens` : "";
  const why = REASONS[data.reason as HandoffReason];
  const text = `🔁 ${plain(agent)} handed off to generation ${generation + 1}${fill}: ${why}.${letter}`;
  for (const to of addressesOf(parts, agent)) {
    // Not what happened before the chat was opened.
    const since = parts.places.find({ ...to, thread: "" })?.since ?? 0;
    if (at >= since) parts.outbox.say(to, text, `handoff:${id}:${at}`, { agent });
  }
}

export function sendNotice(parts: NoticeNeeds, agent: string, text: string, key?: string): void {
  for (const to of addressesOf(parts, agent)) parts.outbox.say(to, text, key, { agent });
}
