import type { WebClient } from "@slack/web-api";
import { compareIds, type History, type Incoming, patiently, type Spot } from "../../adapter.ts";
import { fail } from "./client.ts";
import type { SlackMessage } from "./messages.ts";

const PAGE = 200;

export function historyOf(
  web: WebClient,
  channelOf: (chat: string) => Promise<string>,
  read: (message: SlackMessage, chat: string) => Promise<Incoming | undefined>,
): History {
  /** A channel comes newest first, and is left when there is `enough`. A thread comes oldest first, and whole. */
  const list = async (
    spot: Spot,
    enough: (all: SlackMessage[]) => boolean,
    oldest?: string,
  ): Promise<SlackMessage[]> => {
    const channel = await patiently(() => channelOf(spot.chat));
    const all: SlackMessage[] = [];
    let cursor: string | undefined;
    do {
      const page = { channel, cursor, limit: PAGE };
      const { messages = [], response_metadata } = await patiently(() =>
        (spot.thread
          ? web.conversations.replies({ ...page, ts: spot.thread, oldest })
          : web.conversations.history(page)
        ).catch(fail),
      );
      all.push(...messages);
      cursor = response_metadata?.next_cursor;
    } while (cursor && (spot.thread || !enough(all)));
    return all.sort((a, b) => compareIds(a.ts ?? "", b.ts ?? ""));
  };
  const readAll = async (messages: SlackMessage[], { chat }: Spot): Promise<Incoming[]> =>
    (await Promise.all(messages.map((message) => read(message, chat)))).flatMap((message) => message ?? []);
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
