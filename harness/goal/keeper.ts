import { existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import type { HomeServices } from "../fleet/services.ts";
import { messageOf, RelayError } from "../lib/errors.ts";
import { isInside, writeAtomic } from "../lib/files.ts";
import { clip } from "../lib/text.ts";
import { listenUntil } from "../lib/waiting.ts";
import { workingStatePath } from "../memory/letters.ts";
import type { Session } from "../relay/lifecycle/agent.ts";
import { findGeneration } from "../relay/record/generations.ts";
import { Runner } from "../relay/runner.ts";
import { allChangesSince } from "../work/own-work.ts";
import type { Edit } from "../work/trees.ts";
import { Checker } from "./checker.ts";
import { CurrentGoal } from "./current-goal.ts";
import { alertOnStagnation } from "./gains.ts";
import { Judge } from "./judge.ts";
import type { Goal } from "./records.ts";
import type { ReviewServices } from "./reviews.ts";
import { Reviews } from "./reviews.ts";
import type { GoalDetail } from "./status.ts";
import { goalDetailOf } from "./status.ts";
import { DELETED } from "./suspects/index.ts";

export type KeeperServices = ReviewServices & Pick<HomeServices, "jobs">;

/** Timers stand still while the machine is suspended, so a deadline is looked at in stretches. */
const LONGEST_WAIT_MS = 60_000;

/** All that happens to one agent's goal: its start, the checks between generations, `finish`, and the owner's word. */
export class GoalKeeper {
  readonly current: CurrentGoal;
  readonly checker: Checker;
  readonly reviews: Reviews;
  readonly #judge: Judge;
  readonly #services: KeeperServices;
  #deadline: NodeJS.Timeout | undefined;

  constructor(runner: Runner, services: KeeperServices) {
    this.#services = services;
    this.current = new CurrentGoal(runner);
    this.checker = new Checker(this.current, services.trees);
    this.reviews = new Reviews(this.current, this.checker, services);
    this.#judge = new Judge(this.current, this.checker, this.reviews);
  }

  /** The daemon runs, and so may checks and reviews. */
  start(): void {
    const { runner } = this.current;
    runner.on("change", () => this.#judge.follow());
    this.criteriaChanged();
    this.#awaitDeadline();
    this.#judge.follow();
  }

  /** Holds a session while its folder is a reviewer's, and a new one for the checks that are due. */
  async beforeSession(session: Pick<Session, "id" | "resumes" | "prompted">): Promise<void> {
    const { current, checker } = this;
    const { runner } = current;
    if (!current.criteria().length && !this.reviews.open()) return;
    const { db, cwd } = runner.services;
    runner.dispatch({ type: "checking", session: session.id });
    await this.#judge.callOff();
    if (!current.goal.base) await checker.look(cwd);
    if (session.resumes || !session.prompted) return;
    const generation = runner.agent.generation - 1;
    const left =
      generation >= current.goal.firstGeneration && findGeneration(db, runner.agent.name, generation)?.folder;
    const folder = left && existsSync(left) ? left : cwd;
    await this.#untilOwnerWrites((cancel) => checker.runDue({ folder, generation, cancel }));
    alertOnStagnation(current);
  }

  /** With the results that are of other files marked. A reviewer's changes will be put back, and do not count. */
  async detail(reader: "owner" | "agent"): Promise<GoalDetail> {
    const { goal, runner } = this.current;
    const folder = runner.workspaceReader.folder();
    const mayLook = goal.base && !this.reviews.open() && existsSync(folder);
    const tree = mayLook ? await this.checker.look(folder) : undefined;
    return goalDetailOf(this.current, reader, tree);
  }

  /** Returns whether they all ran. */
  async check(asker: "owner" | "agent", caller: AbortSignal): Promise<boolean> {
    const { workspaceReader, agent } = this.current.runner;
    const run = async (cancel: AbortSignal): Promise<void> => {
      if (!this.current.criteria().length) return;
      if (this.reviews.open()?.inCheckout === false) {
        throw new RelayError("A reviewer is at work in that folder.", "`relaygent wait` returns when it is done.");
      }
      await this.checker.runNow(
        { folder: workspaceReader.folder(), generation: agent.generation, cancel: AbortSignal.any([cancel, caller]) },
        asker,
      );
    };
    return asker === "agent" ? !!(await this.#untilOwnerWrites(run)) : run(caller).then(() => true);
  }

  /** Returns the verdict in words, or undefined while it is still to come. Throws the reason for a refusal. */
  async finish(summary: string, outcome: "done" | "given-up", caller: AbortSignal): Promise<string | undefined> {
    const { current } = this;
    const { name, generation } = current.runner.agent;
    if (generation < current.goal.firstGeneration) {
      throw new RelayError("The owner has set another goal.", "End your turn.");
    }
    const jobs = this.#services.jobs
      .running()
      .filter(({ agent }) => agent === name)
      .map(({ id }) => id);
    if (jobs.length && outcome === "done" && current.ownersCriteria().length) {
      throw new RelayError(
        `Not finished: job ${jobs.join(", ")} still runs, and could change the files after the checks.`,
        "Wait for it, or cancel it.",
      );
    }
    const claim = (cancel: AbortSignal): Promise<string | undefined> =>
      this.#judge.claim(summary, outcome, AbortSignal.any([cancel, caller]));
    const claimed = await this.#untilOwnerWrites(claim);
    if (!claimed) {
      throw new RelayError(
        "Not finished: a message from the owner came first.",
        "Deal with it, then call `finish` again.",
      );
    }
    current.runner.services.alerts.clear(`stagnant:${name}`);
    return claimed.result;
  }

  /** Accepts protected and suspect files as they are now. A folder stands for those within it. */
  async accept(paths: string[]): Promise<string[]> {
    const { current, checker } = this;
    const { runner } = current;
    const folder = runner.workspaceReader.folder();
    const tree = await checker.look(folder);
    if (!tree) throw new RelayError(current.goal.problem ?? "");
    await checker.compare(tree, runner.agent.generation);
    const patterns = current.criteria().flatMap((each) => (each.kind === "protect" ? each.patterns : []));
    const guarded = patterns.length ? await checker.protectedChanges(tree, patterns) : [];
    const changes = [...guarded.map(({ path, after = DELETED }) => ({ path, version: after })), ...current.suspects()];
    const chosen = paths.flatMap((given) => {
      const named = changes.filter(
        ({ path }) => path === given || isInside(resolve(folder, given), resolve(folder, path)),
      );
      if (named.length) return named;
      const known = [...new Set(changes.map(({ path }) => path))].slice(0, 20).join(", ");
      throw new RelayError(
        `${given} is no changed protected file, and is not suspect.`,
        known && `These are: ${known}.`,
      );
    });
    current.accept(chosen, "owner");
    await checker.compare(tree, runner.agent.generation);
    const accepted = [...new Set(chosen.map(({ path }) => path))];
    if (current.verdict === "unverified") runner.dispatch({ type: "judge-again" });
    else if (current.verdict === "open" && !runner.agent.rest?.pending) {
      runner.services.inbox.post({
        agent: runner.agent.name,
        sender: "relay",
        body: `The owner accepted these as they are now: ${clip(accepted.join(", "), 2000)}`,
      });
    }
    return accepted;
  }

  setLimits(limits: Partial<Pick<Goal, "budget" | "until">>): void {
    this.current.update(limits);
    this.#awaitDeadline();
  }

  /** Closes the goal with its diff, and makes `intent` the next. */
  async beginNext(intent: string, limits: Pick<Goal, "budget" | "until">): Promise<void> {
    const { current, checker } = this;
    const { runner } = current;
    const { db, home, kb, alerts } = runner.services;
    const { base, changes } = current.goal;
    const isSettled = !!this.reviews.open() || current.verdict === "verified";
    if (base) {
      await checker.compare(
        isSettled && changes ? changes.tree : await checker.look(runner.workspaceReader.folder()),
        runner.agent.generation,
      );
    }
    const diffFile = await this.#keepDiff();
    // The last goal's text and working state stay in the history.
    await kb.commit("Update notes");
    await this.#judge.callOff(() =>
      db.durably(() => {
        current.beginNext(limits, diffFile);
        runner.services.intent.replace(intent);
        runner.dispatch({ type: "tick" });
      }),
    );
    rmSync(workingStatePath(home, runner.agent.name), { force: true });
    alerts.clear(`stagnant:${runner.agent.name}`);
    this.#awaitDeadline();
  }

  /** `dropped` left the intent in a way that could have been the agent's doing. */
  criteriaChanged(dropped: string[] = []): void {
    const { current } = this;
    const { runner, goal } = current;
    const unreadable = current.ownersCriteria().flatMap((each) => (each.kind === "unreadable" ? each.problem : []));
    runner.services.alerts.set(`criteria:${goal.agent}`, unreadable.join("\n"));
    if (dropped.length) current.update({ dropped: [...new Set([...goal.dropped, ...dropped])] });
    const isUnderWay = runner.agent.fill.begun && runner.agent.generation >= goal.firstGeneration;
    if (!goal.base && isUnderWay && current.criteria().length) {
      runner.inBackground(this.checker.look(runner.workspaceReader.folder()));
    }
    if (goal.judgement?.verdict === "verified" && current.verdict === "open") runner.dispatch({ type: "judge-again" });
  }

  /** Outside a repository, a goal that never had criteria has no start to compare with. */
  async #keepDiff(): Promise<string | null> {
    const { goal, runner } = this.current;
    const { home, secrets, trees } = runner.services;
    const { base, changes, problem } = goal;
    const edit = base && changes && !problem ? { before: base, after: changes.tree } : await this.#wholeGoal();
    if (!edit) return null;
    const summary = (await trees.diff(edit.before, edit.after, "--shortstat")).trim();
    this.current.update({ changes: { tree: edit.after, summary } });
    const file = join(home.files, "goals", `${this.current.goal.id}.diff`);
    writeAtomic(file, secrets.mask(`${await trees.diff(edit.before, edit.after, "--patch")}\n`));
    return file;
  }

  /** A git that fails has its alert, and must not keep the owner from setting the next goal. */
  #wholeGoal(): Promise<Edit | undefined> {
    const { goal, runner } = this.current;
    return allChangesSince(runner, goal.firstGeneration).catch((error: unknown) => {
      runner.services.log.warn(`The goal's diff is not kept: ${messageOf(error)}`);
      return undefined;
    });
  }

  #awaitDeadline(): void {
    const { runner, goal } = this.current;
    clearTimeout(this.#deadline);
    const left = (goal.until ?? 0) - Date.now();
    if (left > 0) this.#deadline = setTimeout(() => this.#awaitDeadline(), Math.min(left, LONGEST_WAIT_MS)).unref();
    if (goal.id) runner.dispatch({ type: "tick" });
  }

  /** Gives the work up, and returns nothing, when the owner writes or the session ends. */
  async #untilOwnerWrites<Result>(
    work: (cancel: AbortSignal) => Promise<Result>,
  ): Promise<{ result: Result } | undefined> {
    const { runner } = this.current;
    const [cancel, done] = [new AbortController(), new AbortController()];
    const session = runner.agent.current?.id;
    const look = (): void => {
      const { current, name } = runner.agent;
      const isGone = current?.id !== session || current?.stage === "ending";
      if (isGone || [...runner.services.inbox.waiting(name)].some(({ sender }) => sender === "owner")) cancel.abort();
    };
    listenUntil(done.signal)(runner, "change", look);
    look();
    try {
      return { result: await work(cancel.signal) };
    } catch (error) {
      if (cancel.signal.aborted) return undefined;
      throw error;
    } finally {
      done.abort();
    }
  }
}
