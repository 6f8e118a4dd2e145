import * as z from "zod";
import { readText } from "../lib/files.ts";
import { addPin, listPins, removePin } from "../memory/pins.ts";
import { words } from "./inputs.ts";
import { type Call, type Context, verb } from "./verb.ts";

/** Tells the running sessions of a change in what binds them. Their successors get it in the packet. */
export function tellAll(
  { runners, inbox }: Pick<Context, "runners" | "inbox">,
  sender: "intent" | "relay",
  topic: string,
  body: string,
): void {
  for (const { agent, services } of runners.values()) {
    // A spawned agent at rest hears of it when something else wakes it, and only a new intent reopens finished work.
    const quiet = !!services.assignment || (sender !== "intent" && agent.rest?.kind === "finished");
    if (agent.launches) {
      inbox.post({ agent: agent.name, sender, body, kind: "packet-change", subject: topic, replaces: true, quiet });
    }
  }
}

export const intent = verb({
  summary: "Show the intent in force, and a change that is held",
  input: {},
  for: "both",
  run: (call: Call<"home" | "intent">) => ({
    path: call.home.intent,
    text: call.intent.text(),
    saved: readText(call.home.intent) ?? "",
    held: call.intent.held() ?? null,
  }),
});

export const acceptIntent = verb({
  summary: "Put a held change of the intent in force",
  input: {},
  for: "owner",
  run(call: Call<"intent">) {
    call.intent.accept();
    return { text: call.intent.text() };
  },
});

export const rejectIntent = verb({
  summary: "Undo a held change of the intent",
  input: {},
  for: "owner",
  run: (call: Call<"intent">) => ({ saved: call.intent.reject() }),
});

export const pin = verb({
  summary: "Give a text to every session, word for word",
  input: { text: words(20_000) },
  for: "owner",
  run(call: Call<"inbox">, { text }) {
    const pinned = addPin(call.db, text);
    tellAll(call, "relay", `pin ${pinned.id}`, `The owner pinned this, and it binds you from now on:\n${text}`);
    return pinned;
  },
});

export const pins = verb({ summary: "List the pins", input: {}, for: "both", run: ({ db }) => listPins(db) });

export const unpin = verb({
  summary: "Remove a pin",
  input: { id: z.number() },
  for: "owner",
  run(call: Call<"inbox">, { id }) {
    const removed = removePin(call.db, id);
    tellAll(call, "relay", `pin ${id}`, `The owner removed this pin, and it no longer binds you:\n${removed.text}`);
    return removed;
  },
});
