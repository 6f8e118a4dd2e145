import { EventEmitter } from "node:events";
import { join } from "node:path";
import { DEFAULT_CIRCLE } from "../fleet/members.ts";
import { HUMAN } from "../fleet/names.ts";
import type { HomeServices } from "../fleet/services.ts";
import { misuse, RelayError } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { fold, oneLine } from "../lib/text.ts";
import type { Peer, Peers } from "../peers/peers.ts";
import { type Room, Roster, type Seat } from "./roster.ts";
import { formatSaved, parseSaved, savedPath } from "./saved.ts";
import { type Line, partiesOf, privateKey, Transcript } from "./transcript.ts";
import { type TurnServices, Turns } from "./turns.ts";

const MAX_ROOMS = 1000;
const MAX_TOPIC_CHARS = 390;
const ROOM_NAME = /^[^\s,\p{Cc}]{1,49}$/u;

export interface RoomState extends Pick<Room, "name" | "topic"> {
  agents: { agent: string; muted: boolean; answering: boolean }[];
  /** Turns that wait for the owner to continue. */
  held: number;
}

/** `via` is the speaker's own to fill, and comes back with the event. */
export type Saying = Pick<Line, "room" | "author" | "kind" | "text"> & { via?: unknown };

interface RoomEvents {
  said: [lines: (Line & { via?: unknown })[]];
  /** Something that the people in the room should know. It is not kept. */
  notice: [room: string, text: string];
  seated: [room: string, agent: string];
  unseated: [room: string, agent: string, by: string, reason: string];
  topic: [room: Room];
}

type RoomServices = TurnServices & Pick<HomeServices, "home" | "kb" | "secrets">;

/** Rooms that the owner and agents share: each has a roster, a topic and a transcript. */
export class Rooms extends EventEmitter<RoomEvents> {
  readonly transcript: Transcript;
  readonly turns: Turns;
  readonly #roster: Roster;
  readonly #services: RoomServices;
  readonly #peers: Peers;

