import * as z from "zod";
import { setSetting } from "../config/edit.ts";
import { loadConfig } from "../config/load.ts";
import { RelayError } from "../lib/errors.ts";
import { type Pairing, removePairing, waitingPairings } from "../store/chat-pairings.ts";
import { type Call, verb } from "./verb.ts";

export const pairings = verb({
  summary: "List who asks to be paired in a chat",
  input: {},
  for: "owner",
  run: ({ db }) => waitingPairings(db),
});

/** No chat command leads here, and no agent may call it: a message must not be able to let its sender in. */
export const pair = verb({
  summary: "Give whoever has this pairing code the owner's authority, or refuse them",
  input: { code: z.string().max(100), deny: z.boolean().default(false) },
  for: "owner",
  async run(
    { db, home, changes, parts, reloadSettings }: Call<"home" | "changes" | "parts" | "reloadSettings">,
    { code, deny },
  ) {
    const found = waitingPairings(db).find((each) => each.code === code.trim().toUpperCase());
    if (!found) {
      const remedy = "A code lasts an hour; write to the bot for a new one.";
      throw new RelayError(`Nobody waits with the code ${code}.`, remedy);
    }
    if (!deny) {
      addOwner(home.config, found);
      reloadSettings();
      (await parts.chat.core()).welcome(found.platform, found.user);
    }
    removePairing(db, found.code);
    changes.emit("other");
    return { ...found, paired: !deny };
  },
});

function addOwner(file: string, { platform, user }: Pairing): void {
  const listed = (): string[] => loadConfig(file)[platform].allow_from;
  setSetting(file, `${platform}.allow_from`, JSON.stringify([...new Set([...listed(), user])]));
  if (listed().includes(user)) return;
  throw new RelayError(`RELAYGENT_${platform.toUpperCase()}__ALLOW_FROM overrides the settings.`, `Add ${user} to it.`);
}
