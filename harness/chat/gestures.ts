import type { Platform } from "../config/chat.ts";
import { messageOf } from "../lib/errors.ts";
import { roleOf } from "./access.ts";
import type { Sink } from "./adapter.ts";
import type { Hub } from "./hub.ts";
import { isOurs } from "./ledger.ts";
import { choose } from "./questions.ts";

export const KNIFE = "🔪";

/** The question comes from our own record of the message, never from what the button carries. */
export async function onPress(
  hub: Hub,
  platform: Platform,
  press: Parameters<Sink["press"]>[0],
): Promise<string | undefined> {
  if (roleOf(hub.context.config, { platform, ...press }, press.user) !== "owner") {
    return "Only the owner can answer this.";
  }
  const question = hub.ledger.find({ platform, chat: press.chat, id: press.message })?.question;
  if (!question) return "This question is no longer known. `relaygent questions` lists the open ones.";
  return choose(hub, question, press.choice).then(() => undefined, messageOf);
}

export function onReaction(hub: Hub, platform: Platform, reaction: Parameters<Sink["reaction"]>[0]): void {
  const { context, ledger, outbox, telemetry } = hub;
  const { chat, thread, message, user, emoji, ours } = reaction;
  const place = { platform, chat, thread };
  if (roleOf(context.config, place, user) !== "owner") return;
  const entry = ledger.find({ ...place, id: message });
  if (emoji === KNIFE && (entry ? isOurs(entry) : ours)) {
    context.db.durably(() => {
      if (entry) ledger.keep({ ...entry, state: "told", message: null });
      outbox.add(entry ?? place, { kind: "delete", message }, `delete:${chat}:${message}`);
    });
  }
  // With any skin tone.
  const up = emoji.startsWith("👍");
  if (entry?.state === "said" && (up || emoji.startsWith("👎"))) telemetry.rated(entry, up);
}
