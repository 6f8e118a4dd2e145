import { join } from "node:path";
import type { Config } from "../../config/schema.ts";
import type { Engine } from "../../engines/engine.ts";
import type { Message } from "../../inbox/message.ts";
import { writeAtomic } from "../../lib/files.ts";
import { estimateTokens, head, paragraphs } from "../../lib/text.ts";
import { formatTime, parseTokens, resolveLevel } from "../../lib/units.ts";
import type { Services } from "../services.ts";
import { PREFIX } from "../texts.ts";
import { MESSAGES, type Needs, type Part, partsOf, type Sources } from "./packet-parts.ts";

/** Every part gets this much, however long the binding ones are. One message or a short note fits. */
const MIN_PART_TOKENS = 2000;
/** Kept free in each hook reply for its label. */
const LABEL_CHARS = 600;

export const PACKET_MARK = `${PREFIX} Arrival packet`;

export interface Packet {
  text: string;
  budget: number;
  parts: { title: string; tokens: number; leftOut: number }[];
  /** The messages that are in it. */
  messages: Message[];
}

export function budgetOf({ relay }: Config, limit = parseTokens(relay.limit)): number {
  return resolveLevel(relay.packet, limit);
}

export function roomFor({ share }: Pick<Part, "share">, budget: number, left = budget): number {
  return share ? Math.max(Math.min(MIN_PART_TOKENS, share * 8000), Math.min(share * budget, left)) : Infinity;
}

/** What a new session is told. Binding parts are whole; each other part takes its share of what is left. */
export function buildPacket(
  services: Needs & Pick<Services, "config" | "alerts">,
  sources: Sources,
  limit: number,
): Packet {
  const budget = budgetOf(services.config, limit);
  const packet: Packet = { text: "", budget, parts: [], messages: [] };
  let left = budget;
  const parts = partsOf(services, sources);
  const problems = parts.flatMap(({ title, problem }) => (problem ? `"${title}": ${problem}` : []));
  services.alerts.set(
    `packet:${sources.agent.name}`,
    problems.length > 0 &&
      `The packet of ${sources.agent.name} goes without ${problems.join(" And without ")}\nMake it a readable file of at most 2 MB; \`relaygent orient\` checks again.`,
  );
  for (const part of parts) {
    let room = roomFor(part, budget, left);
    const overflow = part.items.findIndex((item) => (room -= estimateTokens(`${item}\n`)) < 0);
    const kept = overflow < 0 ? part.items.length : overflow;
    const leftOut = part.items.length - kept;
    const rest = part.rest ? part.rest(kept) : leftOut > 0 && `[${leftOut} more lines did not fit.]`;
    const text = [`# ${part.title}\n`, ...part.items.slice(0, kept), ...(rest ? [rest] : [])].join("\n").trim();
    if (part.title === MESSAGES && !part.problem) packet.messages = sources.messages.slice(0, kept);
    packet.parts.push({ title: part.title, tokens: estimateTokens(text), leftOut });
    packet.text = paragraphs(packet.text, text);
    left -= estimateTokens(text);
  }
  return packet;
}

/** How many hook replies a session is launched with: its budget, and room for binding parts beyond it. */
export function hookCount(config: Config, engine: Engine): number {
  return Math.min(30, Math.max(8, Math.ceil((budgetOf(config) * 4) / (engine.replyLimit - LABEL_CHARS)) + 2));
}

export function packetPath({ home }: Pick<Services, "home">, agent: string, generation: number): string {
  return join(home.files, "packets", agent, `${generation}.md`);
}

/** Cuts the text into at most `count` labelled replies. They arrive in any order, and the file holds all of it. */
export function splitPacket(
  services: Pick<Services, "home" | "report">,
  { agent }: Sources,
  text: string,
  { count, size }: { count: number; size: number },
): string[] {
  const file = packetPath(services, agent.name, agent.generation);
  try {
    writeAtomic(file, text);
  } catch (error) {
    services.report(error);
  }
  const pieces = split(text, size - LABEL_CHARS - file.length);
  const sent = pieces.slice(0, count);
  const title = `${PACKET_MARK} for ${agent.name}, generation ${agent.generation}, ${formatTime(Date.now())}`;
  const overflow = pieces.length > count ? ` It is too long to be sent whole: first read the rest in ${file}` : "";
  return sent.map((piece, index) => `${title}, part ${index + 1} of ${sent.length}.${overflow}\n\n${piece}`);
}

/** Breaks before a part, else before a message or paragraph, else at a line, so that each piece reads alone. */
export function split(text: string, size: number): string[] {
  const pieces: string[] = [];
  let rest = text;
  while (rest.length > size) {
    const window = head(rest, size);
    const breaks = ["\n# ", "\n[message ", "\nPin ", "\n\n", "\n", " "].map((mark) => window.lastIndexOf(mark) + 1);
    const end = breaks.find((at) => at > size / 3) ?? window.length;
    pieces.push(rest.slice(0, end));
    rest = rest.slice(end);
  }
  return [...pieces, rest];
}
