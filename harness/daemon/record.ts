import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../home/layout.ts";
import { readText } from "../lib/files.ts";
import { letterPath } from "../memory/letters.ts";
import { newAgent } from "../relay/lifecycle/agent.ts";
import { findAgent, saveAgent } from "../relay/record/agents.ts";
import { updateGeneration } from "../relay/record/generations.ts";
import type { Database } from "../store/database.ts";

/** Where a record that has seen no session meets letters, each agent's generations go on after its last one. */
export function continueAfterLetters(db: Database, home: Home): void {
  const folder = home.letters;
  if (findAgent(db, "main") || !existsSync(folder)) return;
  db.transaction(() => {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const agent = entry.name;
      const generation = entry.isDirectory() ? lastLetterIn(join(folder, agent)) : 0;
      if (!generation) continue;
      const path = letterPath(home, agent, generation);
      const at = Math.round(statSync(path).mtimeMs);
      updateGeneration(
        db,
        { agent, generation },
        { letter: readText(path), author: "agent", startedAt: at, endedAt: at },
      );
      const next = { ...newAgent(agent), generation: generation + 1 };
      if (agent === "main") saveAgent(db, next);
    }
  });
}

function lastLetterIn(folder: string): number {
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && /^[1-9]\d{0,8}\.md$/.test(entry.name))
    .reduce((last, { name }) => Math.max(last, Number.parseInt(name, 10)), 0);
}
