import { spawn } from "node:child_process";
import { once } from "node:events";
import { RelayError } from "../lib/errors.ts";
import { Tmux } from "../tmux/tmux.ts";
import type { Client } from "./client.ts";
import { note } from "./output.ts";

/** Gives the terminal to the agent's pane until the person detaches, or until `done` settles. */
export async function attach(
  client: Client,
  agent: string | undefined,
  done?: (left: AbortSignal) => Promise<unknown>,
): Promise<void> {
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    throw new RelayError("attach needs a terminal.", "`relaygent peek` prints the screen without one.");
  }
  const { socket, session } = await client.call("attach", { agent });
  note(`Attaching. To detach and leave it running: ${process.env.TMUX ? "Ctrl-b Ctrl-b d" : "Ctrl-b d"}`);
  // Ours is another server, so it may be opened inside the user's own tmux.
  const tmux = spawn("tmux", ["-u", "-S", socket, "attach-session", "-t", `=${session}`], {
    stdio: "inherit",
    env: { ...process.env, TMUX: undefined },
  });
  const left = new AbortController();
  void done?.(left.signal).then(
    () =>
      left.signal.aborted || spawn("tmux", ["-S", socket, "detach-client", "-s", `=${session}`], { stdio: "ignore" }),
  );
  const [status] = (await once(tmux, "exit")) as [number | null];
  left.abort();
  const problem = status && (await new Tmux(client.home).versionProblem());
  if (problem) throw new RelayError(problem);
  if (status && !done) process.exitCode = 1;
}
