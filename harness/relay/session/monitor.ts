import { existsSync } from "node:fs";
import { turns } from "../../lib/turns.ts";
import { formatDuration } from "../../lib/units.ts";
import { type BlockCause, isWaiting, type Session, sessionsOf } from "../lifecycle/agent.ts";
import { isStalled } from "../lifecycle/renewal.ts";
import { judgeStart } from "../lifecycle/start.ts";
import type { Budget } from "../limits/budget.ts";

import { settleDialogs } from "./approvals.ts";
import { Follower, type FollowerNeeds, SETTLED_MS } from "./follower.ts";
import type { LiveSession, RunnerWith } from "./live.ts";
import { lastLines, type Sessions } from "./sessions.ts";

/** The transcript is written about 100 ms after a hook. */
const AFTER_HOOK_MS = 250;
const WHILE_ACTIVE_MS = 1000;

export type MonitorNeeds = FollowerNeeds &
  RunnerWith<"alerts" | "intent" | "questions" | "tmux"> & {
    sessions: Sessions;
    budget: Budget;
    close(live: LiveSession): Promise<void>;
    endTurn(live: LiveSession): Promise<unknown>;
  };

/**
 * Finds what no hook reports: dialogs, API errors, silence, and whatever happened while the daemon was down.
 * It looks shortly after a hook and once a second during work. At rest it has no timer.
 */
export class Monitor {
  readonly follower: Follower;
  readonly #runner: MonitorNeeds;
  readonly #live: LiveSession;
  #timer: NodeJS.Timeout | undefined;
  #dueAt = Infinity;
  readonly #inTurn = turns();
  #lookedAt = Date.now();

  constructor(runner: MonitorNeeds, live: LiveSession) {
    this.#runner = runner;
    this.#live = live;
    this.follower = new Follower(runner, live);
  }

  poke(delay = AFTER_HOOK_MS): void {
    if (this.#live.closing || this.#dueAt <= Date.now() + delay) return;
    clearTimeout(this.#timer);
    this.#dueAt = Date.now() + delay;
    this.#timer = setTimeout(() => {
      this.#dueAt = Infinity;
      this.#inTurn(() => this.#look()).catch(this.#runner.services.report);
    }, delay);
  }

  #session(): Session | undefined {
    return sessionsOf(this.#runner.agent).find(({ id }) => id === this.#live.id);
  }

