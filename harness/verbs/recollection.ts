import { randomUUID } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import * as z from "zod";
import { engineNamed } from "../engines/index.ts";
import { RelayError } from "../lib/errors.ts";
import { clip, plural } from "../lib/text.ts";
import { formatTime } from "../lib/units.ts";
import { within } from "../lib/waiting.ts";
import { describeFile, pathInside, readNote } from "../memory/notes.ts";
import { around, search as find, type Hit, writerOf } from "../memory/search.ts";
import { confine } from "../relay/confinement/confinement.ts";
import { findGeneration } from "../relay/record/generations.ts";
import { recordSpend } from "../relay/record/spending.ts";
import { maySee, runnerFor } from "./callers.ts";
import { agentName, words } from "./inputs.ts";
import { type Call, verb } from "./verb.ts";

type SearchCall = Call<"indexer" | "daemon" | "home" | "events" | "secrets">;

/** A search waits this long for the index to take in what is new, and then answers from what it has. */
const FRESHNESS_MS = 1500;

export function describeHit({ ref, kind, generation, at }: Hit): string {
  return `[${ref}] ${kind}${generation ? `, generation ${generation}` : ""}, ${formatTime(at)}`;
}

export const search = verb({
  summary: "Search the notes, letters, messages and all that earlier sessions said and did. `read` opens a hit.",
  input: { query: z.string(), limit: z.number().int().min(1).max(100).default(10) },
  for: "both",
  tool: "loaded",
  run: async (call: SearchCall, { query, limit }) => ({
    query: call.secrets.mask(query),
    hits: await hitsFor(call, query, limit),
    indexing: call.indexer.progress() ?? null,
  }),
  say({ query, hits, indexing }) {
    const heading = `${hits.length ? plural(hits.length, "hit") : "Nothing found"} for ${clip(query, 200)}`;
    const partial = indexing === null ? "" : ` (the index is ${indexing}% built)`;
    return [heading + partial, ...hits.map((hit) => `${describeHit(hit)}: ${hit.snippet}`)].join("\n");
  },
});

export const read = verb({
  summary: "Read a search hit, with what came before and after it",
  input: {
    ref: z.coerce.string().describe("From the hit's brackets"),
    around: z.number().int().min(0).max(50).default(3),
  },
  for: "both",
  tool: "deferred",
  run(call: Call<"home" | "events" | "secrets">, { ref, around: count }) {
    const { home, events, secrets } = call;
    if (/^\d+$/.test(ref)) {
      const seen = around(events, Number(ref), count).filter(({ agent }) => maySee(call, agent));
      const entries = seen.map(({ id, at, generation, kind, data }) => {
        const text = "text" in data ? secrets.mask(data.text) : JSON.stringify(data);
        const name = kind === "call" ? `call ${data.tool}` : kind === "message" ? `message from ${data.sender}` : kind;
        return `[${id}] ${name}, generation ${generation}, ${formatTime(at)}\n${String(id) === ref ? text : clip(text, 2000)}`;
      });
      if (entries.length) return { text: entries.join("\n\n") };
    }
    const file = existsSync(pathInside(home.kb, ref)) ? describeFile(home.kb, ref) : undefined;
    const writer = file && writerOf(relative(home.kb, pathInside(home.kb, ref))).agent;
    const isVisible = file && (!writer || maySee(call, writer));
    const content = isVisible ? readNote(home.kb, file) : { skipped: "there is no such note or event" };
    if ("text" in content) return { text: secrets.mask(content.text) };
    throw new RelayError(`${ref} cannot be read: ${content.skipped}.`, "Give what a search hit shows in brackets.");
  },
  say: ({ text }) => text,
});

export const askPredecessor = verb({
  summary: "Ask an earlier session what only it knows. It rereads its whole context, so try `search` first",
  input: {
    question: words(20_000),
    generation: z.number().int().optional(),
    agent: agentName(),
    timeoutSeconds: z.number().min(1).max(280).default(180),
  },
  for: "both",
  at: "agent",
  tool: "deferred",
  async run(call: SearchCall, { question, generation, agent, timeoutSeconds }) {
    const { agent: asked, services } = runnerFor(call, agent);
    const { name, generation: current } = asked;
    const wanted = generation ?? current - 1;
    const earlier = findGeneration(call.db, name, wanted);
    if (!earlier || wanted >= current) {
      throw new RelayError(
        `${name} has no earlier generation ${generation ?? "yet"}.`,
        "`relaygent history` lists them.",
      );
    }
    const { conversation, transcript, model } = earlier;
    const engine = engineNamed(earlier.engine ?? services.config.agent.engine);
    if (!engine.consult || !conversation || !transcript || !existsSync(transcript)) {
      const why = engine.consult ? "is gone" : `was on ${engine.title}, which cannot be asked`;
      return { generation: wanted, answer: null, why, hits: await hitsFor(call, question, 5) };
    }
    const { config, home, cwd } = services;
    const folder = join(home.run, "consultations", randomUUID());
    const consultation = { config, home, cwd, folder, conversation, model, question, tokens: earlier.tokens ?? 0 };
    const session = { engine, folder, hidden: [], readOnly: true };
    const confined = async (argv: string[]): Promise<string[]> =>
      (await confine(services, { argv, cwd, session })).argv;
    const outcome = await engine
      .consult({ ...consultation, confine: confined, timeoutMs: timeoutSeconds * 1000 })
      .finally(() => rmSync(folder, { recursive: true, force: true }));
    for (const each of outcome.spend) recordSpend(call, { agent: name, generation: current }, each, Date.now(), null);
    if ("failure" in outcome) throw new RelayError(`The earlier session ${outcome.failure}`);
    return { generation: wanted, answer: call.secrets.mask(outcome.answer), why: "", hits: [] };
  },
  say: ({ generation, answer, why, hits }) =>
    answer ??
    [
      `The conversation of generation ${generation} ${why}. The record has ${hits.length ? "these hits:" : "no hits."}`,
      ...hits.map((hit) => `${describeHit(hit)}: ${hit.snippet}`),
    ].join("\n"),
});

async function hitsFor(call: SearchCall, query: string, limit: number): Promise<Hit[]> {
  const { indexer, daemon } = call;
  const isVisible = (agent: string): boolean => maySee(call, agent);
  const attempt = async (): Promise<Hit[] | undefined> => {
    if (!daemon) await indexer.update();
    else if (indexer.progress() === undefined) await within(FRESHNESS_MS, indexer.update());
    return indexer.read<Hit[] | undefined>((index) => find(call, index, query, limit, isVisible), undefined);
  };
  // A first attempt that met a damaged index has had it replaced.
  return (await attempt()) ?? (await attempt()) ?? [];
}
