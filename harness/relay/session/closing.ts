import { sessionsOf } from "../lifecycle/agent.ts";
import { runOwnerHook } from "../owner-hooks.ts";
import type { RunnerParts } from "../runner-parts.ts";
import { settleDialogs } from "./approvals.ts";
import type { LiveSession, RunnerWith } from "./live.ts";
import { lastLines } from "./sessions.ts";

type Uses = RunnerWith<
  "inbox" | "intent" | "report" | "log" | "home" | "cwd" | "tmux" | "config" | "questions" | "secrets"
> &
  Pick<RunnerParts, "sessions" | "workspaceReader" | "guards" | "intentGuard" | "handoffs" | "monitorOf">;

/** The session's process is gone: takes the last of its record, tells the lifecycle, and cleans up. */
export async function closeSession(runner: Uses, live: LiveSession, failure: string | undefined): Promise<void> {
  const { services } = runner;
  const session = sessionsOf(runner.agent).find(({ id }) => id === live.id);
  const expected = session?.stage === "ending";
  const [detail] = await Promise.all([
    failure ?? (expected ? "" : lastLines(runner, live)),
    runner.monitorOf(live).follower.catchUp(),
  ]);
  const { stopped, handoff, current } = runner.agent;
  try {
    if (current?.id === live.id && !expected) runner.monitorOf(live).follower.measure();
    if (current?.id === live.id) services.inbox.reclaimLost(live.agent, Date.now() + 1);
    settleDialogs(services, live);
    services.intent.review();
  } catch (error) {
    services.report(error);
  }
  runner.intentGuard.update(current?.id === live.id);
  runner.guards.forgetThreads();
  if (session && !expected) services.log.warn(`${live.id} exited: ${detail}`);
  if (handoff && (session?.tasks.length || !expected)) void runner.workspaceReader.refresh();
  runner.dispatch({ type: "exited", session: live.id, detail });
  live.parts.open([]);
  if (handoff && expected) await runner.handoffs.quietMoment();
  await runner.sessions.dispose(live);
  const reason = !expected ? "died" : stopped ? "stopped" : handoff ? "handed off" : "restarted";
  const fields = {
    agent: live.agent,
    generation: live.generation,
    session_id: live.conversation,
    kill_reason: reason,
  };
  if (current?.id === live.id) await runOwnerHook(services, "on-kill", fields);
}