  async #look(): Promise<void> {
    const live = this.#live;
    const now = Date.now();
    // Time that the machine spent suspended is not silence of the session's.
    if (now - this.#lookedAt > 10 * WHILE_ACTIVE_MS) live.lastGrowthAt = now;
    this.#lookedAt = now;
    await live.opened.catch(() => undefined);
    if (!this.#runner.sessions.isRunning(live)) return this.#runner.close(live);
    const { stage, tasks = [] } = this.#session() ?? {};
    const restless = stage !== "idle" || tasks.length > 0 || this.#runner.agent.block?.cause === "dialog";
    if (stage !== "held" && (restless || now - live.lastHookAt < 2 * SETTLED_MS)) this.poke(WHILE_ACTIVE_MS);
    if (stage === "launching") return this.#examineStart();
    if (stage === "held" || stage === "ending") return;
    await this.follower.catchUp();
    this.follower.measure();
    if (this.#runner.budget.refresh()) this.#runner.dispatch({ type: "tick" });
    if (this.follower.takeUnmeasured(now)) {
      const reason = `${live.transcript} does not show its requests, so their size and cost cannot be measured. See \`relaygent doctor\``;
      this.#runner.dispatch({ type: "pause", pause: { by: "guard", reason } });
    }
    this.#runner.services.intent.review(SETTLED_MS);
    if (this.#lostItsHooks()) return;
    await this.#examine(now);
  }

  /** A setting that we cannot read, or that has changed since the launch, may keep HTTP hooks out. Scripts get through. */
  #lostItsHooks(): boolean {
    const { sessions, services } = this.#runner;
    const { id, engine } = this.#live;
    const overHttp = engine.usesHttpHooks && services.config.relay.hook === "http" && !sessions.withoutHttpHooks;
    if (!overHttp || !this.follower.isUnheard()) return false;
    services.log.warn(`${id} works, and its HTTP hooks do not arrive; it is resumed with scripts for hooks`);
    sessions.withoutHttpHooks = true;
    this.#runner.dispatch({ type: "found", session: id, fact: "no-hooks" });
    return true;
  }

  async #examineStart(): Promise<void> {
    const { engine, pane, id, startedAt } = this.#live;
    const screen = pane && (await this.#runner.services.tmux.screen(pane.id));
    if (!screen) return;
    const seen = engine.look(screen);
    if (engine.startsAtPrompt && !this.#session()?.prompted && (seen === "empty-prompt" || seen === "draft")) {
      this.#runner.dispatch({ type: "held", session: id });
      return;
    }
    const cause = judgeStart(Date.now() - startedAt, screen.text.trim() ? seen : "blank");
    if (cause) await this.#stuck(cause, "launching");
  }

  async #examine(now: number): Promise<void> {
    const { services, agent } = this.#runner;
    const live = this.#live;
    const session = this.#session();
    if (!session || !live.pane) return;
    const { turnFailure, id } = live;
    live.turnFailure = undefined;
    if (typeof turnFailure === "object") {
      return void this.#runner.dispatch({ type: "api-error", session: id, error: turnFailure });
    }
    if (turnFailure && session.stage === "busy") {
      settleDialogs(services, live);
      return void this.#runner.dispatch({ type: turnFailure, session: id });
    }
    if (agent.block?.cause === "unresponsive") return this.#stuck("unresponsive", session.stage);
    const presence = live.engine.presence(live.pane.pid, live);
    const asking = services.questions.open(agent.name).some((question) => question.session === id);
    if (
      presence !== "waiting" &&
      !asking &&
      isWaiting(agent.block) &&
      agent.block?.cause !== "stall" &&
      agent.next?.stage !== "launching"
    ) {
      this.#runner.dispatch({ type: "unstuck", session: id, replied: false });
    }
    if (now - live.lastHookAt < SETTLED_MS) return;
    if (session.stage === "busy" && this.follower.lastUnhookedAt > live.lastHookAt + SETTLED_MS) {
      this.#runner.dispatch({ type: "found", session: id, fact: "unhooked-steps" });
    }
    if (presence === "waiting") {
      // A menu that a person opened in an idle session holds nothing up.
      if (!asking && session.stage === "busy") await this.#stuck("dialog", "busy");
      return;
    }
    if (asking && presence) settleDialogs(services, live);
    if (session.stage === "idle") {
      services.inbox.reclaimLost(agent.name, now - SETTLED_MS);
      const missing = agent.fill.begun && !!live.transcript && !existsSync(live.transcript);
      services.alerts.set(
        `transcript:${agent.name}`,
        missing &&
          `${live.engine.title} writes no transcript, so the context cannot be measured. See \`relaygent doctor\`.`,
      );
    } else if (session.stage === "busy" && presence === "idle") {
      await this.#runner.endTurn(live);
    } else if (session.stage === "busy" && !asking) {
      await this.#examineSilence(Math.max(live.lastHookAt, live.lastGrowthAt));
    }
  }

  async #examineSilence(silentSince: number): Promise<void> {
    const { policy, agent } = this.#runner;
    const { id, openCalls } = this.#live;
    const [call] = openCalls.values();
    if (!isStalled(policy, Date.now() - silentSince, !!call)) {
      if (agent.block?.cause === "stall") this.#runner.dispatch({ type: "unstuck", session: id, replied: false });
    } else if (agent.block?.cause !== "stall") {
      const preface = call && `${call.label} has run for ${formatDuration(Date.now() - call.at)}.\n`;
      await this.#stuck("stall", "busy", call ? { preface } : { silentSince });
    }
  }

  async #stuck(
    cause: BlockCause,
    stage: Session["stage"],
    { preface = "", silentSince }: { preface?: string; silentSince?: number } = {},
  ): Promise<void> {
    const detail = preface + (await lastLines(this.#runner, this.#live));
    const { block } = this.#runner.agent;
    const known = block?.cause === cause && block.detail === detail;
    if (known || this.#session()?.stage !== stage || (cause === "unresponsive" && block?.cause !== cause)) return;
    this.#runner.dispatch({ type: "stuck", session: this.#live.id, cause, detail, silentSince });
  }
}
