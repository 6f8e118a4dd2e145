import type { HomeServices } from "../fleet/services.ts";
import { bullets, oneLine, tail } from "../lib/text.ts";
import { formatDollars, formatTime } from "../lib/units.ts";
import type { IntentChange } from "../memory/intent.ts";
import type { GoalLink } from "../relay/goal-link.ts";
import type { Session } from "../relay/lifecycle/agent.ts";
import type { GoalStart } from "../relay/lifecycle/draft.ts";
import type { Allowance } from "../relay/limits/allowance.ts";
import { Runner } from "../relay/runner.ts";
import { demandOf, parseCriteria } from "./criteria.ts";
import { adviceOnStagnation } from "./gains.ts";
import type { KeeperServices } from "./keeper.ts";
import { GoalKeeper } from "./keeper.ts";
import { goalDetailOf, workersOf } from "./status.ts";
import { describeCriterion } from "./wording.ts";

const PROPOSE =
  "The goal has no criteria, so it cannot be verified. Before you build, propose some to the owner with `ask_owner`, add those that a command can show with `add_check`, and work on without waiting.";

/** The goals of a home's agents, and what the relay needs to know of them. */
export class Goals implements GoalLink {
  readonly #services: KeeperServices & Pick<HomeServices, "db" | "intent">;
  readonly #keepers = new WeakMap<Runner, GoalKeeper>();

  constructor(services: KeeperServices & Pick<HomeServices, "db" | "intent">) {
    this.#services = services;
    services.intent.on("accepted", (_, change) => this.#intentChanged(change));
  }

  of(runner: Runner): GoalKeeper {
    const keeper = this.#keepers.get(runner) ?? new GoalKeeper(runner, this.#services);
    this.#keepers.set(runner, keeper);
    return keeper;
  }

  /** For a daemon's start, before any session is released, and for its stop. */
  async endChecks(): Promise<void> {
    const keepers = [...this.#services.runners.values()].map((runner) => this.of(runner));
    await Promise.all(keepers.filter(({ current }) => current.goal.base).map(({ checker }) => checker.endRunning()));
  }

  start(): void {
    const { runners, changes } = this.#services;
    for (const runner of runners.values()) this.of(runner).start();
    changes.on("joined", (runner) => this.of(runner).start());
    changes.on("settings", () => this.#named("main")?.criteriaChanged());
  }

  async beforeSession(agent: string, session: Session): Promise<void> {
    await this.#named(agent)?.beforeSession(session);
  }

  startOf(agent: string): GoalStart {
    const { firstGeneration = 1, startedAt = 0 } = this.#named(agent)?.current.goal ?? {};
    return { firstGeneration, startedAt };
  }

  packetLines(agent: string): string[] {
    const current = this.#named(agent)?.current;
    if (!current) return [];
    if (!current.criteria().length) return current.runner.services.assignment ? [] : [PROPOSE];
    const { criteria, suspects, budget, until, cost, reviewCost } = goalDetailOf(current, "agent");
    const unaccepted = suspects.filter(({ acceptedBy }) => !acceptedBy).map(({ path, why }) => `${path}: ${why}`);
    const lines = [
      adviceOnStagnation(current),
      "What the harness itself saw. Where a letter says otherwise, this stands.",
      // Every state comes first, so that long outputs cannot crowd one out.
      ...criteria.map((each) => describeCriterion({ ...each, output: "", review: null })),
      ...criteria.flatMap(({ state, text, output, review }) => {
        const why = review && !review.met ? review.evidence : state === "pass" ? "" : output;
        return why ? `\nOf "${oneLine(text, 80)}":\n${tail(why, 1200)}` : [];
      }),
      unaccepted.length > 0 &&
        `\nThese changes will need a reviewer's or the owner's word:\n${bullets(unaccepted.slice(0, 20))}`,
      budget && `${formatDollars(cost + reviewCost)} of the goal's ${formatDollars(budget)} is spent.`,
      until && `The goal's deadline is ${formatTime(until)}.`,
    ];
    return lines.filter((line) => typeof line === "string");
  }

  protectedFiles(): { patterns: string[]; cwd: string } {
    const main = this.#named("main")?.current;
    const patterns = main?.ownersCriteria().flatMap((each) => (each.kind === "protect" ? each.patterns : []));
    return { patterns: patterns ?? [], cwd: main?.runner.services.cwd ?? "/" };
  }

  /** Only `main` has goals with limits of their own, and they hold for all who work on them. */
  allowancesOf(agent: string): Allowance[] {
    const goal = this.#named("main")?.current.goal;
    if (!goal?.budget && !goal?.until) return [];
    const agents = [...workersOf(this.#services.db, goal), ...goal.reviews.map((review) => review.agent)];
    if (!agents.includes(agent)) return [];
    const { budget, until, startedAt: since } = goal;
    const late = until && until <= Date.now() && `the goal's deadline, ${formatTime(until)}, has passed`;
    return [
      ...(budget ? [{ name: "goal's budget", since, dollars: budget, agents }] : []),
      ...(late ? [{ name: "deadline", since: until, dollars: 0, reason: late }] : []),
    ];
  }

  #intentChanged({ before, byOwner }: IntentChange): void {
    const { runners, jobs, intent } = this.#services;
    const isActing = ({ agent: { current } }: Runner): boolean => current?.stage === "busy" || !!current?.tasks.length;
    const couldBeAgents = !byOwner && ([...runners.values()].some(isActing) || jobs.running().length > 0);
    const now = new Set(parseCriteria(intent.text()).map(demandOf));
    const gone = parseCriteria(before).filter((each) => each.kind !== "unreadable" && !now.has(demandOf(each)));
    this.#named("main")?.criteriaChanged(couldBeAgents ? gone.map(demandOf) : []);
  }

  #named(agent: string): GoalKeeper | undefined {
    const runner = this.#services.runners.get(agent);
    return runner && this.of(runner);
  }
}
