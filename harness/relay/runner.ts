import { EventEmitter } from "node:events";
import type { Config } from "../config/schema.ts";
import type { Engine, FinishedCall, Reply, Signal } from "../engines/engine.ts";
import { engineNamed } from "../engines/index.ts";
import type { Pane } from "../tmux/tmux.ts";
import { Discards } from "../work/discards.ts";
import { FolderHolds } from "../work/holds.ts";
import { WorkspaceReader } from "../work/survey.ts";
import { Timeline } from "../work/timeline.ts";
import { announce } from "./announce.ts";
import { Arrivals } from "./handoff/arrival.ts";
import { Handoffs } from "./handoff/handoffs.ts";
import { saysMoreThanFarewell } from "./handoff/last-words.ts";
import { advance } from "./lifecycle/advance.ts";
import { type Agent, newAgent, sessionsOf } from "./lifecycle/agent.ts";
import type { AgentEvent, Effect } from "./lifecycle/events.ts";
import { type Policy, policyOf } from "./lifecycle/policy.ts";
import { Budget } from "./limits/budget.ts";
import { Guards } from "./limits/guards.ts";
import { Oversight } from "./limits/oversight.ts";
import { Progress } from "./limits/progress.ts";
import { MEMORY_KILL_NOTICE, MemoryKills } from "./memory-kills.ts";
import { perform, RETRY_MS } from "./perform.ts";
import { findAgent, saveAgent } from "./record/agents.ts";
import { findGeneration, updateGeneration } from "./record/generations.ts";
import type { RunnerParts } from "./runner-parts.ts";
import type { Services } from "./services.ts";
import { settleDialogs } from "./session/approvals.ts";
import { closeSession } from "./session/closing.ts";
import { EngineHealth } from "./session/engine-health.ts";
import { HookReplies } from "./session/hook-replies.ts";
import { IntentGuard } from "./session/intent-guard.ts";
import { type LiveSession, originOf } from "./session/live.ts";
import { Monitor, type MonitorNeeds } from "./session/monitor.ts";
import { Sessions } from "./session/sessions.ts";
import { Signals } from "./session/signals.ts";

/** Timers stand still while the machine is suspended, so a long wait is taken in stretches. */
const LONGEST_WAIT_MS = 30_000;

