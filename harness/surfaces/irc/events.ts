import type { Alert } from "../../inbox/alerts.ts";
import { listenUntil } from "../../lib/waiting.ts";
import type { Runner } from "../../relay/runner.ts";
import type { Room } from "../../rooms/roster.ts";
import type { Line } from "../../rooms/transcript.ts";
import type { Database } from "../../store/database.ts";
import type { Context } from "../../verbs/verb.ts";
import type { Client } from "./client.ts";
import { deliver, render } from "./lines.ts";
import type { Network } from "./network.ts";
import { tellAway } from "./users.ts";

export type EventNeeds = Pick<Context, "changes" | "alerts" | "runners" | "peers" | "db">;

const MAX_KEPT_ANSWERS = 100;

/** Puts what happens in the core on the wire. */
export function followEvents(network: Network, parts: EventNeeds, until: AbortSignal): void {
  const { changes, alerts, runners, peers, db } = parts;
  const { rooms } = network;
  const on = listenUntil(until);
  const maskOf = (nick: string): string => network.find(nick)?.client?.mask ?? `${nick}!owner@owner`;
  const tellAll = (text: string): void => network.people().forEach((client) => client.notice(text));

  on(rooms, "said", (lines: Line[]) => {
    deliver(network, lines);
    const answer = lines.findLast((line) => isPrivateAnswer(network, line));
    if (answer && network.people().length) db.remember("irc-delivered", answer.id);
  });
  on(rooms, "notice", (room: string, text: string) => {
    if (rooms.partiesOf(room).length) return tellAll(text);
    for (const client of network.members(room)) client.notice(text, client.channels.get(room));
  });
  on(rooms, "topic", ({ key, topic, topicBy }: Room) =>
    network.tell(key, maskOf(topicBy ?? "owner"), "TOPIC", (channel) => [channel, topic]),
  );
  on(rooms, "seated", (room: string, agent: string) =>
    network.tell(room, network.agentMask(agent), "JOIN", (channel) => [channel]),
  );
  on(rooms, "unseated", (room: string, agent: string, by: string, reason: string) => {
    if (by === agent) network.tell(room, network.agentMask(agent), "PART", (channel) => [channel, reason]);
    else network.tell(room, maskOf(by), "KICK", (channel) => [channel, network.nickOf(agent), reason || by]);
  });
  on(alerts, "change", ({ text, clearedAt }: Alert) => clearedAt || tellAll(text));
  on(changes, "notice", (_: string, text: string) => tellAll(text));
  on(changes, "left", (agent: string) => network.release(agent));

  const followSleep = (runner: Runner): void => {
    const { name } = runner.agent;
    const awayOf = (): string => network.agentOf(peers.peerOf(runner)).away;
    let known = awayOf();
    let facts = "";
    on(runner, "change", () => {
      // Most changes are steps, which this must not slow.
      const { rest, pause, block, current } = runner.agent;
      const now = `${rest?.kind} ${!!pause} ${!!block} ${current?.stage}`;
      if (now === facts || !network.clients.size) return;
      facts = now;
      if (known === (known = awayOf())) return;
      const keys = rooms.roomsOf(name).map(({ key }) => key);
      tellAway(network, keys, network.agentMask(name), known);
    });
  };
  runners.forEach(followSleep);
  on(changes, "joined", followSleep);
}

/** Gives a client that has just registered the private answers that came while nobody was connected. */
export function sendMissedAnswers(network: Network, client: Client, db: Database): void {
  const { rooms } = network;
  const delivered = db.recall("irc-delivered") ?? 0;
  const missed = rooms
    .privateConversations()
    .flatMap(({ key }) => rooms.transcript.latest(key, MAX_KEPT_ANSWERS))
    .filter((line) => line.id > delivered && isPrivateAnswer(network, line))
    .sort((a, b) => a.id - b.id);
  for (const line of missed) client.write(render(network, client, line));
  if (missed.length) db.remember("irc-delivered", missed.at(-1)?.id);
}

function isPrivateAnswer({ rooms }: Network, { kind, room }: Line): boolean {
  return kind === "agent" && rooms.partiesOf(room).length > 0;
}
