import { createHash } from "node:crypto";
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { runAlone } from "../lib/command.ts";
import { messageOf } from "../lib/errors.ts";
import type { FileChange } from "../lib/git.ts";
import { endMarked } from "../lib/processes.ts";
import { firstLines } from "../lib/text.ts";
import { turns } from "../lib/turns.ts";
import { parseDuration } from "../lib/units.ts";
import { confine } from "../relay/confinement/confinement.ts";
import { noteComplaints } from "../relay/confinement/refusals.ts";
import { checkoutAround } from "../sandbox/git.ts";
import { runSetupHook, setupHookOf } from "../work/setup-worktree.ts";
import { Trees } from "../work/trees.ts";
import { checkOut, removeCheckout } from "./checkout.ts";
import type { Criterion } from "./criteria.ts";
import { keyOf } from "./criteria.ts";
import { CurrentGoal } from "./current-goal.ts";
import type { CheckOutcome, Result } from "./results.ts";
import { isFlaky, lastResult, runsThatWrote, saveResult } from "./results.ts";
import type { Place, Runnable } from "./run-check.ts";
import { isRunnable, outcomeOf } from "./run-check.ts";
import { ENGINE_SETTINGS, findSuspects } from "./suspects/index.ts";

/** A check waits this many times its own length, for each check that there is, so that all take 5% of the time. */
const SPACING = 19;
/** Quicker than this, a check is no part of any real generation's time. */
const NEGLIGIBLE_MS = 250;
const LISTED = 30;

export interface Occasion {
  folder: string;
  /** The generation whose work is there. */
  generation: number;
  cancel: AbortSignal;
}

/** Runs one goal's checks, and compares its files with those at its start. */
export class Checker {
  readonly #current: CurrentGoal;
  readonly #trees: Trees;
  readonly #inTurn = turns();
  /** The same for every daemon of this home, so that the next can end what a killed one left. */
  readonly #mark: string;
  readonly #checkout: string;

  constructor(current: CurrentGoal, trees: Trees) {
    this.#current = current;
    this.#trees = trees;
    const { agent, services } = current.runner;
    this.#mark = `check-${createHash("sha1").update(services.home.root).digest("hex").slice(0, 12)}-${agent.name}`;
    this.#checkout = join(realpathSync(services.home.root), "checkouts", agent.name);
  }

