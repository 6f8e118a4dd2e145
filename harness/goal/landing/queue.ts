import { EventEmitter } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import type { Fleet } from "../../fleet/fleet.ts";
import { memberOf, memberWithId } from "../../fleet/members.ts";
import type { HomeServices } from "../../fleet/services.ts";
import { messageOf, RelayError } from "../../lib/errors.ts";
import { until } from "../../lib/waiting.ts";
import type { Runner } from "../../relay/runner.ts";
import { branchOf, type Worktree, worktreeOf } from "../../work/worktrees.ts";
import { Attempt, type LandingServices, settle } from "./attempt.ts";
import {
  addLanding,
  findLanding,
  isOpen,
  type Landing,
  lastLandingOf,
  openLandings,
  updateLanding,
} from "./records.ts";
import { followWaiting } from "./waiting.ts";

/** How often a landing that is blocked looks whether its way is clear. */
const RETRY_MS = 20_000;
/** A landing that was cut short is not started again at once. */
const BREATH_MS = 200;

type Needs = LandingServices & Pick<HomeServices, "jobs" | "report"> & { fleet: Fleet };

/** The one queue by which work reaches a target branch, a landing at a time. */
export class Landings extends EventEmitter<{ change: [] }> {
  readonly #services: Needs;
  readonly #stopping = new AbortController();
  /** Agents that wait in the `land` tool for their own work. */
  readonly #asking = new Set<Runner>();
  #running: { id: number; done: Promise<void> } | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isStarted = false;

  constructor(services: Needs) {
    super();
    this.setMaxListeners(0);
    this.#services = services;
  }

  /** Before any session is heard: ends the checks that a killed daemon left, and puts their worktree back. */
  async recover(): Promise<void> {
    const { db, goals } = this.#services;
    for (const landing of openLandings(db).filter(({ checking }) => checking)) {
      const runner = this.#runnerOf(landing);
      await goals.of(runner).checker.endRunning();
      await this.#attemptAt(landing, runner).candidate.putBack();
    }
  }

