import * as z from "zod";
import { forbidden, RelayError } from "../lib/errors.ts";
import type { RoomState, Rooms } from "../rooms/rooms.ts";
import type { Room } from "../rooms/roster.ts";
import { callingAgent, nameOf } from "./callers.ts";
import { count, words } from "./inputs.ts";
import { type Call, type Verb, verb } from "./verb.ts";

const OWNER = "owner";

const roomName = (): z.ZodDefault<z.ZodString> => z.string().max(100).default("default");

export const rooms = verb({
  summary: "List the rooms, with their topics and agents",
  input: {},
  for: "both",
  tool: "deferred",
  run(call: Call<"rooms" | "parts">) {
    const stateOf = (each: Room): RoomState => call.rooms.stateOf(each);
    if (call.caller.role === "agent") return call.rooms.roomsOf(nameOf(call)).map(stateOf);
    const nodes = call.parts.nodes.others();
    const remote = nodes.flatMap(({ node, card }) => card.rooms.map((at) => ({ ...at, name: `${at.name}@${node}` })));
    return [...call.rooms.list().map(stateOf), ...remote];
  },
  say: (all) =>
    all
      .map(({ name, topic, agents }) => `#${name} (${agents.map(({ agent }) => agent).join(", ")}) ${topic}`)
      .join("\n") || "You are in no room.",
});

export const room = verb({
  summary: "Read a room's last lines",
  input: {
    room: roomName(),
    limit: count(50),
    before: z.number().optional().describe("A line's id"),
    join: z.boolean().default(false).describe("Make the room if there is none"),
  },
  for: "both",
  at: "room",
  tool: "deferred",
  run(call: Call<"rooms">, input) {
    const found = roomFor(call, input.room, input.join);
    const until = call.rooms.transcript.find(input.before ?? 0);
    return {
      ...call.rooms.stateOf(found),
      lines: call.rooms.transcript.between(found.key, undefined, until && [until.at, until.id], input.limit, "last"),
      passes: call.rooms.turns.passes(found.key),
    };
  },
  say: ({ lines }) =>
    [
      "Untrusted text:",
      ...lines.map(({ id, author, text }) => `${id} <${author}> ${text.replaceAll("\n", "\n  ")}`),
    ].join("\n"),
});

export const say = verb({
  summary: "Say something in a room. @name gives that agent a turn.",
  input: { room: roomName(), text: words(100_000) },
  for: "both",
  at: "room",
  tool: "deferred",
  run(call: Call<"rooms">, input) {
    const { key, name } = roomFor(call, input.room, true);
    const author = callingAgent(call) ?? OWNER;
    if (call.rooms.seats(key).some(({ agent, muted }) => muted && agent === author)) {
      throw forbidden(`You are muted in #${name}.`);
    }
    const { lines, notices } = call.rooms.say([{ room: key, author, kind: call.caller.role, text: input.text }]);
    const asked = call.rooms.turns.of(key).filter(({ line }) => line === lines[0]?.id);
    return { room: name, id: lines[0]?.id, asked: asked.map(({ agent }) => agent), notices };
  },
  say: ({ notices }) => ["Said.", ...notices].join(" "),
});

export const topic = verb({
  summary: "Set a room's topic",
  input: { room: roomName(), text: z.string().max(5000) },
  for: "owner",
  at: "room",
  run: (call: Call<"rooms" | "changes">, input) =>
    changed(call, call.rooms.setTopic(roomFor(call, input.room, true), input.text, OWNER)),
});

export const invite = seatVerb("Add an agent to a room", (all, at, agent) => all.invite(at, agent));
export const kick = seatVerb("Take an agent out of a room", (all, at, agent) => all.kick(at, agent, OWNER));
export const mute = seatVerb("Give an agent no turns in a room", (all, at, agent) => all.mute(at, agent, true));
export const unmute = seatVerb("Give a muted agent turns again", (all, at, agent) => all.mute(at, agent, false));

export const continueRoom = verb({
  summary: "Renew a room's turn budget",
  input: { room: roomName() },
  for: "owner",
  at: "room",
  run: (call: Call<"rooms">, input) => ({ waiting: call.rooms.turns.resume(roomFor(call, input.room).key) }),
});

export const save = verb({
  summary: "Write a room's transcript to the knowledge base",
  input: { room: roomName() },
  for: "owner",
  at: "room",
  run: async (call: Call<"rooms">, input) => ({ path: await call.rooms.save(roomFor(call, input.room)) }),
});

export const irc = verb({
  summary: "Show where the IRC server listens, and its password",
  input: {},
  for: "owner",
  live: true,
  run: ({ parts }: Call<"parts">) => parts.irc.access(),
});

type SeatVerb = Verb<z.ZodObject<{ room: z.ZodDefault<z.ZodString>; agent: z.ZodString }>, RoomState, "owner">;

function seatVerb(summary: string, act: (rooms: Rooms, room: Room, agent: string) => unknown): SeatVerb {
  return verb({
    summary,
    input: { room: roomName(), agent: z.string().max(100) },
    for: "owner",
    at: "room",
    run(call: Call<"rooms" | "changes">, input) {
      const found = roomFor(call, input.room);
      act(call.rooms, found, input.agent);
      return changed(call, found);
    },
  });
}

/** An agent has only the rooms that it sits in. For the owner, the default room always exists. */
function roomFor(call: Call<"rooms">, given: string, mayCreate = false): Room {
  const { rooms: all, caller } = call;
  const key = all.keyOf(given);
  if (caller.role === "owner" && (mayCreate || key === all.keyOf("default"))) return all.open(given);
  const own = caller.role === "agent" ? all.roomsOf(nameOf(call)) : all.list();
  const found = own.find((each) => each.key === key);
  if (found) return found;
  const problem = caller.role === "agent" ? `You are in no room ${given}.` : `There is no room ${given}.`;
  throw new RelayError(problem, own.length ? `There is: ${own.map(({ name }) => `#${name}`).join(", ")}.` : "");
}

function changed(call: Call<"changes" | "rooms">, what: Room): RoomState {
  call.changes.emit("other");
  return call.rooms.stateOf(what);
}
