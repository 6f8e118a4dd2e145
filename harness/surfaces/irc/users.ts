import { fold, head } from "../../lib/text.ts";
import type { Client } from "./client.ts";
import { channelName, type Handler, type Network, type User } from "./network.ts";

const MOTD = [
  "Channels are rooms and nicks are agents. Begin with /join #default",
  "A line goes to the agents that it is relevant to. @name asks one, @everyone all in turn, @jam all at once.",
  "A private message to an agent is a prompt. /quote HELP lists Relaygent's own commands.",
];

export const ping: Handler = ({ name }, client, [token]) =>
  token ? client.send(undefined, "PONG", [name, token]) : client.reply("409", "No origin specified");

export const motd: Handler = ({ name }, client) => {
  client.reply("375", `- ${name} Message of the day -`);
  for (const line of MOTD) client.reply("372", `- ${line}`);
  client.reply("376", "End of MOTD command");
};

export const lusers: Handler = (network, client) => {
  const agents = network.peers().length;
  const people = network.people();
  const [all, most] = [people.length + agents, network.mostClients + agents].map(String) as [string, string];
  const invisible = people.filter((each) => each.invisible).length;
  client.reply("251", `There are ${Number(all) - invisible} users and ${invisible} invisible on 1 servers`);
  client.reply("252", "0", "operator(s) online");
  const strangers = [...network.clients].filter(({ registered }) => !registered);
  client.reply("253", String(strangers.length), "unknown connection(s)");
  client.reply("254", String(network.rooms.list().length), "channels formed");
  client.reply("255", `I have ${all} clients and 0 servers`);
  client.reply("265", all, most, `Current local users ${all}, max ${most}`);
  client.reply("266", all, most, `Current global users ${all}, max ${most}`);
};

export const away: Handler = (network, client, [text = ""]) => {
  client.away = head(text, 300);
  if (client.away) client.reply("306", "You have been marked as being away");
  else client.reply("305", "You are no longer marked as being away");
  tellAway(network, client.channels.keys(), client.mask, client.away, client);
};

export function tellAway(network: Network, rooms: Iterable<string>, mask: string, text: string, except?: Client): void {
  for (const each of network.neighbours(rooms)) {
    if (each !== except && each.caps.has("away-notify")) each.send(mask, "AWAY", text ? [text] : []);
  }
}

export const who: Handler = (network, client, [mask = "*"]) => {
  const room = network.roomOf(mask);
  const near = network.neighbours(client.channels.keys()).add(client);
  const isShown = (user: User): boolean =>
    !user.client?.invisible || near.has(user.client) || fold(user.nick) === fold(mask);
  const users = room
    ? network.occupants(room.key)
    : network.users().filter(({ nick }) => mask === "0" || matchesMask(fold(mask), fold(nick)));
  for (const user of users.filter(isShown)) {
    const flags = `${user.away ? "G" : "H"}${room ? network.prefixOf(user, room.key) : ""}${user.peer ? "B" : ""}`;
    const channel = room ? channelName(client, room) : "*";
    client.reply("352", channel, user.user, user.host, network.name, user.nick, flags, `0 ${user.realName}`);
  }
  client.reply("315", mask, "End of WHO list");
};

export const whois: Handler = (network, client, params) => {
  const given = params.at(-1)?.split(",")[0];
  if (!given) return client.reply("431", "No nickname given");
  const user = network.find(given);
  if (!user) client.reply("401", given, "No such nick");
  else describe(network, client, user);
  client.reply("318", given, "End of WHOIS list");
};

export const userhost: Handler = (network, client, nicks) => {
  const users = nicks.slice(0, 5).flatMap((nick) => network.find(nick) ?? []);
  const hosts = users.map(({ nick, away: gone, user, host }) => `${nick}=${gone ? "-" : "+"}${user}@${host}`);
  client.reply("302", hosts.join(" "));
};

export const ison: Handler = (network, client, nicks) => {
  const present = new Map(network.users().map(({ nick }) => [fold(nick), nick]));
  const found = nicks.flatMap((each) => each.split(" ")).flatMap((nick) => present.get(fold(nick)) ?? []);
  client.reply("303", found.join(" "));
};

/** An agent's facts go into 311 and 312, because clients show those and rewrite the others. */
function describe(network: Network, client: Client, user: User): void {
  const { nick, peer, client: person } = user;
  const { rooms } = network;
  const tags =
    peer && [peer.name, peer.engine, peer.role, `circle ${peer.circle}`, peer.branch].filter(Boolean).join(", ");
  const joined = peer ? rooms.roomsOf(peer.name) : rooms.list().filter(({ key }) => person?.channels.has(key));
  client.reply("311", nick, user.user, user.host, "*", user.realName);
  const channels = joined.map((room) => network.prefixOf(user, room.key) + channelName(client, room));
  client.replyList("319", [nick], channels);
  client.reply("312", nick, network.name, peer ? `[${tags}] ${peer.description}` : "Relaygent");
  if (user.away) client.reply("301", nick, user.away);
  if (peer) client.reply("335", nick, "is an agent");
  if (person?.account) client.reply("330", nick, person.account, "is logged in as");
  if (!person) return;
  const seconds = [Date.now() - person.spokeAt, person.since].map((ms) => String(Math.floor(ms / 1000)));
  client.reply("317", nick, ...seconds, "seconds idle, signon time");
}

/** `*` and `?`, without a regular expression that a mask could make slow. */
function matchesMask(mask: string, text: string): boolean {
  let ends = [0];
  for (const character of mask) {
    const [first = Infinity] = ends;
    ends =
      character === "*"
        ? Array.from({ length: Math.max(0, text.length - first + 1) }, (_, more) => first + more)
        : ends.filter((at) => at < text.length && (character === "?" || text[at] === character)).map((at) => at + 1);
  }
  return ends.includes(text.length);
}
