import * as z from "zod";
import type { Platform } from "../config/chat.ts";
import { setSetting } from "../config/edit.ts";
import { loadConfig } from "../config/load.ts";
import { RelayError } from "../lib/errors.ts";
import type { Database } from "../store/database.ts";
import { type Context, verb } from "./verb.ts";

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
  async run(call, { code, deny }) {
    const { db, changes } = call;
    const found = waitingPairings(db).find((each) => each.code === code.trim().toUpperCase());
    if (!found) {
      throw new RelayError(
        `Nobody waits with the code ${code}.`,
        "A code lasts an hour; write to the bot for a new one.",
      );
    }
    if (!deny) await admit(call, found);
    db.run("DELETE FROM chat_pairings WHERE code = ?", found.code);
    changes.emit("other");
    return { ...found, paired: !deny };
  },
});

async function admit(context: Context, { platform, user }: Pairing): Promise<void> {
  const file = context.home.config;
  const listed = (): string[] => loadConfig(file)[platform].allow_from;
  setSetting(file, `${platform}.allow_from`, JSON.stringify([...new Set([...listed(), user])]));
  if (!listed().includes(user)) {
    throw new RelayError(
      `RELAYGENT_${platform.toUpperCase()}__ALLOW_FROM overrides the settings.`,
      `Add ${user} to it.`,
    );
  }
  context.reloadSettings();
  (await context.parts.chat.core()).welcome(platform, user);
}