  start(): void {
    const { runners, changes } = this.#services;
    const follow = (runner: Runner): void => {
      let seen = "";
      runner.on("change", () => {
        const { rest, pause, current, handoff } = runner.agent;
        const now = JSON.stringify([
          rest?.since,
          rest?.pending,
          !pause,
          !handoff,
          current?.stage,
          current?.tasks.length,
        ]);
        if (now !== seen) this.#lookSoon();
        seen = now;
      });
      this.#lookSoon();
    };
    this.#isStarted = true;
    for (const runner of runners.values()) follow(runner);
    changes.on("joined", follow).on("left", () => this.#lookSoon());
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    clearTimeout(this.#timer);
    await this.#running?.done;
  }

  /** Queues the agent's work, and resolves when it has landed or is held up, or when `leave` fires. */
  async land(runner: Runner, by: Runner | "owner", leave: AbortSignal): Promise<Landing> {
    const { db, url } = this.#services;
    if (!url) await this.recover();
    const { id } = await this.#request(runner, by === "owner");
    if (by === runner) this.#asking.add(runner);
    try {
      if (this.#askIfAtWork(runner, id) && by !== "owner") return findLanding(db, id);
      this.#look(id);
      // Without a daemon, nothing will change.
      if (!url && !this.#running) return findLanding(db, id);
      await until(
        this,
        "change",
        leave,
        () => (findLanding(db, id).state !== "queued" && this.#running?.id !== id) || undefined,
      ).catch((error: unknown) => {
        if (!leave.aborted) throw error;
      });
      return findLanding(db, id);
    } finally {
      this.#asking.delete(runner);
    }
  }

  async #request(runner: Runner, byOwner: boolean): Promise<Landing> {
    const { db, cwd } = this.#services;
    const { member, target: known, source } = this.#worktreeOf(runner);
    const target = known ?? (await branchOf(source ?? cwd));
    if (!target) {
      throw new RelayError(`There is no branch to land on, since ${source ?? cwd} is on none.`, "Check one out there.");
    }
    const last = lastLandingOf(db, member);
    if (last && isOpen(last)) return updateLanding(db, last.id, { state: "queued", byOwner: byOwner || last.byOwner });
    const { id } = addLanding(db, { member, target, byOwner });
    // Files that were left with markers stay suspect, and what has passed need not run again.
    return updateLanding(db, id, last?.state === "failed" ? { conflicts: last.conflicts, passed: last.passed } : {});
  }

  #askIfAtWork(runner: Runner, landing: number): boolean {
    if (!this.#isAtWork(runner)) return false;
    const body = "Your work is wanted on the target branch. As soon as it is whole and committed, call `land`.";
    this.#services.inbox.post({ agent: runner.agent.name, sender: "relay", body, key: `landing:${landing}` });
    return true;
  }

  #lookSoon(ms = 0): void {
    if (this.#stopping.signal.aborted) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#queueFinished()
        .then(() => this.#look())
        .catch(this.#services.report);
    }, ms).unref();
  }

  /** Agents that were spawned to land, and have finished since their last landing. */
  async #queueFinished(): Promise<void> {
    const { db, runners, alerts, jobs } = this.#services;
    for (const runner of runners.values()) {
      const [member, { rest }] = [memberOf(runner), runner.agent];
      if (!member?.lands || member.outcome || rest?.kind !== "finished" || rest.pending) continue;
      const last = lastLandingOf(db, member.id);
      if (last && (isOpen(last) || last.changedAt >= rest.since)) continue;
      try {
        const { id } = await this.#request(runner, false);
        // A job that never ends would hold the landing up in silence.
        if (jobs.running().some(({ agent }) => agent === member.name)) this.#askIfAtWork(runner, id);
      } catch (error) {
        alerts.raise(`landing:${member.id}`, messageOf(error));
      }
    }
  }

  /** Starts the oldest landing that can go. Without a daemon, that is only the one that was asked for. */
  #look(asked?: number): void {
    if (this.#stopping.signal.aborted) return;
    if (this.#isStarted) followWaiting(this.#services);
    if (this.#running) return;
    const open = openLandings(this.#services.db).filter(({ id }) => this.#isStarted || id === asked);
    const next = open.find((landing) => this.#isDue(landing));
    if (!next) return open.length && this.#isStarted ? this.#lookSoon(RETRY_MS / 4) : undefined;
    const done = this.#try(next)
      .catch(this.#services.report)
      .then(async () => {
        const isCutShort = findLanding(this.#services.db, next.id).state === "queued";
        if (isCutShort) await delay(BREATH_MS);
        this.#running = undefined;
        this.emit("change");
        this.#services.changes.emit("other");
        if (this.#isStarted) this.#lookSoon();
        else if (isCutShort) this.#look(asked);
      });
    this.#running = { id: next.id, done };
  }

  async #try(landing: Landing): Promise<void> {
    const runner = this.#runnerOf(landing);
    try {
      const objection = this.#objectionTo(landing, runner);
      if (objection) throw new RelayError(objection);
      updateLanding(this.#services.db, landing.id, { state: "queued" });
      await this.#attemptAt(landing, runner).run(this.#stopping.signal);
    } catch (error) {
      if (!this.#stopping.signal.aborted) settle(this.#services, runner, landing.id, "failed", messageOf(error));
    }
  }

  #isDue({ member, state, changedAt, message }: Landing): boolean {
    const { inbox, runners } = this.#services;
    const runner = [...runners.values()].find(({ timeline }) => timeline.member === member);
    if (!runner) return state !== "blocked" || Date.now() - changedAt > RETRY_MS;
    if (memberOf(runner)?.outcome || this.#isAtWork(runner) || !runner.holds.isStill()) return false;
    if (state === "returned") return !!runner.agent.rest && !!inbox.find(message ?? 0)?.deliveredAt;
    return state === "queued" || Date.now() - changedAt > RETRY_MS;
  }

  /** Work that may be half done is not landed. */
  #isAtWork(runner: Runner): boolean {
    const { inbox, jobs } = this.#services;
    const { name, rest, pause, stopped } = runner.agent;
    if (this.#asking.has(runner) || stopped || memberOf(runner)?.outcome) return false;
    const isAboutToWake = !pause && inbox.hasUnread(name, false);
    return (!rest && !pause) || isAboutToWake || jobs.running().some(({ agent }) => agent === name);
  }

  /** Why work that nobody has asked for since must not land. */
  #objectionTo({ state, requestedAt, byOwner }: Landing, runner: Runner): string | undefined {
    const { current } = this.#services.goals.of(runner);
    const { endedAt, outcome } = memberOf(runner) ?? {};
    const isUnfinished = state === "returned" || runner.agent.rest?.kind !== "finished";
    if (endedAt && endedAt > requestedAt && isUnfinished) return `It did not finish: ${outcome}.`;
    if (byOwner && state !== "returned") return undefined;
    if (current.verdict === "given-up") return "It has given up.";
    return current.verdict === "unverified" && !byOwner && current.ownersCriteria().length
      ? `Its goal is unverified: ${current.goal.judgement?.notes[0] ?? ""}`
      : undefined;
  }

  #attemptAt({ id }: Landing, runner: Runner): Attempt {
    return new Attempt(this.#services, runner, this.#worktreeOf(runner), id);
  }

  #worktreeOf({ agent, timeline, services }: Runner): Worktree {
    const worktree = worktreeOf(this.#services.db, timeline.member);
    if (worktree) return worktree;
    const { waiting, worktree: had } = services.assignment ?? {};
    const why = waiting ? "has not started" : had ? "has had its worktree pruned" : "has no branch of its own";
    const remedy = waiting || had ? "" : "Its work is in the project already. `--worktree` gives an agent one.";
    throw new RelayError(`${agent.name} ${why}, so there is nothing to land.`, remedy);
  }

  #runnerOf({ member: id }: Landing): Runner {
    const { db, runners, fleet } = this.#services;
    const member = memberWithId(db, id);
    return member?.endedAt ? fleet.former(member) : (runners.get(member?.name ?? "main") as Runner);
  }
}