  /** Ends a check that a killed daemon left running, or that would outlive this one and so its deadline. */
  async endRunning(): Promise<void> {
    await endMarked(this.#mark);
    await removeCheckout(this.#checkout);
  }

  /** The folder's tree, or "" if it cannot be stored. The first is the goal's start. */
  async look(folder: string): Promise<string> {
    const current = this.#current;
    const { id, agent } = current.goal;
    const patterns = current.criteria().flatMap((each) => (each.kind === "protect" ? each.patterns : []));
    try {
      if (!id) current.update({});
      const { tree } = await this.#trees.take(`${agent}-${current.goal.id}`, folder, [...patterns, ...ENGINE_SETTINGS]);
      if (!current.goal.base) current.update({ base: tree });
      return tree;
    } catch (error) {
      current.update({ problem: `The files could not be stored: ${messageOf(error)}` });
      return "";
    }
  }

  /** Between generations: those whose files have changed, as far as their share of the time allows. */
  runDue(occasion: Occasion): Promise<void> {
    return this.#inTurn(async () => {
      const tree = await this.look(occasion.folder);
      const open = this.#runnable().filter(({ kind }) => kind !== "hidden");
      const stale = open.filter((each) => !hasSeen(this.#last(each), tree));
      const due = stale.filter((each) => {
        const { at = 0, ms = 0 } = this.#last(each) ?? {};
        return ms < NEGLIGIBLE_MS || Date.now() - at >= ms * SPACING * open.length;
      });
      await this.#run(due, tree, occasion);
      if (due.length === stale.length) this.#current.update({ checkedThrough: occasion.generation });
    });
  }

  /** The agent cannot probe the hidden check, and a pass on the same files is not repeated for it. */
  runNow(occasion: Occasion, asker: "owner" | "agent"): Promise<void> {
    return this.#inTurn(async () => {
      const tree = await this.look(occasion.folder);
      const isWanted = (each: Runnable): boolean =>
        asker === "owner" ||
        (each.kind !== "hidden" && !(hasSeen(this.#last(each), tree) && this.#last(each)?.state === "pass"));
      await this.#run(this.#runnable().filter(isWanted), tree, occasion);
    });
  }

  /** Runs every check, in a fresh checkout where the owner has said how to prepare one. */
  runAll(occasion: Occasion): Promise<{ tree: string; fresh: boolean }> {
    return this.#inTurn(async () => {
      const tree = await this.look(occasion.folder);
      if (tree && setupHookOf(this.#current.runner.services.home)) {
        await this.#runInCheckout(tree, occasion).finally(() => removeCheckout(this.#checkout));
        return { tree, fresh: true };
      }
      const after = await this.#run(this.#runnable(), tree, occasion);
      // New files are the checks' own. A changed one may be too, or may be an edit that they did not see.
      const isRewritten = !!tree && !!after && (await this.#trees.changes(tree, after)).some(({ before }) => before);
      return { tree: isRewritten ? await this.#run(this.#runnable(), after, occasion) : after, fresh: false };
    });
  }

  /** A checkout of `tree` that is ready to build, or how `hooks/setup-worktree` failed. */
  async prepare(
    tree: string,
    target: string,
    { folder, cancel }: Omit<Occasion, "generation">,
  ): Promise<{ cwd: string } | { failure: string }> {
    const cwd = await checkOut(this.#trees, tree, folder, target);
    const failure = await runSetupHook(this.#current.runner.services, cwd, this.#mark, cancel);
    return failure ? { failure } : { cwd };
  }

  /** Runs one check where the caller says, and stores nothing. */
  runOne(criterion: Runnable, folder: string, cancel: AbortSignal): Promise<CheckOutcome> {
    return this.#inTurn(() => this.#runOne(criterion, folder, cancel));
  }

  /** Looks at the protected files and for suspect changes. */
  async compare(tree: string, generation: number): Promise<void> {
    const current = this.#current;
    const { base } = current.goal;
    if (!tree || !base) return;
    try {
      for (const criterion of current.criteria()) {
        if (criterion.kind !== "protect") continue;
        const outcome = await this.#protection(criterion.patterns, base, tree);
        this.#save(criterion, outcome, { generation, ms: 0, tree, after: tree });
      }
      const owners = current.ownersCriteria().filter((each) => "command" in each);
      const changed = await findSuspects(
        this.#trees,
        base,
        tree,
        owners.map(({ command }) => command),
      );
      const flaky = current
        .ownersCriteria()
        .filter(isRunnable)
        .flatMap((each) => {
          const last = this.#last(each);
          const why = "this check is flaky: it both passed and failed on the same files";
          return last && isFlaky(current.runner.services.db, last) ? { path: each.text, why, version: last.tree } : [];
        });
      const summary = (await this.#trees.diff(base, tree, "--shortstat")).trim();
      current.update({ problem: null, suspects: [...changed, ...flaky], changes: { tree, summary } });
    } catch (error) {
      current.update({ problem: `The files could not be compared with those at the start: ${messageOf(error)}` });
    }
  }

  /** The files that came into being while checks ran. */
  async filesMade(): Promise<string[]> {
    const made: string[][] = [];
    for (const { tree, after } of runsThatWrote(this.#current.runner.services.db, this.#current.goal.id, LISTED)) {
      made.push((await this.#trees.changes(tree, after, [])).flatMap(({ path, before }) => (before ? [] : path)));
    }
    return made.flat();
  }

  /** The protected files that differ from the start. */
  protectedChanges(tree: string, patterns: string[]): Promise<FileChange[]> {
    return this.#trees.changes(this.#current.goal.base ?? tree, tree, patterns);
  }

  async #protection(patterns: string[], base: string, tree: string): Promise<CheckOutcome> {
    const differing = (await this.protectedChanges(tree, patterns))
      .filter((change) => !this.#current.isAcceptedByOwner(change))
      .map(({ path, before, after }) => `${before ? (after ? "changed" : "deleted") : "added"}: ${path}`);
    if (differing.length) return { state: "fail", value: null, output: firstLines(differing, LISTED).join("\n") };
    for (const pattern of patterns) {
      if ((await this.#trees.hasAny(base, [pattern])) || (await this.#trees.hasAny(tree, [pattern]))) continue;
      return { state: "unknown", value: null, output: `No file matches ${pattern}, so nothing is protected.` };
    }
    return { state: "pass", value: null, output: "" };
  }

  async #runInCheckout(tree: string, occasion: Occasion): Promise<void> {
    const { generation } = occasion;
    const prepared = await this.prepare(tree, this.#checkout, occasion);
    for (const criterion of this.#runnable()) {
      const { ms, ...outcome } =
        "cwd" in prepared
          ? await this.#runOne(criterion, prepared.cwd, occasion.cancel)
          : ({ state: "unknown", value: null, output: prepared.failure, ms: 0 } as const);
      this.#save(criterion, outcome, { generation, ms, tree, after: tree });
    }
    await this.compare(tree, generation);
  }

  /** Returns the tree that the checks left. Results that were had before a cancellation are kept. */
  async #run(criteria: Runnable[], tree: string, { folder, generation, cancel }: Occasion): Promise<string> {
    const outcomes: [Runnable, CheckOutcome & { ms: number }][] = [];
    let after = tree;
    try {
      for (const criterion of criteria) outcomes.push([criterion, await this.#runOne(criterion, folder, cancel)]);
      if (criteria.length) after = await this.look(folder);
    } finally {
      for (const [criterion, outcome] of outcomes) {
        this.#save(criterion, outcome, { generation, ms: outcome.ms, tree, after });
      }
    }
    await this.compare(after, generation);
    return after;
  }

  async #runOne(criterion: Runnable, cwd: string, cancel: AbortSignal): Promise<CheckOutcome & { ms: number }> {
    cancel.throwIfAborted();
    const { agent, services } = this.#current.runner;
    const { home } = services;
    const isHidden = criterion.kind === "hidden";
    const { argv, limits } = await confine(services, {
      argv: isHidden ? [home.verify] : ["/bin/sh", "-c", criterion.command],
      cwd,
      folder: checkoutAround(home, cwd, ["checkouts"]),
      show: isHidden ? [home.hooks] : [],
    });
    const [place, start] = [this.#place(cwd, cancel), Date.now()];
    const result = await runAlone(argv, place, this.#mark);
    if (limits && !isHidden) noteComplaints(services, agent.name, result.output, cwd, limits);
    return { ...outcomeOf(criterion, result, place.timeoutMs), ms: Date.now() - start };
  }

  #place(cwd: string, cancel: AbortSignal): Place {
    const { config } = this.#current.runner.services;
    return { cwd, cancel, env: config.spawn.env, timeoutMs: parseDuration(config.relay.done_timeout) };
  }

  #save(criterion: Criterion, outcome: CheckOutcome, seen: Pick<Result, "generation" | "ms" | "tree" | "after">): void {
    const { db, secrets } = this.#current.runner.services;
    const masked = { output: secrets.mask(outcome.output), told: outcome.told && secrets.mask(outcome.told) };
    saveResult(db, {
      ...outcome,
      ...masked,
      ...seen,
      goal: this.#current.goal.id,
      key: keyOf(criterion),
      at: Date.now(),
    });
  }

  #runnable(): Runnable[] {
    return this.#current.criteria().filter(isRunnable);
  }

  #last(criterion: Criterion): Result | undefined {
    return lastResult(this.#current.runner.services.db, this.#current.goal.id, keyOf(criterion));
  }
}

export function hasSeen(result: Pick<Result, "tree" | "after"> | undefined, tree: string): boolean {
  return !!tree && (result?.tree === tree || result?.after === tree);
}
