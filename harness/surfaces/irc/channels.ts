import { messageOf } from "../../lib/errors.ts";
import { fold } from "../../lib/text.ts";
import type { Room } from "../../rooms/roster.ts";
import type { Client } from "./client.ts";
import { replay } from "./history.ts";
import { channelName, type Handler, type Network, type User } from "./network.ts";

const MAX_CHANNELS = 100;

export const join: Handler = (network, client, [list = ""]) => {
  if (list === "0") return part(network, client, [[...client.channels.values()].join()].filter(Boolean));
  for (const given of list.split(",")) {
    if (!given.startsWith("#")) client.reply("403", given, "No such channel: a channel's name starts with #");
    else if (client.channels.size >= MAX_CHANNELS) client.reply("405", given, "You have joined too many channels");
    else enter(network, client, given);
  }
};

export const part: Handler = (network, client, [list, reason]) => {
  for (const given of list?.split(",") ?? []) {
    const room = joinedRoom(network, client, given);
    if (!room) continue;
    network.tell(room.key, client.mask, "PART", (channel) => (reason ? [channel, reason] : [channel]));
    network.leave(client, room.key);
  }
};

export const names: Handler = (network, client, [list]) => {
  if (!list) return client.reply("366", "*", "End of NAMES list");
  for (const given of list.split(",")) {
    const room = network.roomOf(given);
    const channel = room ? channelName(client, room) : given;
    const full = client.caps.has("userhost-in-names");
    if (room) {
      const occupants = network
        .occupants(room.key)
        .filter((user) => client.channels.has(room.key) || !user.client?.invisible);
      const nameOf = ({ nick, user, host }: User): string => (full ? `${nick}!${user}@${host}` : nick);
      const listed = occupants.map((user) => network.prefixOf(user, room.key) + nameOf(user));
      client.replyList("353", ["=", channel], listed);
    }
    client.reply("366", channel, "End of NAMES list");
  }
};

export const list: Handler = (network, client, [only]) => {
  const { rooms } = network;
  client.reply("321", "Channel", "Users  Name");
  for (const room of only ? only.split(",").flatMap((given) => network.roomOf(given) ?? []) : rooms.list()) {
    client.reply("322", channelName(client, room), String(network.occupants(room.key).length), room.topic);
  }
  client.reply("323", "End of LIST");
};

export const topic: Handler = (network, client, [given = "", text]) => {
  const room = text === undefined ? existingRoom(network, client, given) : joinedRoom(network, client, given);
  if (!room) return;
  if (text === undefined) {
    return room.topic ? sendTopic(client, room) : client.reply("331", channelName(client, room), "No topic is set");
  }
  if (!network.channel(room.key).modes.has("t") || isOperator(network, client, room)) {
    network.rooms.setTopic(room, text, client.nick);
  }
};

/** Everyone here is the owner, so anyone may kick an agent. Only kicking a person takes an operator. */
export const kick: Handler = (network, client, [channels = "", nicks = "", reason]) => {
  const given = channels.split(",");
  for (const [index, nick] of nicks.split(",").entries()) {
    const room = joinedRoom(network, client, given[index] ?? given[0] ?? "");
    if (!room) continue;
    const target = network.occupants(room.key).find((user) => fold(user.nick) === fold(nick));
    if (!target) client.reply("441", nick, channelName(client, room), "They aren't on that channel");
    else if (target.peer) network.rooms.kick(room, target.peer.name, client.nick, reason);
    else if (target.client && isOperator(network, client, room)) {
      network.tell(room.key, client.mask, "KICK", (channel) => [channel, target.nick, reason || client.nick]);
      network.leave(target.client, room.key);
    }
  }
};

export const invite: Handler = (network, client, [nick = "", given = ""]) => {
  const target = network.find(nick);
  if (!target) return client.reply("401", nick, "No such nick");
  const room = joinedRoom(network, client, given);
  if (!room) return;
  const channel = channelName(client, room);
  if (network.occupants(room.key).some((user) => user.nick === target.nick)) {
    return client.reply("443", target.nick, channel, "is already on channel");
  }
  client.reply("341", target.nick, channel);
  target.client?.send(client.mask, "INVITE", [target.nick, `#${room.name}`]);
  if (target.peer) network.rooms.invite(room, target.peer.name);
};

/** These three refuse with the right numeric where they return nothing. */
export function existingRoom(network: Network, client: Client, given: string): Room | undefined {
  const room = network.roomOf(given);
  if (!room) client.reply("403", given, "No such channel");
  return room;
}

export function joinedRoom(network: Network, client: Client, given: string): Room | undefined {
  const room = existingRoom(network, client, given);
  if (!room || client.channels.has(room.key)) return room;
  client.reply("442", given, "You're not on that channel");
  return undefined;
}

export function isOperator(network: Network, client: Client, room: Room): boolean {
  const is = client.channels.has(room.key) && network.channel(room.key).operators.has(client);
  if (!is) client.reply("482", channelName(client, room), "You're not channel operator");
  return is;
}

function enter(network: Network, client: Client, given: string): void {
  let room: Room;
  try {
    room = network.rooms.open(given);
  } catch (error) {
    return client.reply("476", given, messageOf(error));
  }
  const { key } = room;
  const channel = fold(given) === "#default" ? "#default" : `#${room.name}`;
  const joinedAs = client.channels.get(key);
  if (joinedAs === channel) return;
  if (joinedAs) return client.notice(`${channel} is the room that you have joined as ${joinedAs}.`);
  if (!network.members(key).length) network.channel(key).operators.add(client);
  client.channels.set(key, channel);
  network.tell(key, client.mask, "JOIN", (name) => [name]);
  for (const other of client.away ? network.members(key) : []) {
    if (other !== client && other.caps.has("away-notify")) other.send(client.mask, "AWAY", [client.away]);
  }
  if (room.topic) sendTopic(client, room);
  names(network, client, [channel]);
  replay(network, client, key, channel);
}

function sendTopic(client: Client, room: Room): void {
  const channel = channelName(client, room);
  client.reply("332", channel, room.topic);
  client.reply("333", channel, room.topicBy ?? "owner", String(Math.floor((room.topicAt ?? room.createdAt) / 1000)));
}
