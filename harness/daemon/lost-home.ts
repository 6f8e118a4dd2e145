import { endMarked, signal } from "../lib/processes.ts";
import { markOf } from "../relay/session/sessions.ts";
import type { Context } from "../verbs/verb.ts";

const LOOK_MS = 60_000;
/** Time for a step to be halted, for the owner to be told, and for a folder that was moved by mistake to come back. */
const GRACE_MS = 5000;

/**
 * Nothing can stop a relay whose home is gone, and a new one may be started in its place. So it ends itself, by
 * process ids alone: every path, tmux's socket included, may be the new relay's by then.
 */
export function leaveIfHomeIsLost(
  context: Pick<Context, "alerts" | "changes" | "home" | "isHomeGone" | "jobs" | "runners" | "tmux">,
): void {
  const { alerts, changes, home, jobs, runners, tmux } = context;
  let timer: NodeJS.Timeout | undefined;
  const leave = async (): Promise<void> => {
    const sessions = [...runners.values()].flatMap((runner) => runner.sessions.all());
    // Our server would start one daemon after another that finds nothing to run.
    const [socket, server] = process.env.TMUX?.split(",") ?? [];
    // From here on, an exit is not to be answered with a new session.
    for (const runner of runners.values()) runner.detach();
    await Promise.allSettled([...sessions.map(markOf), ...jobs.marks()].map((mark) => endMarked(mark)));
    if (socket === tmux.socket) signal(Number(server), "SIGKILL");
    process.exit(0);
  };
  const look = (): void => {
    if (timer || !context.isHomeGone()) return;
    timer = setTimeout(() => {
      timer = undefined;
      if (context.isHomeGone()) void leave();
      else alerts.clear("home");
    }, GRACE_MS);
    alerts.raise(
      "home",
      `${home.root} was deleted or moved, so no command can reach the relay, and it stops. \`relaygent start\` begins again.`,
    );
  };
  alerts.on("change", look);
  changes.on("notes", look);
  setInterval(look, LOOK_MS).unref();
}
