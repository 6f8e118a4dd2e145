import { fold } from "../../lib/text.ts";
import type { Peer, Peers } from "../../peers/peers.ts";
import type { Rooms } from "../../rooms/rooms.ts";
import type { Room } from "../../rooms/roster.ts";
import type { Client } from "./client.ts";

const AT_WORK = ["working", "starting", "handing-off"];

/** A channel's own state lasts while someone is in it. All that matters more is the room's. */
export interface Channel {
  operators: Set<Client>;
  modes: Set<string>;
}

/** Someone with a nick: a connection, or an agent. */
export interface User {
  nick: string;
  user: string;
  host: string;
  realName: string;
  away: string;
  client?: Client;
  peer?: Peer;
}

export type ServerFacts = Record<"name" | "password" | "version", string>;
export type Handler = (network: Network, client: Client, params: string[]) => void;

/** Who is connected, under which nick, and in which rooms. */
export class Network {
  readonly rooms: Rooms;
  readonly #peers: Peers;
  readonly password: string;
  readonly version: string;
  readonly name: string;
  readonly since = new Date();
  readonly clients = new Set<Client>();
  mostClients = 0;
  readonly #channels = new Map<string, Channel>();
  readonly #nicks = new Map<string, string>();

  constructor(rooms: Rooms, peers: Peers, { name, password, version }: ServerFacts) {
    this.rooms = rooms;
    this.#peers = peers;
    this.password = password;
    this.version = version;
    this.name = name;
  }

  people(): Client[] {
    return [...this.clients].filter(({ registered, closed }) => registered && !closed);
  }

  peers(): Peer[] {
    return [...this.#peers.local(), ...this.#peers.remote()];
  }

  /** An agent keeps the nick that it first had here. If a person has its name, it gets underscores. */
  nickOf(agent: string): string {
    let nick = this.#nicks.get(agent) ?? agent.replace("@", "|");
    if (this.#nicks.has(agent)) return nick;
    while (this.people().some((client) => fold(client.nick) === nick)) nick += "_";
    this.#nicks.set(agent, nick);
    return nick;
  }

  release(agent: string): void {
    this.#nicks.delete(agent);
  }

  agentMask(agent: string): string {
    return `${this.nickOf(agent)}!agent@${this.name}`;
  }

  users(): User[] {
    return [...this.people().map(personOf), ...this.peers().map((peer) => this.agentOf(peer))];
  }

  find(nick: string): User | undefined {
    const client = this.people().find((each) => fold(each.nick) === fold(nick));
    if (client) return personOf(client);
    const peer = this.peers().find(({ name }) => this.nickOf(name) === fold(nick));
    return peer && this.agentOf(peer);
  }

  agentOf(peer: Peer): User {
    const { name, state, model, fill } = peer;
    const realName = `${model ?? peer.engine}, context ${fill === null ? "not measured" : `${fill}%`}`;
    const away = AT_WORK.includes(state) ? "" : state;
    return { nick: this.nickOf(name), user: "agent", host: this.name, realName, away, peer };
  }

  /** Undefined for a name that is no channel's. */
  roomOf(channel: string): Room | undefined {
    return channel.startsWith("#") ? this.rooms.find(channel) : undefined;
  }

  members(room: string): Client[] {
    return this.people().filter(({ channels }) => channels.has(room));
  }

  occupants(room: string): User[] {
    const present = new Set(this.rooms.seats(room).map(({ agent }) => agent));
    const agents = this.peers().filter(({ name }) => present.has(name));
    return [...this.members(room).map(personOf), ...agents.map((peer) => this.agentOf(peer))];
  }

  channel(room: string): Channel {
    const channel = this.#channels.get(room) ?? { operators: new Set<Client>(), modes: new Set("n") };
    this.#channels.set(room, channel);
    return channel;
  }

  leave(client: Client, room: string): void {
    client.channels.delete(room);
    this.channel(room).operators.delete(client);
    if (!this.members(room).length) this.#channels.delete(room);
  }

  prefixOf({ client }: User, room: string): string {
    return client && this.channel(room).operators.has(client) ? "@" : "";
  }

  /** Sends to all in a room. `params` gets the channel's name as each of them knows it. */
  tell(room: string, source: string | undefined, command: string, params: (channel: string) => string[]): void {
    for (const client of this.members(room)) client.send(source, command, params(client.channels.get(room) as string));
  }

  /** All that share one of these rooms. */
  neighbours(rooms: Iterable<string>): Set<Client> {
    return new Set([...rooms].flatMap((room) => this.members(room)));
  }
}

/** The name under which this client knows a room. */
export function channelName(client: Client, { key, name }: Room): string {
  return client.channels.get(key) ?? `#${name}`;
}

function personOf(client: Client): User {
  const { nick, user, realName, away } = client;
  return { nick, user, host: "owner", realName, away, client };
}
