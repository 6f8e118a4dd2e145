import type { HomeServices, Runners } from "../fleet/services.ts";
import { clip, paragraphs } from "../lib/text.ts";
import type { Roster } from "./roster.ts";
import type { Line, Place, Transcript } from "./transcript.ts";

const MISSED = { lines: 50, chars: 2000 };
/** A successor has seen nothing, so it gets at least this many lines again. */
const AFTER_HANDOFF = 20;

const HOW = "[Your answer goes to the room: give it with `reply`. @name in it gives that agent a turn.";

export interface RoomRecord {
  roster: Roster;
  transcript: Transcript;
}

/** Who is to answer which line, and how. */
export interface TurnRequest {
  room: string;
  agent: string;
  line: number;
  mode: "open" | "direct" | "everyone" | "jam" | "private";
  byOwner: number;
  passes: number;
}

/**
 * Puts a turn into the agent's inbox, and returns its message. What the agent missed goes as a message of its own,
 * because other agents' words must not travel under the owner's name.
 */
export function prompt(
  { inbox, runners }: Pick<HomeServices, "inbox" | "runners">,
  rooms: RoomRecord,
  turn: TurnRequest,
): number {
  const { agent, mode, byOwner, passes } = turn;
  const line = rooms.transcript.find(turn.line) as Line;
  const room = rooms.roster.find(turn.room);
  if (!room) return inbox.post({ agent, sender: "owner", source: "in private, over IRC", body: line.text }).id;
  const source = `#${room.name}`;
  const missed = catchUp(runners, rooms, turn, line);
  if (missed.length) {
    const quoted = missed.map(({ author, text }) => `<${author}> ${clip(text, MISSED.chars).replaceAll("\n", "\n  ")}`);
    const heading = `Said in ${source}${room.topic ? ` (${room.topic})` : ""} that you have not seen. It needs no answer.`;
    inbox.post({ agent, sender: "peer", source, body: paragraphs(heading, quoted.join("\n")), quiet: true });
  }
  const duty =
    mode === "everyone"
      ? `Everyone must answer${passes ? ", so you may not pass" : ""}.`
      : "Answer `pass` if you have nothing to add.";
  const how = `${HOW} ${duty}]`;
  const from = byOwner
    ? { sender: "owner" as const, source: `in ${source}` }
    : { sender: "peer" as const, source: `${line.author} in ${source}` };
  return inbox.post({ agent, ...from, body: paragraphs(line.text, how) }).id;
}

/** A turn's message as its line was written. Any other message is left as it is. */
export function withoutDuty(body: string): string {
  const start = body.lastIndexOf(`\n\n${HOW}`);
  return start < 0 || body.includes("\n", start + 2) ? body : body.slice(0, start);
}

function catchUp(runners: Runners, { roster, transcript }: RoomRecord, turn: TurnRequest, line: Line): Line[] {
  const { room, agent, mode } = turn;
  const seat = roster.seats(room).find((each) => each.agent === agent);
  const runner = runners.get(agent)?.agent;
  // Once its letter is asked for, a message waits for the successor. Another machine's generations are not known here.
  const generation = runner ? runner.generation + Number(!!runner.handoff) : null;
  const last = transcript.find(seat?.seen ?? 0);
  const until: Place | undefined = mode === "jam" ? [line.at, line.id] : undefined;
  const unseen = transcript.between(room, last && [last.at, last.id], until, MISSED.lines, "last");
  const isSame = generation !== null && seat?.seenBy === generation;
  const lines =
    isSame || unseen.length >= AFTER_HANDOFF
      ? unseen
      : transcript.between(room, undefined, until, AFTER_HANDOFF, "last");
  roster.markSeen(room, agent, Math.max(line.id, lines.at(-1)?.id ?? 0), generation);
  return lines.filter(({ id, author, kind }) => id !== line.id && !(isSame && kind === "agent" && author === agent));
}
