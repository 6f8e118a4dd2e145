import { messageOf } from "../lib/errors.ts";
import { isOutdated } from "./confinement/standing.ts";
import type { Effect } from "./lifecycle/events.ts";
import type { RunnerParts } from "./runner-parts.ts";
import type { LiveSession, RunnerWith } from "./session/live.ts";
import { wake } from "./session/wake.ts";

type Uses = RunnerWith<"report" | "alerts" | "cwd" | "config" | "log" | "inbox" | "tmux" | "goals"> &
  Pick<
    RunnerParts,
    | "sessions"
    | "workspaceReader"
    | "timeline"
    | "guards"
    | "handoffs"
    | "arrivals"
    | "monitorOf"
    | "checkSessions"
    | "close"
    | "inBackground"
  >;

/** How long what could not be stored waits for another try. */
export const RETRY_MS = 5000;

/** Carries out one of the effects that the lifecycle asked for together in `batch`. */
export async function perform(runner: Uses, effect: Effect, batch: Effect[]): Promise<void> {
  const live = "session" in effect ? runner.sessions.get(effect.session) : undefined;
  switch (effect.type) {
    case "launch": {
      const launched = runner.sessions.launch(effect.session);
      runner.monitorOf(launched).poke(1000);
      return launched.opened.then(
        () => runner.checkSessions(),
        (error: unknown) => runner.close(launched, messageOf(error)),
      );
    }
    case "release":
      if (!live || isRenewed(runner, live)) return;
      try {
        const afterHandoff = batch.some(({ type }) => type === "handed-off");
        await runner.arrivals.release(live, afterHandoff);
      } catch (error) {
        // It does not count as released, so a daemon that takes over before the next try releases it itself.
        setTimeout(() => runner.dispatch({ type: "found", session: live.id, fact: "no-packet" }), RETRY_MS);
        throw error;
      }
      runner.dispatch({ type: "released", session: live.id });
      runner.monitorOf(live).poke();
      if (runner.sessions.all().length > 1) await runner.sessions.show();
      return;
    case "wake":
      if (live) runner.monitorOf(live).poke(1000);
      return live && !isRenewed(runner, live) ? wake(runner, live, effect) : undefined;
    case "end":
      if (!live) return queueMicrotask(() => runner.dispatch({ type: "exited", session: effect.session, detail: "" }));
      await Promise.all([runner.sessions.terminate(live), runner.monitorOf(live).follower.catchUp()]);
      return runner.close(live);
    case "say":
      if (effect.notice.kind === "messages") runner.guards.heardNews();
      return;
    case "handoff-begun":
      runner.services.alerts.clear(`veto:${runner.agent.name}`);
      void runner.timeline.catchUp();
      return void runner.workspaceReader.refresh();
    case "handoff-vetoed":
      return void runner.services.alerts.raise(
        `veto:${runner.agent.name}`,
        `The handoff was called off: ${effect.problem}`,
      );
    case "write-letter":
      return writeLetter(runner, effect.why);
    case "handed-off":
      return runner.handoffs.followUp(effect);
    default:
      return;
  }
}

/** A session that is about to act with other limits than are wanted makes way for one that has them. */
function isRenewed(runner: Uses, live: LiveSession): boolean {
  if (!live.pane || runner.agent.handoff || !isOutdated(runner.services, live)) return false;
  queueMicrotask(() => runner.dispatch({ type: "found", session: live.id, fact: "outdated-sandbox" }));
  return true;
}

async function writeLetter(runner: Uses, why: string): Promise<void> {
  const live = runner.sessions.get(runner.agent.current?.id);
  if (live) {
    // The transcript has the last step a moment after its hook.
    await new Promise((resolve) => setTimeout(resolve, 200));
    await runner.monitorOf(live).follower.catchUp();
  }
  await runner.workspaceReader.refresh();
  try {
    runner.handoffs.writeInstead(why);
  } catch (error) {
    runner.services.report(error);
    setTimeout(() => runner.inBackground(writeLetter(runner, why)), RETRY_MS);
  }
}
