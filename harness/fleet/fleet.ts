import { once } from "node:events";
import { rmSync } from "node:fs";
import { causeOf } from "../inbox/alert-cause.ts";
import { messageOf, RelayError } from "../lib/errors.ts";
import { isInside, writeAtomic } from "../lib/files.ts";
import { turns } from "../lib/turns.ts";
import { letterPath, workingStatePath } from "../memory/letters.ts";
import { type Agent, newAgent } from "../relay/lifecycle/agent.ts";
import { findAgent, saveAgent } from "../relay/record/agents.ts";
import { deleteGenerationsFrom, updateGeneration } from "../relay/record/generations.ts";
import type { Runner } from "../relay/runner.ts";
import { originOf } from "../relay/session/live.ts";
import { groupOf } from "../relay/session/sessions.ts";
import { shownStateOf } from "../relay/state.ts";
import { forgetCheckpoints } from "../work/checkpoints.ts";
import { takeCommits, takeFiles } from "../work/parcel.ts";
import type { Pruned } from "../work/prune.ts";
import { prune } from "../work/prune.ts";
import type { Worktree } from "../work/worktrees.ts";
import { addWorktree, discardWorktree, prepareWorktree } from "../work/worktrees.ts";
import type { Inheritance } from "./inheritance.ts";
import {
  addMember,
  deleteMember,
  holdersOf,
  livingMembers,
  type Member,
  memberOf,
  memberWithKey,
  saveMember,
} from "./members.ts";
import { separateNamesakes } from "./namesakes.ts";
import { type PlanServices, planSpawn, type SpawnRequest } from "./plan.ts";
import type { HomeServices } from "./services.ts";
import { type SupervisionServices, supervise, tellOfEnd } from "./supervision.ts";

/** A spawn that is neither running nor blocked after this long is returned as it is. */
const START_MS = 30_000;

export type SpawnOrder = SpawnRequest & {
  key?: string;
  worktree?: boolean;
  inheritance?: Inheritance;
  /** The agents whose work must land first. */
  awaited?: { id: number; name: string }[];
  /** The branch to start from and to land on, if not the one that its folder is on. */
  target?: string;
};

type FleetServices = PlanServices &
  SupervisionServices &
  Pick<
    HomeServices,
    "kb" | "tmux" | "jobs" | "reminders" | "questions" | "alerts" | "log" | "report" | "root" | "url" | "goals"
  >;

/** Makes and ends the agents beside `main`. */
export class Fleet {
  readonly #services: FleetServices;
  readonly #runnerFor: (member: Member) => Runner;
  readonly #starting = new Map<number, Promise<Member>>();
  readonly #ending = new Map<Runner, Promise<Member>>();
  readonly #inTurn = turns();

  constructor(services: FleetServices, runnerFor: (member: Member) => Runner) {
    this.#services = services;
    this.#runnerFor = runnerFor;
    try {
      separateNamesakes(services);
    } catch (error) {
      services.report(error);
    }
    for (const member of livingMembers(services.db)) if (member.ready) this.#addRunner(member);
  }

  /** Completes what a killed daemon left half done. The runners have been booted. */
  async start(): Promise<void> {
    for (const member of livingMembers(this.#services.db)) {
      const runner = this.#services.runners.get(member.name);
      if (!runner) await this.#undoSpawn(member).catch(this.#services.report);
      else if (member.outcome) await this.endAgent(runner, member.outcome).catch(this.#services.report);
      else if (!member.waiting) this.#supervise(runner);
    }
  }

  /** Resolves once the agent runs or is known to be blocked. `parent` is undefined for the owner. */
  spawn(parent: Runner | undefined, request: SpawnOrder): Promise<Member> {
    const key = request.key && `${parent?.agent.name ?? ""}:${request.key}`;
    return this.#spawn(() => planSpawn(this.#services, parent, request), request, key);
  }

  /** The same for an agent of the harness's own, to which no limit applies. */
  spawnPlanned(plan: Omit<Member, "id">): Promise<Member> {
    return this.#spawn(() => plan, {});
  }

  async #spawn(plan: () => Omit<Member, "id">, request: SpawnOrder, key?: string): Promise<Member> {
    const { db } = this.#services;
    // One at a time, so that names, limits and git's locks are never raced for.
    const { started } = await this.#inTurn(async () => {
      const known = key && memberWithKey(db, key);
      if (known) return { started: this.#starting.get(known.id) ?? Promise.resolve(known) };
      const member = addMember(db, plan(), key);
      const isWaiting = !!request.awaited?.length;
      return {
        started: isWaiting ? Promise.resolve(this.#keepWaiting(member, request)) : this.#begin(member, request),
      };
    });
    return started;
  }

  /** The work that it waited for is on `target`. If it cannot start, whoever spawned it is told. */
  async startWaiting(member: Member, target: string | undefined): Promise<void> {
    const { waiting, deadline, spawnedAt, name, parent } = member;
    const { inbox, runners, changes } = this.#services;
    if (!waiting || this.#starting.has(member.id)) return;
    // Its time counts from its start.
    if (deadline) member.deadline = deadline + Date.now() - spawnedAt;
    await this.#begin(member, { worktree: waiting.worktree, target }).catch((error: unknown) => {
      const body = `${name} did not start, though the work that it waited for has landed. ${messageOf(error)}`;
      if (parent && runners.has(parent)) inbox.post({ agent: parent, sender: "relay", body });
      changes.emit("notice", name, body);
    });
  }

