import { mkdirSync } from "node:fs";
import { setPriority } from "node:os";
import type { Home } from "../home/layout.ts";
import { Secrets } from "../home/secrets.ts";
import { SearchIndex } from "../memory/search-index.ts";
import { takeLock } from "../store/database.ts";
import { EventLog } from "../store/events.ts";
import { openState } from "../store/state.ts";
import { callVerb } from "../verbs/index.ts";
import { openContext, ownerToken } from "./context.ts";

/** Carries out a verb in this process, for a home with no daemon. Returns undefined if one has the home after all. */
export async function callOffline(
  root: string,
  home: Home,
  name: string,
  input: unknown,
): Promise<{ result: unknown } | undefined> {
  mkdirSync(home.run, { recursive: true, mode: 0o700 });
  const lock = takeLock(home.lock, 0);
  if (!lock) return undefined;
  try {
    const context = openContext(root, home);
    const result = await callVerb(context, { role: "owner" }, name, input, new AbortController().signal);
    context.indexer.stop();
    return { result };
  } finally {
    lock.close();
  }
}

/** Works off the search index's backlog, as a process of its own that yields to everything else. */
export function indexBacklog(home: Home): void {
  setPriority(19);
  const secrets = new Secrets(home.secrets, ownerToken(home));
  new SearchIndex(home, new EventLog(openState(home), secrets), secrets).catchUp();
}
