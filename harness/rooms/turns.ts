import type { HomeServices } from "../fleet/services.ts";
import type { Message } from "../inbox/message.ts";
import { RelayError } from "../lib/errors.ts";
import type { Peers } from "../peers/peers.ts";
import { rankByRelevance } from "../peers/relevance.ts";
import { addressOf } from "./addressing.ts";
import { prompt, type RoomRecord, type TurnRequest } from "./prompt.ts";
import type { Seat } from "./roster.ts";
import { type Line, partiesOf } from "./transcript.ts";

/** An open line goes to at most this many, and to none that is less than half as relevant as the best. */
const OPEN = { most: 3, share: 0.5 };
/** `@everyone` goes on without an agent that takes longer. Its answer still comes when it has one. */
const PATIENCE_MS = 120_000;
const MAX_TURNS_EACH = 100;
const KEPT_PASSES = 100;
const PASS = /^[\s/*_`"([]*pass[\s.*_`")\]]*$/i;

export type TurnServices = Pick<HomeServices, "db" | "config" | "inbox" | "runners" | "changes" | "report">;

/** A turn that ended with no line. It is for the owner, so it is no part of the transcript that agents get. */
export interface Pass {
  /** Of the turn. */
  id: number;
  at: number;
  text: string;
}

declare module "../store/facts.ts" {
  interface Facts {
    /** By room. */
    "room-passes": Pass[];
  }
}

interface Turn extends TurnRequest {
  id: number;
  /** Null until the turn is given. */
  message: number | null;
  givenAt: number | null;
}

interface RoomAccess extends RoomRecord {
  say(line: Omit<Line, "id" | "at">): void;
  notify(room: string, text: string): void;
}

/** Decides who speaks when. A turn is a row until its agent has answered, so a killed daemon loses none. */
export class Turns {
  readonly #services: TurnServices;
  readonly #peers: Pick<Peers, "agents">;
  readonly #rooms: RoomAccess;
  #timer: NodeJS.Timeout | undefined;

  constructor(services: TurnServices, peers: Pick<Peers, "agents">, rooms: RoomAccess) {
    this.#services = services;
    this.#peers = peers;
    this.#rooms = rooms;
  }

  start(): void {
    const collect = (): void => {
      try {
        this.#collect();
      } catch (error) {
        this.#services.report(error);
      }
    };
    this.#services.inbox.on("receipt", collect);
    collect();
  }

  /** Plans the turns that new lines call for. Returns notices by room. */
  follow(lines: Line[]): [room: string, text: string][] {
    const { db } = this.#services;
    const rosters = new Map<string, Seat[]>();
    const notices = new Map<string, [string, string]>();
    for (const line of lines.filter(({ kind }) => kind !== "notice")) {
      const { room, kind } = line;
      if (!rosters.has(room) && kind === "owner") {
        // The owner has moved on, so what the agents still wanted of each other is dropped.
        this.#rooms.roster.renewTurns(room);
        db.run("DELETE FROM turns WHERE room = ? AND NOT byOwner AND message IS NULL", room);
      }
      const seats = rosters.get(room) ?? this.#rooms.roster.seats(room);
      rosters.set(room, seats);
      const notice = this.#plan(line, seats);
      if (notice) notices.set(`${room} ${notice}`, [room, notice]);
    }
    return [...notices.values(), ...[...rosters.keys()].flatMap((room) => this.#give(room))];
  }

  /** Renews the room's turn budget. Returns how many turns were waiting for that. */
  resume(room: string): number {
    const held = this.held(room);
    this.#services.db.durably(() => {
      this.#rooms.roster.renewTurns(room);
      this.#announce(this.#give(room));
    });
    return held;
  }

  /** The turns that the budget holds back. */
  held(room: string): number {
    return this.#isSpent(room) ? this.of(room).filter(({ message, byOwner }) => !message && !byOwner).length : 0;
  }

  of(room: string): Turn[] {
    return this.#services.db.all<Turn>("SELECT * FROM turns WHERE room = ? ORDER BY id", room);
  }

  /** The latest, oldest first. */
  passes(room: string): Pass[] {
    return this.#services.db.recall("room-passes", room) ?? [];
  }

  cancel(room: string, agent: string): void {
    const { db, inbox } = this.#services;
    db.durably(() => {
      const sql = "DELETE FROM turns WHERE room = ? AND agent = ? RETURNING *";
      for (const { message } of db.all<Turn>(sql, room, agent)) {
        if (message && !inbox.find(message)?.offers) inbox.withdraw(message, "its turn was called off");
      }
      this.#announce(this.#give(room));
    });
  }

  #plan(line: Line, seats: Seat[]): string | undefined {
    const [party, ...others] = partiesOf(line.room);
    if (party && !others.length && line.kind === "owner") this.#add(line, party, "private");
    if (!seats.length) return undefined;
    const names = seats.map(({ agent }) => agent);
    const speakers = names.filter((name, at) => !seats[at]?.muted && !(line.kind === "agent" && name === line.author));
    const address = addressOf(line.text, names);
    const fromOwner = line.kind === "owner";
    if (address.mode === "unclear") {
      const valid = (address.candidates.length ? address.candidates : speakers).map((name) => `@${name}`).join(", ");
      return fromOwner
        ? `@${address.name} is ${address.candidates.length ? "ambiguous" : "not in this room"}, so nobody was asked. There is: ${valid}.`
        : undefined;
    }
    // An agent's answer is for whom it names; otherwise each answer would call for another.
    if (address.mode === "open" && !fromOwner) return undefined;
    const named = address.mode === "direct" ? address.agents : speakers;
    const chosen =
      address.mode === "open" ? this.#relevant(line.text, speakers) : named.filter((name) => speakers.includes(name));
    for (const agent of chosen) this.#add(line, agent, address.mode);
    if (!fromOwner || (chosen.length && (address.mode === "open" || chosen.length === named.length))) return undefined;
    if (address.mode === "open") {
      return speakers.length
        ? "That is close to no agent's description, so nobody was asked. Use @name, @everyone or @jam."
        : undefined;
    }
    return `${named.filter((name) => !chosen.includes(name)).join(", ") || "Every agent here"} is muted.`;
  }

  /** A lone agent is the only one that can be meant. */
  #relevant(text: string, speakers: string[]): string[] {
    if (speakers.length < 2) return speakers;
    const descriptions = new Map(this.#peers.agents().map(({ name, description }) => [name, description]));
    const candidates = speakers.map((name) => ({ name, description: descriptions.get(name) ?? "" }));
    const ranked = rankByRelevance(text, candidates);
    return ranked
      .slice(0, OPEN.most)
      .flatMap(({ name, score }) => (score && score >= (ranked[0]?.score ?? 0) * OPEN.share ? name : []));
  }

  #add({ id, room, kind }: Line, agent: string, mode: Turn["mode"]): void {
    const { db } = this.#services;
    const waiting = db.all<Turn>("SELECT * FROM turns WHERE room = ? AND agent = ?", room, agent);
    // The turn that it already waits for will show it this line too.
    if (kind === "agent" && waiting.some(({ message }) => !message)) return;
    if (kind === "owner" && waiting.length >= MAX_TURNS_EACH) {
      throw new RelayError(
        `${agent} has ${MAX_TURNS_EACH} lines here that it has not answered. Yours was not stored.`,
        "Wait, or mute it.",
      );
    }
    const sql = "INSERT INTO turns (room, agent, line, mode, byOwner) VALUES (?, ?, ?, ?, ?)";
    db.run(sql, room, agent, id, mode, Number(kind === "owner"));
  }

  /** Hands out each turn whose time has come. */
  #give(room: string): [room: string, text: string][] {
    const { db, config } = this.#services;
    const turns = this.of(room);
    let isHeld = false;
    for (const turn of turns.filter(({ message }) => !message)) {
      const earlier = turns.filter(({ id }) => id < turn.id);
      const before = earlier.findLast(({ line }) => turn.mode === "everyone" && line === turn.line);
      if (before && (before.givenAt ?? Infinity) + PATIENCE_MS > Date.now()) {
        this.#timer ??= setTimeout(() => this.#collect(), PATIENCE_MS / 4).unref();
      } else if (!turn.byOwner && this.#isSpent(room)) isHeld = true;
      else if (turn.byOwner || !earlier.some(({ agent, message }) => agent === turn.agent && message)) {
        Object.assign(turn, { message: prompt(this.#services, this.#rooms, turn), givenAt: Date.now() });
        db.run("UPDATE turns SET message = ?, givenAt = ? WHERE id = ?", turn.message, turn.givenAt, turn.id);
        if (!turn.byOwner) this.#rooms.roster.useTurn(room);
      }
    }
    const wasHeld = !!db.recall("room-held", room);
    const isNews = isHeld && !wasHeld;
    if (isHeld !== wasHeld) db.remember("room-held", isHeld || undefined, room);
    return isNews ? [[room, `The agents have used their ${config.rooms.turns} turns. Continue lets them go on.`]] : [];
  }

  #collect(): void {
    const { db } = this.#services;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const sql = `SELECT turns.*, answer, withdrawn FROM turns JOIN messages ON messages.id = message
      WHERE answeredAt IS NOT NULL AND deliveredAt IS NOT NULL ORDER BY answeredAt, turns.id`;
    const spoken = new Set<string>();
    for (const turn of db.all<Turn & Pick<Message, "answer" | "withdrawn">>(sql)) {
      const { id, room, agent, mode, passes, withdrawn } = turn;
      const text = turn.answer?.trim() ?? "";
      const hasPassed = mode !== "private" && (!text || PASS.test(text));
      db.durably(() => {
        if (hasPassed && mode === "everyone" && !passes) {
          return void db.run("UPDATE turns SET message = NULL, passes = 1 WHERE id = ?", id);
        }
        db.run("DELETE FROM turns WHERE id = ?", id);
        if (hasPassed || withdrawn) {
          const pass = {
            id,
            at: Date.now(),
            text: withdrawn ? `${agent} gave no answer ${text}.` : `${agent} passes.`,
          };
          db.remember("room-passes", [...this.passes(room), pass].slice(-KEPT_PASSES), room);
          return this.#announce([[room, pass.text]]);
        }
        // The end of one turn of an agent's answers all that it was given with one text.
        const key = JSON.stringify([room, agent, text]);
        if (!spoken.has(key)) this.#rooms.say({ room, author: agent, kind: "agent", text });
        spoken.add(key);
      });
    }
    for (const { room } of db.all<Turn>("SELECT DISTINCT room FROM turns WHERE message IS NULL")) {
      this.#announce(db.durably(() => this.#give(room)));
    }
  }

  #isSpent(room: string): boolean {
    return (this.#rooms.roster.find(room)?.turnsUsed ?? 0) >= this.#services.config.rooms.turns;
  }

  #announce(notices: [room: string, text: string][]): void {
    for (const [room, text] of notices) this.#rooms.notify(room, text);
    this.#services.changes.emit("other");
  }
}
