import { setTimeout as delay } from "node:timers/promises";
import type { WebClient } from "@slack/web-api";
import { ChatError, compareIds, type History, type Incoming, type Spot } from "../../adapter.ts";
import { rethrow } from "./client.ts";
import type { SlackMessage } from "./messages.ts";

const PAGE = 200;
const MAX_WAITS = 20;

type Enough = (all: SlackMessage[]) => boolean;

export function historyOf(
  web: WebClient,
  channelOf: (chat: string) => Promise<string>,
  toIncoming: (message: SlackMessage, chat: string) => Promise<Incoming | undefined>,
): History {
  /** A channel comes newest first, and is left when there is `enough`. A thread comes oldest first, and whole. */
  const list = async (spot: Spot, enough: Enough, oldest?: string): Promise<SlackMessage[]> => {
    const channel = await outwaitLimits(() => channelOf(spot.chat));
    const all: SlackMessage[] = [];
    let cursor: string | undefined;
    do {
      const page = { channel, cursor, limit: PAGE };
      const { messages = [], response_metadata } = await outwaitLimits(() =>
        (spot.thread
          ? web.conversations.replies({ ...page, ts: spot.thread, oldest })
          : web.conversations.history(page)
        ).catch(rethrow),
      );
      all.push(...messages);
      cursor = response_metadata?.next_cursor;
    } while (cursor && (spot.thread || !enough(all)));
    return all.sort((a, b) => compareIds(a.ts ?? "", b.ts ?? ""));
  };
  const readAll = async (messages: SlackMessage[], { chat }: Spot): Promise<Incoming[]> =>
    (await Promise.all(messages.map((message) => toIncoming(message, chat)))).flatMap((message) => message ?? []);
  return {
    idAt: (time) => (time / 1000).toFixed(6),
    async since(spot, after) {
      const isNew = ({ ts = "" }: SlackMessage): boolean => compareIds(ts, after) > 0;
      // A channel is read past the cursor, since a new reply shows only on its older parent.
      const all = await list(spot, (some) => !some.every(isNew), after);
      const threads = all.flatMap(({ ts = "", latest_reply }) => (latest_reply ? [[ts, latest_reply] as const] : []));
      return { messages: await readAll(all.filter(isNew), spot), threads: new Map(threads) };
    },
    recent: async (spot, limit) => readAll((await list(spot, ({ length }) => length >= limit)).slice(-limit), spot),
  };
}

/** Waits out rate limits, so that a long history is read on from where it was. */
async function outwaitLimits<Result>(request: () => Promise<Result>, waitsLeft = MAX_WAITS): Promise<Result> {
  return request().catch(async (error: unknown) => {
    const { retryMs } = ChatError.from(error);
    if (retryMs === undefined || !waitsLeft) throw error;
    await delay(retryMs);
    return outwaitLimits(request, waitsLeft - 1);
  });
}