  #begin(member: Member, request: SpawnOrder): Promise<Member> {
    const starting = this.#prepare(member, request)
      .then((runner) => this.#launch(runner))
      .finally(() => this.#starting.delete(member.id));
    this.#starting.set(member.id, starting);
    return starting;
  }

  /** It has a name and an inbox, and no folder or session yet. Its runner is never booted, so nothing wakes it. */
  #keepWaiting(member: Member, { awaited = [], worktree, land }: SpawnOrder): Member {
    const { db, events, changes } = this.#services;
    const reason = `it starts when the work of ${awaited.map(({ name }) => name).join(", ")} has landed`;
    const waiting = { after: awaited.map(({ id }) => id), worktree: !!(worktree || land) };
    separateNamesakes(this.#services);
    db.durably(() => {
      const launches = findAgent(db, member.name)?.launches ?? 0;
      const rest = { kind: "sleep", reason, since: Date.now(), steps: 0 } as const;
      saveAgent(db, { ...newAgent(member.name), generation: member.firstGeneration, launches, rest });
      saveMember(db, Object.assign(member, { waiting, ready: true }));
      events.add({ agent: member.name, generation: member.firstGeneration }, "state", { state: "asleep", reason });
    });
    changes.emit("joined", this.#addRunner(member));
    return member;
  }

  /** Ends an agent for good. Its worktree, letters and record stay. `by` is not told, since it knows. */
  endAgent(runner: Runner, outcome: string, by?: string): Promise<Member> {
    const member = memberOf(runner);
    if (!member) throw new RelayError("main cannot be ended by itself.", "Use `relaygent pause` or `relaygent stop`.");
    const { db, events } = this.#services;
    const stopAndRecord = async (): Promise<Member> => {
      // One that waited may be getting its folder, and then has another runner.
      if (member.waiting && this.#starting.has(member.id)) {
        throw new RelayError(`${member.name} is just starting.`, "Try again in a moment.");
      }
      saveMember(db, Object.assign(member, { outcome }));
      await this.#stop(runner);
      db.durably(() => {
        saveMember(db, Object.assign(member, { endedAt: Date.now() }));
        events.add(originOf(runner.agent), "state", { state: "stopped", reason: outcome });
        this.#removeRunner(member);
        tellOfEnd(this.#services, runner, by);
      });
      return member;
    };
    const ending = this.#ending.get(runner) ?? stopAndRecord().finally(() => this.#ending.delete(runner));
    this.#ending.set(runner, ending);
    return ending;
  }

  /** Whether a spawn with this key, by anyone, has made an agent that is past being taken back. */
  hasSpawned(key: string): boolean {
    const member = memberWithKey(this.#services.db, `:${key}`) ?? memberWithKey(this.#services.db, `main:${key}`);
    return !!member?.ready && !this.#starting.has(member.id);
  }

  /** `otherUse` says why a worktree that no spawned agent uses must stay. */
  prune(ignored: boolean, otherUse: (worktree: Worktree) => string | undefined): Promise<Pruned> {
    const { db } = this.#services;
    const useOf = (worktree: Worktree): string | undefined => {
      const user = livingMembers(db).find(({ id, cwd }) => id === worktree.member || isInside(worktree.path, cwd));
      return user ? `${user.name} has not been ended` : otherUse(worktree);
    };
    return this.#inTurn(() => prune(db, useOf, ignored));
  }

  /** An ended agent, to read its record with. It is never booted, so it starts nothing. */
  former(member: Member): Runner {
    return this.#runnerFor(member);
  }

  async #prepare(member: Member, { worktree, land, inheritance, target }: SpawnOrder): Promise<Runner> {
    const { db, home, kb } = this.#services;
    const { name, firstGeneration: generation } = member;
    try {
      if (worktree || land || inheritance) await this.#giveWorktree(member, inheritance, target);
      separateNamesakes(this.#services);
      if (generation > 1) {
        // The working state of an agent that the database has lost stays in the knowledge base's history.
        await kb.commit("Update notes");
        rmSync(workingStatePath(home, name), { force: true });
      }
      // Sessions are numbered on, so that no two have one id.
      const launches = findAgent(db, name)?.launches ?? 0;
      const agent: Agent = { ...newAgent(name), generation: generation + Number(!!inheritance), launches };
      if (inheritance) writeAtomic(letterPath(home, name, generation), inheritance.letter);
      if (inheritance?.workingState) writeAtomic(workingStatePath(home, name), inheritance.workingState);
      db.durably(() => {
        if (inheritance) {
          const last = { letter: inheritance.letter, author: "agent", reason: "owner", endedAt: Date.now() } as const;
          updateGeneration(db, { agent: name, generation }, last);
        }
        saveAgent(db, agent);
        saveMember(db, Object.assign(member, { ready: true, waiting: undefined }));
      });
      return this.#addRunner(member);
    } catch (error) {
      await this.#inTurn(() => this.#undoSpawn(member));
      throw error;
    }
  }

  async #giveWorktree(member: Member, brought: Inheritance | undefined, target: string | undefined): Promise<void> {
    const { db, home } = this.#services;
    const made = await this.#inTurn(async () => {
      // A daemon may have been killed while it made one for an agent that had waited.
      await discardWorktree(db, member.id);
      const base = brought
        ? await takeCommits({ home, cwd: member.cwd }, brought.checkpoint)
        : target && `refs/heads/${target}`;
      // Even a pruned branch is not given to a second agent.
      const count = holdersOf(db, member.name).length;
      const name = count > 1 ? `${member.name}.${count}` : member.name;
      return addWorktree(this.#services, { ...member, name }, { base, target, folder: brought?.folder });
    });
    if (brought) await takeFiles({ home, cwd: made.path }, brought.checkpoint);
    await prepareWorktree(this.#services, made);
    Object.assign(member, { worktree: made.path, branch: made.branch, cwd: made.cwd });
  }

  async #launch(runner: Runner): Promise<Member> {
    const member = memberOf(runner) as Member;
    const signal = AbortSignal.timeout(START_MS);
    await runner.boot([]);
    while (shownStateOf(runner.agent).state === "starting" && !signal.aborted) {
      await once(runner, "change", { signal }).catch(() => undefined);
    }
    const { block, fill } = runner.agent;
    if (block?.cause === "start" && !fill.begun) {
      await this.#stop(runner);
      await this.#inTurn(() => this.#undoSpawn(member));
      throw new RelayError(`${member.name} could not start, and nothing of it is left.\n${block.detail}`);
    }
    if (member.outcome) return member;
    this.#services.changes.emit("joined", runner);
    this.#supervise(runner);
    return member;
  }

  #addRunner(member: Member): Runner {
    const runner = this.#runnerFor(member);
    this.#services.runners.set(member.name, runner);
    return runner;
  }

  #supervise(runner: Runner): void {
    supervise(this.#services, runner, (outcome) => void this.endAgent(runner, outcome).catch(this.#services.report));
  }

  async #stop(runner: Runner): Promise<void> {
    const { jobs, tmux, report } = this.#services;
    const { name } = runner.agent;
    runner.dispatch({ type: "stop" });
    if (runner.services.assignment?.waiting) saveAgent(this.#services.db, { ...runner.agent, stopped: true });
    await runner.idle();
    for (const { id, agent } of jobs.running()) {
      if (agent === name) await jobs.cancel(id, "its agent being ended").catch(report);
    }
    for (const { id, group } of await tmux.panes()) if (group === groupOf(name)) await tmux.close(id);
  }

  /** Closes all that waited on the agent. Its own children go on, and report to its parent. */
  #removeRunner({ name, parent }: Member): void {
    const { db, inbox, reminders, questions, alerts, runners, changes } = this.#services;
    runners.delete(name);
    reminders.cancelAllOf(name);
    for (const { id } of questions.open(name)) questions.close(id, "withdrawn");
    inbox.withdrawAll(name, `${name} was ended before it answered`);
    for (const { key } of alerts.open()) if (causeOf(key).agents.includes(name)) alerts.clear(key);
    for (const child of [...runners.values()].map(memberOf)) {
      if (child?.parent === name) saveMember(db, Object.assign(child, { parent }));
    }
    changes.emit("left", name);
  }

  async #undoSpawn(member: Member): Promise<void> {
    const { db, log } = this.#services;
    await discardWorktree(db, member.id).catch((error: unknown) => log.warn(messageOf(error)));
    db.durably(() => {
      // Until it is ready, the record under its name may still be another's.
      if (member.ready) {
        this.#removeRunner(member);
        deleteGenerationsFrom(db, member.name, member.firstGeneration);
      }
      forgetCheckpoints(db, member.id);
      deleteMember(db, member);
    });
  }
}
