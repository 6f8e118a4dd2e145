import { fold } from "../../lib/text.ts";
import type { Line, Place } from "../../rooms/transcript.ts";
import type { Client } from "./client.ts";
import { render } from "./lines.ts";
import { channelName, type Handler, type Network } from "./network.ts";

export const MAX_HISTORY = 100;
const REPLAYED = 50;
const LAST = Number.MAX_SAFE_INTEGER;
/** A message or a moment, as the places just before and just after it. */
interface Reference {
  from: Place;
  to: Place;
}

/** Without `server-time` old lines would look new, and a client with `draft/chathistory` asks for itself. */
export function replay(network: Network, client: Client, room: string, channel: string): void {
  const wanted = client.caps.has("server-time") && !client.caps.has("draft/chathistory");
  const lines = wanted ? network.rooms.transcript.latest(room, REPLAYED) : [];
  if (lines.length) sendBatch(network, client, channel, lines);
}

export const chathistory: Handler = (network, client, [given = "", ...params]) => {
  const subcommand = given.toUpperCase();
  const refuse = (code: string, ...rest: string[]): void =>
    client.send(undefined, "FAIL", ["CHATHISTORY", code, given, ...rest]);
  const count = { LATEST: 3, BEFORE: 3, AFTER: 3, AROUND: 3, BETWEEN: 4, TARGETS: 3 }[subcommand];
  if (!count) return refuse("INVALID_PARAMS", "Unknown subcommand");
  if (params.length !== count) return refuse("INVALID_PARAMS", `It takes ${count} parameters`);
  const limit = Math.min(Number(params.pop()) || MAX_HISTORY, MAX_HISTORY);
  if (!Number.isInteger(limit) || limit < 0) return refuse("INVALID_PARAMS", "The limit must be a whole number");
  const target = subcommand === "TARGETS" ? "" : (params.shift() as string);
  const room = conversationOf(network, client, target);
  if (target && !room) return refuse("INVALID_TARGET", target, "Messages could not be retrieved: join it first");
  if (room && subcommand === "LATEST" && params[0] === "*") {
    return sendBatch(network, client, room.name, network.rooms.transcript.latest(room.key, limit));
  }
  const references = params.map((text) => referenceOf(network, text));
  const wrong = references.indexOf("invalid");
  if (wrong >= 0) {
    return refuse("INVALID_PARAMS", params[wrong] ?? "*", "Give timestamp=2027-01-31T12:00:00.000Z or msgid=ID");
  }
  const [first, second] = references as (Reference | undefined)[];
  if (!room) {
    return first && second
      ? sendTargets(network, client, first, second, limit)
      : refuse("INVALID_PARAMS", "Give two timestamps");
  }
  const lines = references.includes(undefined)
    ? []
    : select(network, room.key, subcommand, first as Reference, second, limit);
  sendBatch(network, client, room.name, lines);
};

function select(
  network: Network,
  room: string,
  subcommand: string,
  first: Reference,
  second: Reference | undefined,
  limit: number,
): Line[] {
  const { transcript } = network.rooms;
  if (second) {
    const forwards = (first.from[0] - second.from[0] || first.from[1] - second.from[1]) <= 0;
    return forwards
      ? transcript.between(room, first.to, second.from, limit, "first")
      : transcript.between(room, second.to, first.from, limit, "last");
  }
  if (subcommand === "BEFORE") return transcript.between(room, undefined, first.from, limit, "last");
  if (subcommand !== "AROUND") {
    return transcript.between(room, first.to, undefined, limit, subcommand === "AFTER" ? "first" : "last");
  }
  const earlier = transcript.between(room, undefined, first.from, limit, "last");
  const left = limit - Math.min(earlier.length, Math.floor(limit / 2));
  const later = transcript.between(room, [first.from[0], first.from[1] - 1], undefined, left, "first");
  return [...earlier, ...later].slice(-limit);
}

/** Undefined for a message that is not known. */
function referenceOf(network: Network, text: string): Reference | undefined | "invalid" {
  const [, id, time = ""] = /^(?:msgid=(.+)|timestamp=(\d{4}-\d\d-\d\dT[\d:.]+Z))$/.exec(text) ?? [];
  const line = id ? network.rooms.transcript.find(Number.parseInt(id, 10) || 0) : undefined;
  if (id) return line && { from: [line.at, line.id], to: [line.at, line.id] };
  const at = Date.parse(time);
  return Number.isNaN(at) ? "invalid" : { from: [at, 0], to: [at, LAST] };
}

function conversationOf(network: Network, client: Client, target: string): { key: string; name: string } | undefined {
  if (!target) return undefined;
  const room = network.roomOf(target);
  if (target.startsWith("#")) {
    return room && client.channels.has(room.key) ? { key: room.key, name: channelName(client, room) } : undefined;
  }
  const user = network.find(target);
  const { rooms } = network;
  const key = user?.peer ? rooms.privateKey(user.peer.name) : rooms.privateKey(fold(client.nick), fold(target));
  return { key, name: user?.nick ?? target };
}

function sendTargets(network: Network, client: Client, first: Reference, second: Reference, limit: number): void {
  const { rooms } = network;
  const own = fold(client.nick);
  const privates = rooms.privateConversations().flatMap(({ key, parties: [one = "", other] }): [string, string][] => {
    if (other === undefined) return [[key, network.nickOf(one)]];
    return one === own || other === own ? [[key, one === own ? other : one]] : [];
  });
  const [from, to] = [first.from[0], second.from[0]].sort((a, b) => a - b) as [number, number];
  const found = [...client.channels, ...privates]
    .map(([key, name]) => ({ name, at: rooms.transcript.latest(key, 1)[0]?.at ?? -Infinity }))
    .filter(({ at }) => at > from && at < to)
    .sort((a, b) => a.at - b.at);
  inBatch(client, ["draft/chathistory-targets"], (tags) => {
    for (const { name, at } of first.from[0] <= second.from[0] ? found.slice(0, limit) : found.slice(-limit)) {
      client.send(undefined, "CHATHISTORY", ["TARGETS", name, new Date(at).toISOString()], tags);
    }
  });
}

function sendBatch(network: Network, client: Client, name: string, lines: Line[]): void {
  inBatch(client, ["chathistory", name], (tags) =>
    client.write(lines.map((line) => render(network, client, line, tags)).join("")),
  );
}

function inBatch(client: Client, params: string[], send: (tags: Record<string, string>) => void): void {
  if (!client.caps.has("batch")) return send({});
  const batch = Math.random().toString(36).slice(2, 10);
  client.send(undefined, "BATCH", [`+${batch}`, ...params]);
  send({ batch });
  client.send(undefined, "BATCH", [`-${batch}`]);
}
