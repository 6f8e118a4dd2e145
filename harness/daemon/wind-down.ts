import { endRunningGit } from "../lib/git.ts";
import { terminate } from "../lib/processes.ts";
import { within } from "../lib/waiting.ts";
import { tidyAfterSandboxes } from "../relay/confinement/confinement.ts";
import type { Context } from "../verbs/verb.ts";

const LIMITS = { sessionsMs: 15_000, stepMs: 5000 };

/** Ends the sessions, jobs and parts, and commits the notes. A step that fails or hangs does not hold up the next. */
export async function windDown(context: Context, { sessionsMs, stepMs } = LIMITS): Promise<void> {
  const { runners, jobs, kb, log, alerts, report } = context;
  const step = async (what: string, ms: number, work: () => Promise<unknown>): Promise<boolean> => {
    const attempt = Promise.resolve().then(work).catch(report);
    const inTime = await within(
      ms,
      attempt.then(() => true),
    );
    if (!inTime) log.warn(`stopping without ${what}, which took more than ${ms} ms`);
    return !!inTime;
  };
  log.info("stopping");
  void context.landings.stop();
  await Promise.all([
    ...Array.from(runners.values(), async (runner) => {
      const closed = await step(`the last work of ${runner.agent.name}`, sessionsMs, () => {
        runner.dispatch({ type: "stop" });
        return runner.idle();
      });
      if (closed) return;
      const running = runner.sessions.all().filter((live) => runner.sessions.isRunning(live));
      await step("its sessions' exit", stepMs, () =>
        Promise.all(running.flatMap(({ pane }) => (pane ? terminate(pane.pid, 0) : []))),
      );
    }),
    step("the jobs' end", sessionsMs, () =>
      Promise.all(jobs.running().map(({ id }) => jobs.cancel(id, "the relay being stopped").catch(report))),
    ),
  ]);
  await Promise.all(
    Object.entries(context.parts).map(([name, part]) => step(`the end of ${name}`, stepMs, () => part.stop())),
  );
  await step("the landing's end", sessionsMs, () => context.landings.stop());
  await step("the checks' end", stepMs, () => context.goals.endChecks());
  await step("a commit of the notes", stepMs, () => kb.commit("Update notes"));
  await step("git's end", stepMs, endRunningGit);
  const agents = Array.from(runners.values(), ({ services }) => services);
  await step("tidying up", stepMs, async () => tidyAfterSandboxes(context.home, agents));
  alerts.clear("database");
}
