import type { Platform } from "../config/chat.ts";
import { nameOf, openChats, type Place } from "./access.ts";
import { ChatError, compareIds, type History, type Incoming } from "./adapter.ts";
import type { Needs } from "./parts.ts";

export type CatchUpNeeds = Needs<"config" | "places" | "agentThreads">;

/** More would only queue at the rate limit. */
const READERS = 3;

export interface CatchUp {
  /** Messages that had not been seen. */
  missed: number;
  /** Chats whose history the platform does not give. */
  problems: string[];
  /** A request failed that may work next time. */
  failure?: ChatError;
}

/** Reads each open chat and its threads from their cursors. `take` says whether a message was new. */
export async function catchUp(
  { config, places, agentThreads }: CatchUpNeeds,
  platform: Platform,
  history: History,
  signal: AbortSignal,
  take: (message: Incoming) => boolean,
): Promise<CatchUp> {
  const result: CatchUp = { missed: 0, problems: [] };
  const cursorOf = (place: Place): string =>
    places.find(place)?.cursor ?? history.idAt(places.find({ ...place, thread: "" })?.since ?? Date.now());
  const readPlace = async (place: Place, atLeast = ""): Promise<Map<string, string> | undefined> => {
    const after = cursorOf(place);
    try {
      const { messages, threads } = await history.since(place, after);
      for (const message of messages) result.missed += Number(take(message));
      const cursor = [after, atLeast, messages.at(-1)?.id ?? ""].sort(compareIds).at(-1) as string;
      if (cursor !== after) places.set(place, "cursor", cursor);
      return threads;
    } catch (error) {
      const failure = ChatError.from(error);
      if (!failure.isRefusal) result.failure = failure;
      // A thread that was deleted is nobody's problem.
      else if (!place.thread || failure.kind !== "gone") {
        result.problems.push(`${nameOf(place)} cannot be read: ${failure.message}.`);
      }
      return undefined;
    }
  };
  const readChat = async (place: Place): Promise<void> => {
    const listed = await readPlace(place);
    if (!listed) return;
    const agents = agentThreads.living().filter((each) => each.platform === platform && each.chat === place.chat);
    const live = [...agents.flatMap((each) => each.thread || []), ...places.activeThreads(place)].sort();
    for (const thread of new Set([...listed.keys(), ...live])) {
      const newest = listed.get(thread);
      const inside = { ...place, thread };
      if (!newest || compareIds(newest, cursorOf(inside)) > 0) await readPlace(inside, newest);
    }
  };
  const chats = openChats(config, platform);
  const reader = async (): Promise<void> => {
    for (let chat = chats.shift(); chat && !signal.aborted; chat = chats.shift()) {
      await readChat({ platform, chat, thread: "" });
    }
  };
  await Promise.all(Array.from({ length: READERS }, reader));
  return result;
}