/** Runs one agent: feeds the lifecycle its events, stores each new state, and then carries out the effects. */
export class Runner
  extends EventEmitter<{ change: []; step: [calls: FinishedCall[], subagent: string | undefined] }>
  implements MonitorNeeds, RunnerParts
{
  readonly services: Services;
  readonly sessions: Sessions;
  readonly workspaceReader: WorkspaceReader;
  readonly timeline: Timeline;
  readonly holds: FolderHolds;
  readonly discards: Discards;
  readonly guards: Guards;
  readonly budget: Budget;
  readonly oversight: Oversight;
  readonly progress: Progress;
  readonly intentGuard: IntentGuard;
  readonly handoffs: Handoffs;
  readonly arrivals: Arrivals;
  readonly hookReplies: HookReplies;
  readonly signals: Signals;
  readonly engineHealth: EngineHealth;
  memoryKills = new MemoryKills();
  agent: Agent;
  readonly #monitors = new WeakMap<LiveSession, Monitor>();
  readonly #pending = new Set<Promise<unknown>>();
  #policy: { config: Config; engine: Engine; policy: Policy } | undefined;
  #booted = false;
  #timer: NodeJS.Timeout | undefined;
  #answer = "";

  constructor(services: Services, name: string) {
    super();
    this.setMaxListeners(0);
    this.services = services;
    this.agent = findAgent(services.db, name) ?? newAgent(name);
    this.sessions = new Sessions(this);
    this.workspaceReader = new WorkspaceReader(
      services,
      name,
      () => findGeneration(services.db, name, this.agent.generation)?.folder ?? services.cwd,
    );
    this.timeline = new Timeline(services, name, () => this.workspaceReader.folder());
    this.holds = new FolderHolds(this);
    this.discards = new Discards(this);
    this.guards = new Guards(this, () => this.workspaceReader.fingerprintNow());
    this.budget = new Budget(services, name);
    this.oversight = new Oversight(services);
    this.progress = new Progress(this, this.workspaceReader);
    this.intentGuard = new IntentGuard(this);
    this.handoffs = new Handoffs(this, this.workspaceReader, this.guards);
    this.arrivals = new Arrivals(this, this.workspaceReader, this.guards);
    this.hookReplies = new HookReplies(this, this.handoffs);
    this.signals = new Signals(this);
    this.engineHealth = new EngineHealth(this, () => {
      this.#policy = undefined;
      this.dispatch({ type: "tick" });
    });
  }

  get engine(): Engine {
    return engineNamed(this.agent.fill.engine ?? this.agent.engine ?? this.services.config.agent.engine);
  }

  get policy(): Policy {
    const { engine, services } = this;
    const { config, assignment } = services;
    if (this.#policy?.config !== config || this.#policy.engine !== engine) {
      const fallback = this.engineHealth.usable(config.agent.fallback);
      const policy = { ...policyOf(config, engine), fallback, parksWhenFinished: !!assignment };
      this.#policy = { config, engine, policy };
    }
    return this.#policy.policy;
  }

  /** Adopts what an earlier daemon left, in whatever phase, and goes on from there. */
  async boot(panes: Pane[]): Promise<void> {
    const { db, url, inbox, intent, assignment } = this.services;
    if (assignment?.waiting) return;
    updateGeneration(db, originOf(this.agent), {});
    const adopted = this.sessions.adopt(panes);
    const known = new Set(sessionsOf(this.agent).map(({ id }) => id));
    // A session has the daemon's address built in, so one with another address cannot be reached.
    const lost = adopted.filter((live) => !known.has(live.id) || live.url !== url || !this.sessions.isRunning(live));
    await Promise.all(lost.map((live) => this.sessions.terminate(live)));
    for (const live of adopted.filter(({ id }) => known.has(id))) {
      const { follower } = this.monitorOf(live);
      if (live.id === this.agent.current?.id) follower.recall();
      await follower.catchUp();
    }
    const currentIsLost = lost.some(({ id }) => id === this.agent.current?.id);
    if (currentIsLost) inbox.reclaimLost(this.agent.name, Date.now());
    intent.review();
    this.intentGuard.update(currentIsLost);
    this.#booted = true;
    // One that ended during the waits above has been closed, when no event was heard yet.
    const alive = adopted.filter((live) => !lost.includes(live) && !live.closing);
    const toolless = alive.filter((live) => this.sessions.mayLackTools(live));
    this.dispatch({ type: "booted", alive: alive.map(({ id }) => id) });
    for (const { id } of toolless) this.dispatch({ type: "found", session: id, fact: "no-tools" });
    this.inBackground(lost.reduce((earlier, live) => earlier.then(() => this.close(live)), Promise.resolve()));
    for (const live of alive) {
      this.monitorOf(live).follower.measure();
      this.monitorOf(live).poke(0);
      this.arrivals.reopen(live);
    }
    this.inBackground(this.workspaceReader.refresh());
  }

  dispatch(event: AgentEvent): Effect[] {
    if (!this.#booted) return [];
    const before = this.agent;
    const now = Date.now();
    // While nothing can be stored, a message cannot be marked as given, and would wake the agent again and again.
    const { inbox, alerts } = this.services;
    const awake = !before.rest && event.type !== "rest";
    const isRoutine = event.type === "step" || event.type === "subagent-step" || event.type === "reading";
    if (event.type === "resume") this.oversight.reset();
    let unread = false;
    try {
      if (!isRoutine) this.budget.refresh();
      unread = !alerts.isOpen("storage") && inbox.hasUnread(before.name, awake);
    } catch (error) {
      this.services.report(error);
    }
    const goal = this.services.goals.startOf(before.name);
    const world = {
      now,
      goal,
      policy: this.policy,
      unread,
      spent: this.budget.spent,
      unwatched: this.oversight.problem(),
    };
    const { agent, effects, wakeAt } = advance(before, event, world);
    this.agent = agent;
    const saved = this.#save(before, effects, isRoutine);
    clearTimeout(this.#timer);
    const delay = Math.min(wakeAt - now, saved && !agent.pause?.unwatched ? Infinity : RETRY_MS);
    if (delay < Infinity) {
      this.#timer = setTimeout(() => this.dispatch({ type: "tick" }), Math.min(delay, LONGEST_WAIT_MS));
    }
    this.timeline.follow(agent, event.type === "step" || (event.type === "turn-end" && event.hooked));
    for (const effect of effects) this.inBackground(perform(this, effect, effects));
    this.holds.look();
    this.engineHealth.review(before);
    announce(this, event.type === "booted" ? undefined : before);
    this.emit("change");
    return effects;
  }

  /** No event is heard from here on. */
  detach(): void {
    this.#booted = false;
  }

  /** Resolves when every effect that is under way has finished. */
  async idle(): Promise<void> {
    while (this.#pending.size) await Promise.allSettled(this.#pending);
    await this.timeline.saved();
  }

  /** The end of a turn, from its hook or, without `signal`, found afterwards. */
  async endTurn(live: LiveSession, signal?: Extract<Signal, { kind: "turn-end" }>): Promise<Reply> {
    const { handoff, current } = this.agent;
    const { lastHookAt } = live;
    if (current?.id !== live.id) return {};
    if (!signal?.tasks.length) settleDialogs(this.services, live);
    if (!signal?.tasks.length) this.services.intent.review();
    const refusal = handoff?.letter === "asking" ? await this.handoffs.review() : undefined;
    await this.discards.after(() => this.monitorOf(live).follower.catchUp());
    const [changed] = await Promise.all([this.progress.hasChanged(current), this.timeline.catchUp()]);
    if (!signal && live.lastHookAt !== lastHookAt) return {};
    this.#answer = signal?.answer ?? live.lastSaid;
    const effects = this.dispatch({
      type: "turn-end",
      session: live.id,
      hooked: !!signal,
      changed,
      tasks: signal?.tasks,
      refusal,
    });
    this.intentGuard.update();
    return this.hookReplies.reply(effects);
  }

  taskEnded(): void {
    this.intentGuard.update();
    if (this.agent.handoff) void this.workspaceReader.refresh();
  }

  monitorOf(live: LiveSession): Monitor {
    const monitor = this.#monitors.get(live) ?? new Monitor(this, live);
    this.#monitors.set(live, monitor);
    return monitor;
  }

  /** Notices sessions whose process has gone. */
  checkSessions(): void {
    this.memoryKills.look();
    for (const live of this.sessions.all()) {
      if (live.pane && !this.sessions.isRunning(live)) this.inBackground(this.close(live));
    }
  }

  /** However often its end is noticed, a session is closed once. */
  close(live: LiveSession, failure?: string): Promise<void> {
    const { current, name } = this.agent;
    const hasDied = !live.closing && current?.id === live.id && current.stage !== "ending";
    const tell = async (): Promise<unknown> =>
      this.memoryKills.look() &&
      this.services.inbox.post({ agent: name, sender: "relay", body: MEMORY_KILL_NOTICE, quiet: true });
    live.closing ??= closeSession(this, live, failure);
    if (hasDied) this.inBackground(tell());
    return live.closing;
  }

  /** A failure is reported and the relay goes on from memory: stopping it would lose more. */
  #save(before: Agent, effects: Effect[], routine: boolean): boolean {
    const { db, inbox, report } = this.services;
    const { current, handoff, fill, pause } = this.agent;
    const material =
      effects.length ||
      current?.stage !== before.current?.stage ||
      handoff ||
      pause ||
      fill.begun !== before.fill.begun;
    // Most steps change only counts, which the next reading saves off the step's path.
    if (routine && !material && current?.steps !== before.current?.steps) return true;
    try {
      db.transaction(() => {
        saveAgent(db, this.agent);
        for (const effect of effects) {
          if (effect.type === "answered") {
            inbox.answerHeld(this.agent.name, this.#answer || (this.agent.rest?.reason ?? ""));
          }
          if (effect.type === "maybe-answered" && saysMoreThanFarewell(this.#answer)) {
            inbox.keepEarlierAnswer(this.agent.name, this.#answer);
          }
          if (effect.type === "handed-off") this.handoffs.close(effect, before.fill.tokens ?? 0);
        }
      });
      this.#answer = "";
      return true;
    } catch (error) {
      report(error);
      return false;
    }
  }

  /** Work that nobody waits on but `idle`. */
  inBackground(work: Promise<unknown>): void {
    const tracked = work.catch(this.services.report).finally(() => this.#pending.delete(tracked));
    this.#pending.add(tracked);
  }
}
