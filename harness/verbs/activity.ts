import * as z from "zod";
import { RelayError } from "../lib/errors.ts";
import { readText } from "../lib/files.ts";
import { clip } from "../lib/text.ts";
import { packetPath } from "../relay/handoff/packet.ts";
import { findGeneration } from "../relay/record/generations.ts";
import { fillsSince, generationCosts } from "../relay/record/spending.ts";
import type { StoredEvent } from "../store/events.ts";
import { maySee, runnerFor } from "./callers.ts";
import { agentName, count } from "./inputs.ts";
import { type Call, verb } from "./verb.ts";

const PREVIEW_CHARS = 400;
const CHART_POINTS = 600;

export type ListedEvent = StoredEvent & { matches?: boolean };

export const activity = verb({
  summary: "List what the agent said and did, oldest first, with long texts cut short",
  input: {
    agent: agentName(),
    before: z.number().optional(),
    after: z.number().optional(),
    limit: z.number().int().min(1).max(1000).default(200),
    query: z.string().max(1000).optional().describe("Marks the events whose whole text or diff holds this"),
  },
  for: "both",
  at: "agent",
  readsRecord: true,
  run(call: Call<"events" | "secrets">, { agent, before, after, limit, query }) {
    const { name } = runnerFor(call, agent).agent;
    const events = call.events.activity(name, limit, { after, before });
    // Masked before it is cut, since half a secret would not be found.
    const short = ({ data, ...rest }: StoredEvent): object => {
      if (!("text" in data)) return { ...rest, data };
      const text = clip(call.secrets.mask(data.text), PREVIEW_CHARS);
      const whole = query && call.secrets.mask("patch" in data ? `${data.text}\n${data.patch}` : data.text);
      const matches = whole ? whole.toLowerCase().includes(query.toLowerCase()) : undefined;
      return { ...rest, data: { ...data, edit: undefined, patch: undefined, text }, matches };
    };
    return { events: events.map(short) as ListedEvent[], more: events.length === limit };
  },
});

export const event = verb({
  summary: "Show one event in full",
  input: { id: z.number(), agent: agentName().describe("Says which node has it") },
  for: "both",
  at: "agent",
  run(call: Call<"events">, { id }) {
    const found = call.events.find(id);
    if (!found || !maySee(call, found.agent)) throw new RelayError(`There is no event ${id}.`);
    return found;
  },
});

export const timeline = verb({
  summary: "Show the context fill and the states over time, and what each generation cost",
  input: { agent: agentName(), generations: count(20) },
  for: "both",
  at: "agent",
  readsRecord: true,
  run(call: Call<"events">, input) {
    const { db, events } = call;
    const { name, generation } = runnerFor(call, input.agent).agent;
    const until = Date.now();
    const since = findGeneration(db, name, Math.max(1, generation - input.generations + 1))?.startedAt ?? until;
    return {
      since,
      until,
      points: fillsSince(db, name, since, Math.max(1, (until - since) / CHART_POINTS)),
      states: events
        .latest(name, "state", 5000, since)
        .reverse()
        .map(({ at, data }) => ({ at, state: data.state, cause: data.cause ?? null })),
      costs: generationCosts(db, name, since),
    };
  },
});

export const generation = verb({
  summary: "Show the packet that a generation was given and the letter that it left",
  input: { agent: agentName(), generation: z.number().int() },
  for: "both",
  at: "agent",
  readsRecord: true,
  run(call: Call<"home">, input) {
    const { name } = runnerFor(call, input.agent).agent;
    const found = findGeneration(call.db, name, input.generation);
    if (!found) throw new RelayError(`There is no generation ${input.generation}.`, "`relaygent history` lists them.");
    const packet = readText(packetPath(call, name, input.generation));
    return { letter: found.letter, packet: packet ?? null };
  },
});
