import { engineNamed } from "../engines/index.ts";
import { formatTime, formatTokens } from "../lib/units.ts";
import type { Agent } from "./lifecycle/agent.ts";
import { thresholdsOf } from "./lifecycle/policy.ts";
import type { RunnerParts } from "./runner-parts.ts";
import type { RunnerWith } from "./session/live.ts";
import { originOf } from "./session/live.ts";
import { finishedText, shownStateOf } from "./state.ts";

type Uses = RunnerWith<"log" | "events" | "report" | "assignment" | "alerts"> & Pick<RunnerParts, "sessions">;

/** The engine has already retried by itself; a few more failures are still not worth the owner's attention. */
const QUIET_OVERLOADS = 2;

/** Records a change of state, and keeps the agent's alerts in step with it. */
export function announce(runner: Uses, before: Agent | undefined): void {
  const { agent, policy, services, sessions } = runner;
  const shown = shownStateOf(agent);
  const previous = before && shownStateOf(before);
  if (shown.state !== previous?.state || shown.cause !== previous.cause) {
    services.log.info(`${agent.name} ${agent.generation}: ${shown.state}${shown.reason ? `: ${shown.reason}` : ""}`);
    if (agent.next && [shown.cause, previous?.cause].includes("dialog")) void sessions.show();
    try {
      services.events.add(originOf(agent), "state", shown);
    } catch (error) {
      services.report(error);
    }
  }
  announceFallback(runner, before);
  const { block, pause, rest, fill, name } = agent;
  const alerts = new Map<string, string>();
  // A question raises its own alert.
  if (block && block.cause !== "approval" && (block.cause !== "overload" || agent.failures > QUIET_OVERLOADS)) {
    alerts.set(block.cause, `${name} is blocked: ${shownStateOf({ ...agent, pause: null, stopped: false }).reason}`);
  }
  if (pause?.by === "guard") {
    const remedy = pause.unwatched ? "" : " `relaygent resume` goes on now.";
    alerts.set("paused", `${name} is paused: ${pause.reason}.${remedy}`);
  }
  if (rest?.kind === "stalled") {
    alerts.set("stalled", `${name} went to sleep: ${rest.reason}. \`relaygent send\` wakes it.`);
  }
  // The result of a spawned agent goes to whoever spawned it.
  const finished = rest?.kind === "finished" ? rest : agent.earlierFinish;
  if (!services.assignment && finished && !finished.pending) alerts.set("finished", finishedText(name, finished));
  if (rest?.kind === "person" && rest.forgotten) {
    alerts.set("person", `${name} was ${rest.reason} and still waits. \`relaygent resume\` goes on.`);
  }
  // These end a review, and the verdict tells of them.
  if (services.assignment?.reviews) {
    for (const kind of ["start", "stalled", ...(pause?.unwatched ? [] : ["paused"])]) alerts.delete(kind);
  }
  services.alerts.setAll(`agent:${name}:`, agent.stopped ? new Map() : alerts);
  if (
    fill.baseline === null ||
    (before && fill.baseline === before.fill.baseline && fill.window === before.fill.window)
  ) {
    return;
  }
  const advice = "Raise relay.limit, or shorten CLAUDE.md, the intent and the working state.";
  const crowded = `Sessions of ${name} start at ${formatTokens(fill.baseline)} tokens, close to the handoff threshold, so handoffs come later than set. ${advice}`;
  services.alerts.set(`crowded:${name}`, thresholdsOf(agent, policy).crowded && crowded);
}

/** The owner is told when the work goes to a fallback engine, and when it is back. */
function announceFallback({ agent, policy, engine, services }: Uses, before: Agent | undefined): void {
  const { name, fallbackStage, fill, unavailable } = agent;
  if (before && fallbackStage === before.fallbackStage && fill.engine === before.fill.engine) return;
  const usual = engineNamed(agent.engine ?? policy.engine);
  const when = formatTime(unavailable[usual.name] ?? Date.now());
  const away = `${name} goes on with ${engine.title}, because ${usual.title} is at a limit or failing. It returns at the first handoff after ${when}.`;
  services.alerts.setAll(`fallback:${name}:`, new Map(fallbackStage === "away" ? [[engine.name, away]] : []));
  if (before && fallbackStage === "back") {
    services.alerts.tell(`fallback:${name}`, `${name} is back on ${engine.title}.`);
  }
}