  constructor(services: RoomServices, peers: Peers) {
    super();
    this.#services = services;
    this.#peers = peers;
    this.transcript = new Transcript(services.db);
    this.#roster = new Roster(services.db);
    this.turns = new Turns(services, peers, {
      roster: this.#roster,
      transcript: this.transcript,
      say: (line) => this.say([line]),
      notify: (room, text) => this.emit("notice", room, text),
    });
    services.changes.on("joined", ({ agent }) => {
      const lobby = this.find("default");
      if (lobby && this.#defaultAgents().some(({ name }) => name === agent.name)) this.invite(lobby, agent.name);
    });
    services.changes.on("left", (agent) => {
      for (const room of this.roomsOf(agent)) this.kick(room, agent, agent, "ended");
    });
  }

  list(): Room[] {
    return this.#roster.list();
  }

  /** `given` is a name with or without its `#`. */
  find(given: string): Room | undefined {
    return this.#roster.find(this.keyOf(given));
  }

  keyOf(given: string): string {
    return fold(this.#nameOf(given));
  }

  /** Makes the room if need be, with every agent that no circle sets apart, and with its saved transcript if it has one. */
  open(given: string): Room {
    const { db, home, changes } = this.#services;
    const known = this.find(given);
    if (known) return known;
    const name = this.#nameOf(given);
    if (!ROOM_NAME.test(name)) {
      throw misuse(
        `"${oneLine(given, 60)}" cannot be a room's name.`,
        "Use up to 49 characters, with no space or comma.",
      );
    }
    if (this.list().length >= MAX_ROOMS) {
      throw new RelayError(`There are already ${MAX_ROOMS} rooms.`, "Use one of them.");
    }
    const key = fold(name);
    const { topic, lines } = parseSaved(readText(join(home.kb, savedPath(key))) ?? "");
    db.transaction(() => {
      this.#roster.add(key, name, topic);
      for (const agent of this.#defaultAgents()) this.#roster.seat(key, agent.name);
      for (const line of lines) this.transcript.add({ ...line, room: key }, Math.min(line.at, Date.now()));
    });
    changes.emit("other");
    return this.find(given) as Room;
  }

  seats(room: string): Seat[] {
    return this.#roster.seats(room);
  }

  roomsOf(agent: string): Room[] {
    return this.#roster.roomsOf(agent);
  }

  stateOf({ key, name, topic }: Room): RoomState {
    const turns = this.turns.of(key);
    const answers = (agent: string): boolean => {
      const { pause, block, stopped } = this.#services.runners.get(agent)?.agent ?? {};
      return !pause && !block && !stopped && turns.some((turn) => turn.agent === agent && turn.message);
    };
    const agents = this.seats(key).map(({ agent, muted }) => ({ agent, muted: !!muted, answering: answers(agent) }));
    return { name, topic, agents, held: this.turns.held(key) };
  }

  /** Stores the lines in one transaction, and gives a turn to those that they are for. Returns what the speaker should know. */
  say(sayings: Saying[]): { lines: Line[]; notices: string[] } {
    const { db, secrets, changes } = this.#services;
    const { lines, notices } = db.durably(() => {
      const added = sayings.map((saying) =>
        Object.assign(this.transcript.add({ ...saying, text: secrets.mask(saying.text) }), { via: saying.via }),
      );
      return { lines: added, notices: this.turns.follow(added) };
    });
    this.emit("said", lines);
    for (const [room, text] of notices) this.emit("notice", room, text);
    changes.emit("other");
    return { lines, notices: notices.map(([, text]) => text) };
  }

  /** What the owner says under one agent's key is a prompt, whose answer comes back under the same key. */
  readonly privateKey = privateKey;
  readonly partiesOf = partiesOf;

  privateConversations(): { key: string; parties: string[] }[] {
    return this.transcript.privateKeys().map((key) => ({ key, parties: partiesOf(key) }));
  }

  invite({ key }: Room, given: string): string {
    const { name } = this.#peers.resolve(HUMAN, given);
    if (this.#roster.seat(key, name)) this.emit("seated", key, name);
    return name;
  }

  kick(room: Room, given: string, by: string, reason = ""): string {
    const { agent } = this.#seatOf(room, given);
    this.#roster.unseat(room.key, agent);
    this.turns.cancel(room.key, agent);
    this.emit("unseated", room.key, agent, by, reason);
    return agent;
  }

  mute(room: Room, given: string, muted: boolean): string {
    const { agent } = this.#seatOf(room, given);
    this.#roster.mute(room.key, agent, muted);
    if (muted) this.turns.cancel(room.key, agent);
    this.emit("notice", room.key, `${agent} is ${muted ? "muted" : "no longer muted"}.`);
    return agent;
  }

  setTopic({ key }: Room, topic: string, by: string): Room {
    const room = this.#roster.setTopic(key, oneLine(this.#services.secrets.mask(topic), MAX_TOPIC_CHARS), by);
    this.emit("topic", room);
    return room;
  }

  /** Returns the note's path. */
  async save({ key, name, topic }: Room): Promise<string> {
    const { home, kb } = this.#services;
    const file = join(home.kb, savedPath(key));
    writeAtomic(file, formatSaved(name, topic, this.transcript.all(key)));
    await kb.commit(`Save the room #${name}`);
    return file;
  }

  #nameOf(given: string): string {
    const name = given.replace(/^#/, "");
    return fold(name) === "default" ? this.#services.config.rooms.default : name;
  }

  #defaultAgents(): Peer[] {
    return this.#peers.local().filter(({ role, circle }) => role === "agent" && circle === DEFAULT_CIRCLE);
  }

  #seatOf({ key, name }: Room, given: string): Seat {
    const seats = this.seats(key);
    const seat = seats.find(({ agent }) => agent === given.toLowerCase().replace(/^@/, ""));
    if (seat) return seat;
    throw new RelayError(
      `${oneLine(given, 60)} is not in #${name}.`,
      `There is: ${seats.map(({ agent }) => agent).join(", ") || "no agent"}.`,
    );
  }
}
