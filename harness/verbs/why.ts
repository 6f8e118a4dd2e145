import * as z from "zod";
import { memberAt } from "../fleet/members.ts";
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
    const { agent, generation, at } = made;
    const own = findGeneration(db, agent, generation);
    // Git keeps whole seconds.
    const until = at + 1000;
    if (!own || own.startedAt > until) {
      throw new RelayError(
        `${made.commit.slice(0, 7)} is by generation ${generation} of ${agent}, of another home than this.`,
      );
    }
    const member = memberAt(db, agent, until);
    const lettered =
      own.letter || generation === member?.firstGeneration ? own : findGeneration(db, agent, generation - 1);
    const cause = lastOffered(db, agent, member?.spawnedAt ?? 0, until);
    return {
      ...made,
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
