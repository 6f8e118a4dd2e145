import { fold } from "../../lib/text.ts";
import { existingRoom, isOperator } from "./channels.ts";
import { channelName, type Handler } from "./network.ts";

/** Clients ask for these lists when they join. All are empty. */
const LISTS: Record<string, [numeric: string, text: string]> = {
  b: ["368", "End of channel ban list"],
  e: ["349", "End of channel exception list"],
  I: ["347", "End of channel invite list"],
};

export const mode: Handler = (network, client, params) =>
  (params[0]?.startsWith("#") ? channelMode : userMode)(network, client, params);

const userMode: Handler = (network, client, [nick = "", changes]) => {
  const target = network.find(nick);
  if (!target) return client.reply("401", nick, "No such nick");
  if (target.client !== client) return client.reply("502", "Can't change mode for other users");
  if (changes === undefined) return client.reply("221", client.invisible ? "+i" : "+");
  if (/[^-+i]/.test(changes)) client.reply("501", "Unknown MODE flag");
  const wanted = changesIn(changes).findLast(({ letter }) => letter === "i")?.on ?? client.invisible;
  if (wanted !== client.invisible) client.send(client.mask, "MODE", [client.nick, wanted ? "+i" : "-i"]);
  client.invisible = wanted;
};

const channelMode: Handler = (network, client, [given = "", changes, ...nicks]) => {
  const room = existingRoom(network, client, given);
  if (!room) return;
  const channel = channelName(client, room);
  const { modes, operators } = network.channel(room.key);
  if (changes === undefined) {
    client.reply("324", channel, `+${[...modes].sort().join("")}`);
    return client.reply("329", channel, String(Math.floor(room.createdAt / 1000)));
  }
  for (const { letter, on } of changesIn(changes)) {
    const list = !nicks.length && LISTS[letter];
    const announce = (...rest: string[]): void =>
      network.tell(room.key, client.mask, "MODE", (name) => [name, `${on ? "+" : "-"}${letter}`, ...rest]);
    if (list) client.reply(list[0], channel, list[1]);
    else if (!"not".includes(letter)) client.reply("472", letter, "is unknown mode char to me");
    else if (!isOperator(network, client, room)) return;
    else if (letter === "o") {
      const nick = nicks.shift() ?? "";
      const target = network.members(room.key).find((each) => fold(each.nick) === fold(nick));
      if (target) operators[on ? "add" : "delete"](target);
      if (target) announce(target.nick);
      else if (network.find(nick)) client.reply("441", nick, channel, "They aren't a person on that channel");
      else client.reply("401", nick, "No such nick");
    } else if (modes.has(letter) !== on) {
      modes[on ? "add" : "delete"](letter);
      announce();
    }
  }
};

function changesIn(text: string): { letter: string; on: boolean }[] {
  return [...text.matchAll(/([-+]?)([^-+]*)/g)].flatMap(([, sign, letters = ""]) =>
    Array.from(letters, (letter) => ({ letter, on: sign !== "-" })),
  );
}
