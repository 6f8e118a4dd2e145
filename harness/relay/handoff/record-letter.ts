import { bullets, clip, paragraphs } from "../../lib/text.ts";
import { HEADINGS, type Heading, sectionsOf } from "../../memory/letters.ts";
import type { Origin } from "../../store/events.ts";
import { findGeneration, type Generation, lastWrittenByAgent } from "../record/generations.ts";
import type { Services } from "../services.ts";

type Needs = Pick<Services, "db" | "events" | "goals">;

const LAST_CALLS = 30;
const LAST_WORDS = 4;
const CARRIED_CHARS = 4000;

/** A letter for a session that left none: what it last did and said, over the last letter that an agent wrote. */
export function letterFromRecord({ db, events, goals }: Needs, origin: Origin, why: string, draft = ""): string {
  // A fallback may find the next engine at its limit too, and the work to tell of is then further back.
  let first = origin.generation;
  while (wasCutOff(findGeneration(db, origin.agent, first - 1))) first--;
  const since = findGeneration(db, origin.agent, first)?.startedAt;
  const last = lastWrittenByAgent(db, origin.agent);
  const older = last && last.generation >= goals.startOf(origin.agent).firstGeneration ? last : undefined;
  const carried = sectionsOf(older?.letter ?? "");
  const calls = events.latest(origin.agent, "call", LAST_CALLS, since).reverse();
  const failed = new Set(
    events.latest(origin.agent, "result", LAST_CALLS, since).flatMap(({ data }) => (data.failed ? [data.id] : [])),
  );
  const words = events.latest(origin.agent, "said", LAST_WORDS, since).reverse();
  const quote = (text: string, length: number): string => clip(text, length).replace(/^/gm, "> ");

  const known: Partial<Record<Heading, string>> = {
    Goal: "The owner's intent, as given with this letter.",
    State: paragraphs(
      calls.length
        ? `Its last calls:\n${bullets(calls.map(({ data }) => data.label + (failed.has(data.id) ? " (failed)" : "")))}`
        : "It made no tool call.",
      words.length > 0 && `Its last words:\n${words.map(({ data }) => quote(data.text, 1000)).join("\n\n")}`,
      draft.trim() && `Its draft of a letter, which was not accepted:\n${quote(draft, 10_000)}`,
    ),
    "Next action":
      "Find out how far the work got: look at the changed files and run the project's checks. The last call may not have finished. Then go on.",
  };
  const sections = HEADINGS.map((heading) => {
    const before =
      carried[heading] &&
      `From the letter of generation ${older?.generation}:\n${quote(carried[heading], CARRIED_CHARS)}`;
    const text = paragraphs(known[heading], before);
    return text && `## ${heading}\n\n${text}`;
  });
  return `${paragraphs(`Written by the harness from the record, not by the agent: ${why}.`, ...sections)}\n`;
}

function wasCutOff(generation: Generation | undefined): boolean {
  return generation?.reason === "fallback" && generation.author === "harness";
}
