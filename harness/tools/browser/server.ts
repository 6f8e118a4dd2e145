import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { messageOf, RelayError } from "../../lib/errors.ts";
import { readText, writeAtomic } from "../../lib/files.ts";
import { oneLine } from "../../lib/text.ts";
import { type InTurn, turns } from "../../lib/turns.ts";
import { untrusted } from "../untrusted.ts";
import { carryOut } from "./commands.ts";
import { type Command, type Settings, socketOf } from "./protocol.ts";
import { Tabs } from "./tabs.ts";

/** The browser's process. It answers the daemon on a socket in the private `folder`. */
export async function serveBrowser(folder: string): Promise<void> {
  const settings = JSON.parse(readText(join(folder, "settings")) ?? "") as Settings;
  const tabs = new Tabs(folder, settings);
  await tabs.chromium.context();
  const queues = new Map<string, InTurn>();
  const answer = ({ agent, command }: { agent: string; command: Command }): Promise<object> => {
    if (command.kind === "glance") return carryOut(tabs, agent, command);
    const inTurn = queues.get(agent) ?? turns();
    queues.set(agent, inTurn);
    return inTurn(() =>
      carryOut(tabs, agent, command).catch(async (error: unknown) => {
        // A crash may be learnt of only through the call that it fails. One that only looks can simply be made again.
        if (!isCrash(error) || !/^(snapshot|screenshot)$/.test(command.kind)) throw error;
        await delay(200);
        return carryOut(tabs, agent, command);
      }),
    );
  };
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    void json(request)
      .then((body) => answer(body as Parameters<typeof answer>[0]))
      .catch(explain)
      .then((reply) => response.end(JSON.stringify(reply)));
  });
  rmSync(socketOf(folder), { force: true });
  await once(server.listen(socketOf(folder)), "listening");
  // A page may go away in the middle of anything, and that must not take the other pages with it.
  process.on("unhandledRejection", (error) => console.error(error));
  for (const name of ["SIGTERM", "SIGHUP"]) {
    process.once(name, () => void tabs.chromium.close().finally(() => process.exit(0)));
  }
  writeAtomic(join(folder, "ready"), "ready");
}

function isCrash(error: unknown): boolean {
  return /^.*(has been closed|crashed)/.test(messageOf(error));
}

function explain(error: unknown): { error: string; kind?: string } {
  if (error instanceof RelayError) return { error: error.message, kind: error.kind };
  const [first = "", ...log] = stripVTControlCharacters(messageOf(error)).split("\n");
  if (isCrash(error)) {
    return { error: "The page closed or crashed. Take a snapshot, which opens it again, to see what was done." };
  }
  // Playwright's log says why it waited, and quotes the page for that.
  const cause = log.findLast((line) => /is not|intercepts|did not find|outside of/.test(line)) ?? "";
  const detail = untrusted("page", oneLine(`${first.replace(/^[\w.]+: (Error: )?/, "")} ${cause}`, 500));
  return {
    error: `The browser could not do that. Take a snapshot to see the page, or close its tab if it hangs.\n${detail}`,
  };
}
