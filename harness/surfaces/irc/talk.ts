import { randomUUID } from "node:crypto";
import { messageOf } from "../../lib/errors.ts";
import { fold } from "../../lib/text.ts";
import type { Saying } from "../../rooms/rooms.ts";
import type { Client } from "./client.ts";
import type { IrcMessage } from "./line.ts";
import type { Via } from "./lines.ts";
import type { Network } from "./network.ts";

const MAX_TARGETS = 10;

/** PRIVMSG, NOTICE and TAGMSG. Lines that arrive together are stored together, and only then passed on. */
export class Talk {
  readonly #network: Network;
  #gathered: Saying[] = [];

  constructor(network: Network) {
    this.#network = network;
  }

  hear(client: Client, { command, params: [targets, text], tags = {} }: IrcMessage): void {
    const refuse = (numeric: string, ...params: string[]): undefined => {
      this.settle(client);
      // A NOTICE is never answered, not even with an error.
      if (command !== "NOTICE") client.reply(numeric, ...params);
    };
    if (!targets) return refuse("411", `No recipient given (${command})`);
    if (!text && command !== "TAGMSG") return refuse("412", "No text to send");
    const names = targets.split(",");
    if (names.length > MAX_TARGETS) return refuse("407", targets, "Too many recipients");
    client.spokeAt = Date.now();
    const own = client.caps.has("message-tags") ? Object.entries(tags).filter(([key]) => /^\+[\w./-]+$/.test(key)) : [];
    const via: Via = { client, mask: client.mask, tags: Object.fromEntries(own) };
    for (const name of names) {
      const room = this.#roomOf(client, name, refuse);
      if (room && command === "TAGMSG") this.#passTags(via, room, name);
      else if (room && text) this.#say(via, room, name, command, text);
    }
  }

  settle(client: Client): void {
    const sayings = this.#gathered;
    if (!sayings.length) return;
    this.#gathered = [];
    try {
      this.#network.rooms.say(sayings);
    } catch (error) {
      for (const room of new Set(sayings.map((each) => each.room))) {
        client.reply("404", client.channels.get(room) ?? "*", `Not stored: ${messageOf(error)}`);
      }
    }
  }

  #roomOf(
    client: Client,
    name: string,
    refuse: (numeric: string, ...params: string[]) => undefined,
  ): string | undefined {
    const network = this.#network;
    const { rooms } = network;
    if (name.startsWith("#")) {
      const key = rooms.keyOf(name);
      if (client.channels.has(key) || (network.roomOf(name) && !network.channel(key).modes.has("n"))) return key;
      return network.roomOf(name)
        ? refuse("404", name, "Cannot send to channel: join it first")
        : refuse("403", name, "No such channel");
    }
    const user = network.find(name);
    if (!user) return refuse("401", name, "No such nick");
    if (user.away) refuse("301", user.nick, user.peer ? `${user.away}; your message is stored for it` : user.away);
    return user.peer ? rooms.privateKey(user.peer.name) : rooms.privateKey(fold(client.nick), fold(user.nick));
  }

  /** A CTCP request is a client's business, and no reason to wake an agent. */
  #say(via: Via, room: string, name: string, command: string, text: string): void {
    const isRequest = text.startsWith("\x01") && !text.startsWith("\x01ACTION ");
    if (!isRequest) {
      const kind = command === "NOTICE" ? "notice" : "owner";
      return void this.#gathered.push({ room, author: via.client.nick, kind, text, via });
    }
    for (const each of this.#audience(via, room, name)) {
      each.send(via.mask, command, [each.channels.get(room) ?? name, text]);
    }
  }

  #passTags(via: Via, room: string, name: string): void {
    // It is not stored, so it has no line's number.
    const tags = { msgid: randomUUID(), ...via.tags };
    for (const each of this.#audience(via, room, name)) {
      if (each.caps.has("message-tags")) each.send(via.mask, "TAGMSG", [each.channels.get(room) ?? name], tags);
    }
  }

  #audience({ client }: Via, room: string, name: string): Set<Client> {
    this.settle(client);
    const others = name.startsWith("#")
      ? this.#network.members(room).filter((each) => each !== client)
      : [this.#network.find(name)?.client ?? []].flat();
    return new Set([...others, ...(client.caps.has("echo-message") ? [client] : [])]);
  }
}
