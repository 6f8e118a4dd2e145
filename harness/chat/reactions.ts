import type { Platform } from "../config/chat.ts";
import { messageOf } from "../lib/errors.ts";
import { roleOf } from "./access.ts";
import type { Press, Reaction } from "./adapter.ts";
import { isOurs } from "./messages.ts";
import type { Needs } from "./parts.ts";
import { type ChoiceNeeds, choose } from "./questions.ts";

type PressNeeds = ChoiceNeeds & Needs<"config" | "messages">;
export type ReactionNeeds = Needs<"config" | "db" | "messages" | "outbox" | "telemetry">;

export const KNIFE = "🔪";

/** The question comes from our own record of the message, never from what the button carries. */
export async function onPress(parts: PressNeeds, platform: Platform, press: Press): Promise<string | undefined> {
  if (roleOf(parts.config, { platform, ...press }, press.user) !== "owner") {
    return "Only the owner can answer this.";
  }
  const question = parts.messages.find({ platform, chat: press.chat, id: press.message })?.question;
  if (!question) return "This question is no longer known. `relaygent questions` lists the open ones.";
  return choose(parts, question, press.choice).then(() => undefined, messageOf);
}

export function onReaction(parts: ReactionNeeds, platform: Platform, reaction: Reaction): void {
  const { config, db, messages, outbox, telemetry } = parts;
  const { chat, thread, message, user, emoji, ours } = reaction;
  const place = { platform, chat, thread };
  if (roleOf(config, place, user) !== "owner") return;
  const entry = messages.find({ ...place, id: message });
  if (emoji === KNIFE && (entry ? isOurs(entry) : ours)) {
    db.durably(() => {
      if (entry) messages.keep({ ...entry, state: "told", message: null });
      outbox.add(entry ?? place, { kind: "delete", message }, `delete:${chat}:${message}`);
    });
  }
  // With any skin tone.
  const up = emoji.startsWith("👍");
  if (entry?.state === "said" && (up || emoji.startsWith("👎"))) telemetry.rated(entry, up);
}
