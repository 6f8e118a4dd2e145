import type { Socket } from "node:net";
import { messageOf } from "../../lib/errors.ts";
import type { Context } from "../../verbs/verb.ts";
import { invite, join, kick, list, names, part, topic } from "./channels.ts";
import { Client, type Listener } from "./client.ts";
import { type EventNeeds, followEvents, sendMissedAnswers } from "./events.ts";
import { chathistory } from "./history.ts";
import type { IrcMessage } from "./line.ts";
import { mode } from "./modes.ts";
import { type Handler, Network, type ServerFacts } from "./network.ts";
import { authenticate, cap, nick, pass, user } from "./registration.ts";
import { Talk } from "./talk.ts";
import { away, ison, lusers, motd, ping, userhost, who, whois } from "./users.ts";
import { help, isVerb, runVerb, type VerbNeeds } from "./verbs.ts";

/** Past this many, the oldest connection that has not registered makes room, so that strangers cannot lock the owner out. */
const MAX_STRANGERS = 100;
const TALK = new Set(["PRIVMSG", "NOTICE", "TAGMSG"]);

type ServerNeeds = EventNeeds & VerbNeeds & Pick<Context, "rooms">;
type Commands = Record<string, [leastParams: number, handler: Handler]>;

const FOR_ANYONE: Commands = {
  CAP: [1, cap],
  PASS: [1, pass],
  NICK: [0, nick],
  USER: [4, user],
  AUTHENTICATE: [1, authenticate],
  PING: [0, ping],
  PONG: [0, () => undefined],
  QUIT: [0, (_, client, [reason = ""]) => client.close(`Quit: ${reason}`)],
};

const FOR_THE_OWNER: Commands = {
  JOIN: [1, join],
  PART: [1, part],
  NAMES: [0, names],
  LIST: [0, list],
  TOPIC: [1, topic],
  KICK: [2, kick],
  INVITE: [2, invite],
  MODE: [1, mode],
  WHO: [0, who],
  WHOIS: [0, whois],
  AWAY: [0, away],
  USERHOST: [1, userhost],
  ISON: [1, ison],
  MOTD: [0, motd],
  LUSERS: [0, lusers],
  CHATHISTORY: [1, chathistory],
  HELP: [0, help],
};

/** Takes connections, and passes each command to its handler. */
export class IrcServer implements Listener {
  readonly #parts: ServerNeeds;
  readonly #network: Network;
  readonly #talk: Talk;
  readonly #closed = new AbortController();

  constructor(parts: ServerNeeds, facts: ServerFacts) {
    this.#parts = parts;
    this.#network = new Network(parts.rooms, parts.peers, facts);
    this.#talk = new Talk(this.#network);
    followEvents(this.#network, parts, this.#closed.signal);
  }

  accept(socket: Socket): void {
    const { clients, name } = this.#network;
    const strangers = [...clients].filter(({ registered, closed }) => !registered && !closed);
    if (strangers.length >= MAX_STRANGERS) strangers[0]?.close("Too many connections are waiting to register");
    if (!socket.destroyed) clients.add(new Client(socket, name, this));
  }

  close(): void {
    this.#closed.abort();
    for (const client of this.#network.clients) client.close("The server is stopping");
  }

  hear(client: Client, message: IrcMessage): void {
    const { command, params } = message;
    const { registered } = client;
    try {
      if (registered && TALK.has(command)) return this.#talk.hear(client, message);
      this.settle(client);
      const [least = 0, handler] = FOR_ANYONE[command] ?? (registered ? FOR_THE_OWNER[command] : undefined) ?? [];
      if (params.length < least) client.reply("461", command, "Not enough parameters");
      else if (handler) handler(this.#network, client, params);
      else if (!registered) client.reply("451", "You have not registered");
      else if (isVerb(command)) runVerb(this.#parts, this.#network, client, command, params);
      else client.reply("421", command, "Unknown command");
      if (client.registered && !registered) sendMissedAnswers(this.#network, client, this.#parts.db);
    } catch (error) {
      this.#parts.report(error);
      client.reply("400", command, messageOf(error));
    }
  }

  settle(client: Client): void {
    this.#talk.settle(client);
  }

  lose(client: Client, reason: string): void {
    const network = this.#network;
    network.clients.delete(client);
    for (const each of network.neighbours(client.channels.keys())) each.send(client.mask, "QUIT", [reason]);
    for (const room of client.channels.keys()) network.leave(client, room);
  }
}
