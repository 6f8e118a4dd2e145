import { oneLine } from "../lib/text.ts";
import type { Client } from "./client.ts";
import { note, table } from "./output.ts";
import { ask } from "./prompt.ts";
import { paintedState } from "./views/relay.ts";

/** Asks which agent is meant, where there are several and a person is there to ask. */
export async function chooseAgent(client: Client): Promise<string | undefined> {
  const agents = process.stdin.isTTY && process.stderr.isTTY ? await client.call("list", {}) : [];
  if (agents.length < 2) return undefined;
  note(
    table(
      agents.map(({ name, state, task }, index) => [
        String(index + 1),
        name,
        paintedState(state),
        oneLine(task ?? "", 60),
      ]),
    ),
  );
  const answer = await ask("Which agent? [main] ");
  return agents[Number(answer) - 1]?.name ?? (answer || undefined);
}
