import type { Platform } from "../config/chat.ts";
import { nameOf, openChats, type Place } from "./access.ts";
import { ChatError, compareIds, type History, type Incoming } from "./adapter.ts";
import type { Hub } from "./hub.ts";

/** More would only queue at the rate limit. */
const READERS = 3;

export interface Sweep {
  /** Messages that had not been seen. */
  missed: number;
  /** Chats whose history the platform does not give. */
  problems: string[];
  /** A request failed that may work next time. */
  failure?: ChatError;
}

/** Reads each open chat and its threads from their cursors. `take` says whether a message was new. */
export async function catchUp(
  { context, places }: Hub,
  platform: Platform,
  history: History,
  signal: AbortSignal,
  take: (message: Incoming) => boolean,
): Promise<Sweep> {
  const sweep: Sweep = { missed: 0, problems: [] };
  const cursorOf = (place: Place): string =>
    places.find(place)?.cursor ?? history.idAt(places.find({ ...place, thread: "" })?.since ?? Date.now());
  const read = async (place: Place, atLeast = ""): Promise<Map<string, string> | undefined> => {
    const after = cursorOf(place);
    try {
      const { messages, threads } = await history.since(place, after);
      for (const message of messages) sweep.missed += Number(take(message));
      const cursor = [after, atLeast, messages.at(-1)?.id ?? ""].sort(compareIds).at(-1) as string;
      if (cursor !== after) places.set(place, "cursor", cursor);
      return threads;
    } catch (error) {
      const failure = ChatError.from(error);
      if (!failure.isRefusal) sweep.failure = failure;
      // A thread that was deleted is nobody's problem.
      else if (!place.thread || failure.kind !== "gone") {
        sweep.problems.push(`${nameOf(place)} cannot be read: ${failure.message}.`);
      }
      return undefined;
    }
  };
  const readChat = async (place: Place): Promise<void> => {
    const listed = await read(place);
    if (!listed) return;
    for (const thread of new Set([...listed.keys(), ...places.liveThreads(place)])) {
      const newest = listed.get(thread);
      if (!newest || compareIds(newest, cursorOf({ ...place, thread })) > 0) await read({ ...place, thread }, newest);
    }
  };
  const chats = openChats(context.config, platform);
  const reader = async (): Promise<void> => {
    for (let chat = chats.shift(); chat && !signal.aborted; chat = chats.shift()) {
      await readChat({ platform, chat, thread: "" });
    }
  };
  await Promise.all(Array.from({ length: READERS }, reader));
  return sweep;
}
