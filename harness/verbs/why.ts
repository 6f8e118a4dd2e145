import * as z from "zod";
import { holdersOf } from "../fleet/members.ts";
import { realFolder } from "../home/layout.ts";
import { RelayError } from "../lib/errors.ts";
import { clip } from "../lib/text.ts";
import { letterPath } from "../memory/letters.ts";
import { lastOffered } from "../peers/trace.ts";
import { findGeneration } from "../relay/record/generations.ts";
import { attribute } from "../work/trailers.ts";
import { runnerFor } from "./callers.ts";
import { type Call, verb } from "./verb.ts";

export const why = verb({
  summary: "Show which generation made a commit or a line, its letter, and the message that led to it",
  input: { target: z.string().min(1).max(5000).describe("A commit, or FILE:LINE"), cwd: z.string().optional() },
  for: "both",
  async run(call: Call<"home" | "secrets">, { target, cwd }) {
    const { db, home, secrets } = call;
    const made = await attribute(realFolder(cwd ?? ".", runnerFor(call).workspaceReader.folder()), target);
    const { generation, sessionId, at } = made;
    // Git keeps whole seconds.
    const until = at + 1000;
    // A trailer keeps the name of its day, which may be another agent's by now.
    const holders = holdersOf(db, made.agent).filter(({ spawnedAt }) => spawnedAt <= until);
    const member =
      holders.find(({ name }) => findGeneration(db, name, generation)?.conversation === sessionId) ?? holders.at(-1);
    const agent = member?.name ?? made.agent;
    const own = findGeneration(db, agent, generation);
    if (!own || own.startedAt > until) {
      throw new RelayError(
        `${made.commit.slice(0, 7)} is by generation ${generation} of ${agent}, of another home than this.`,
      );
    }
    const lettered = own.letter ? own : findGeneration(db, agent, generation - 1);
    const cause = lastOffered(db, agent, until);
    return {
      ...made,
      agent,
      letter: lettered?.letter
        ? {
            generation: lettered.generation,
            path: letterPath(home, agent, lettered.generation),
            text: secrets.mask(lettered.letter),
          }
        : null,
      message: cause
        ? {
            id: cause.id,
            from: cause.source ?? cause.sender,
            at: cause.storedAt,
            text: clip(secrets.mask(cause.body), 4000),
          }
        : null,
      task: member ? secrets.mask(member.task) : null,
    };
  },
});
