import { existsSync } from "node:fs";
import { relative } from "node:path";
import type { HomeServices } from "../../fleet/services.ts";
import { repositoryAround } from "../../home/layout.ts";
import { messageOf, RelayError } from "../../lib/errors.ts";
import { changesBetween, findRepository, git } from "../../lib/git.ts";
import { orAfter } from "../../lib/waiting.ts";
import type { Runner } from "../../relay/runner.ts";
import { betweenSteps, occupantsOf } from "../../work/holds.ts";
import { pathspecs } from "../../work/project-files.ts";
import { repositoryOf, type Worktree } from "../../work/worktrees.ts";
import type { Criterion } from "../criteria.ts";
import type { Goals } from "../goals.ts";
import { isRunnable } from "../run-check.ts";
import { Candidate } from "./candidate.ts";
import type { Gate } from "./gate.ts";
import { findLanding, type GateCheck, landedSince, updateLanding } from "./records.ts";
import { checkoutOf, moveTarget, tipOf } from "./target.ts";
import { landedText } from "./wording.ts";

/** After this many tries by its agent, the owner is asked. */
const MAX_RETURNS = 3;
/** The longest that a step may take, by default. */
const STEP_MS = 11 * 60_000;

export type LandingServices = Pick<
  HomeServices,
  "db" | "runners" | "inbox" | "alerts" | "changes" | "secrets" | "cwd" | "url"
> & {
  goals: Goals;
};

/** One try at a landing. It leaves it in its next state, or queued if the agent or the target moved meanwhile. */
export class Attempt {
  readonly #services: LandingServices;
  readonly #runner: Runner;
  readonly #worktree: Worktree;
  readonly #id: number;
  readonly candidate: Candidate;

  constructor(services: LandingServices, runner: Runner, worktree: Worktree, landing: number) {
    this.#services = services;
    this.#runner = runner;
    this.#worktree = worktree;
    this.#id = landing;
    this.candidate = new Candidate(runner, services.goals.of(runner).checker, worktree, landing);
  }

  async run(stopping: AbortSignal): Promise<void> {
    const { db, runners, url } = this.#services;
    const { repository, path } = this.#worktree;
    const { target } = findLanding(db, this.#id);
    if (!existsSync(path)) {
      throw new RelayError(`Its worktree, ${path}, is gone.`, `Merge ${this.#worktree.branch} by hand.`);
    }
    const held = await this.#runner.holds.hold(
      async (wanted) => {
        const cancel = AbortSignal.any([wanted, stopping]);
        const from = await tipOf(repository, target);
        const hadConflicts = findLanding(db, this.#id).conflicts;
        const made = await this.candidate
          .make(from, () => this.#gate(target, from), cancel)
          .catch((error: unknown) => {
            if (!cancel.aborted) throw error;
          });
        if (!made || !("problem" in made)) return made;
        const isNew = String(findLanding(db, this.#id).conflicts) !== String(hadConflicts);
        if (!this.#canReturn() && isNew) await this.candidate.abortMerge();
        return this.#sendBack(made.problem, isNew && !this.#canReturn());
      },
      orAfter(stopping, 1000),
    );
    const passed = held?.result;
    if (!passed) return;
    updateLanding(db, this.#id, { passed, conflicts: [] });
    const folder = await checkoutOf(repository, target);
    const occupants = folder ? occupantsOf(runners.values(), folder) : [];
    const isThere = await git(repository, ["rev-list", "--count", `refs/heads/${target}..${passed.commit}`]);
    if (isThere === "0") return this.#landed(passed.commits ? occupants : []);
    await betweenSteps(occupants, orAfter(stopping, url ? STEP_MS : 1000), async () => {
      if (await moveTarget(repository, target, folder, passed)) this.#landed(occupants);
    }).catch((error: unknown) => {
      if (!stopping.aborted) settle(this.#services, this.#runner, this.#id, "blocked", messageOf(error));
    });
  }

  #canReturn(): boolean {
    const { db, runners } = this.#services;
    return runners.get(this.#runner.agent.name) === this.#runner && findLanding(db, this.#id).returns < MAX_RETURNS;
  }

  #sendBack(evidence: string, wasAborted: boolean): undefined {
    const { db, inbox, secrets } = this.#services;
    const { returns, target, conflicts } = findLanding(db, this.#id);
    const problem = secrets.mask(evidence);
    if (!this.#canReturn()) {
      const how = wasAborted ? `Run \`git merge ${target}\` in` : "Put that right in";
      settle(this.#services, this.#runner, this.#id, "failed", `${problem}\n${how} ${this.#worktree.path}`);
      return undefined;
    }
    const remedy = conflicts.length
      ? `${target} is being merged into your worktree: resolve the conflicts that are left, and commit.`
      : "Put that right in your worktree, and commit.";
    const body = `Your work has not landed on ${target}. ${problem}\n${remedy} It is tried again when you finish.`;
    db.durably(() => {
      const { id: message } = inbox.post({ agent: this.#runner.agent.name, sender: "relay", body });
      updateLanding(db, this.#id, { state: "returned", problem, returns: returns + 1, message });
    });
    return undefined;
  }

  #landed(occupants: Runner[]): void {
    const { db, inbox, alerts, changes, runners } = this.#services;
    const { agent, services } = this.#runner;
    const landing = db.durably(() => {
      const landed = updateLanding(db, this.#id, { state: "landed", problem: null });
      const parent = runners.get(services.assignment?.parent ?? "");
      for (const each of new Set([...occupants, ...(parent ? [parent] : [])])) {
        const changed = occupants.includes(each) ? " The files in your folder have changed with it." : "";
        const body = `${landedText(agent.name, landed)}${changed}`;
        inbox.post({ agent: each.agent.name, sender: "relay", body, quiet: each !== parent });
      }
      return landed;
    });
    alerts.clear(`landing:${this.#worktree.member}`);
    if (!landing.byOwner || landing.returns) changes.emit("notice", agent.name, landedText(agent.name, landing));
  }

  async #gate(target: string, from: string): Promise<Gate> {
    const { db, goals, runners, cwd } = this.#services;
    const main = goals.of(runners.get("main") as Runner).current;
    const { path, repository } = this.#worktree;
    const isHere = (await findRepository(cwd)) && (await repositoryOf(cwd)) === repository;
    const ofGoal = isHere ? main.criteria() : [];
    const goalFolder = relative(repositoryAround(cwd) ?? cwd, cwd);
    const placed = (criteria: Criterion[], within: string): GateCheck[] =>
      criteria.filter(isRunnable).map((criterion) => ({ criterion, within }));
    const patterns = ofGoal.flatMap((each) => (each.kind === "protect" ? each.patterns : []));
    const trees = [from, "HEAD"].map((commit) => `${commit}:${goalFolder}`);
    const touched = patterns.length ? await changesBetween(path, trees, ["--no-renames"], pathspecs(patterns)) : [];
    const { current } = goals.of(this.#runner);
    const own = current === main ? main.criteria().filter((each) => each.own) : current.criteria();
    const earlier = landedSince(db, target, main.goal.startedAt).flatMap(({ passed }) => passed ?? []);
    return {
      own: placed(own, relative(path, this.#runner.services.cwd)),
      shared: [...earlier.flatMap((each) => each.own), ...placed(ofGoal, goalFolder)],
      touched: touched.filter((change) => !main.isAcceptedByOwner(change)).map((change) => change.path),
      known: earlier.findLast(({ commit, commits }) => commits && commit === from)?.results ?? {},
    };
  }
}

/** Tells the owner by an alert, and a parent by a message. */
export function settle(
  { db, alerts, inbox, runners, secrets }: LandingServices,
  { agent, services }: Runner,
  id: number,
  state: "blocked" | "failed",
  why: string,
): void {
  const before = findLanding(db, id);
  const problem = secrets.mask(why);
  // What the owner asked for once does not land later behind their back.
  const next = before.byOwner ? "failed" : state;
  const text = `The work of ${agent.name} has not landed on ${before.target}. ${problem}`;
  const parent = services.assignment?.parent;
  db.durably(() => {
    updateLanding(db, id, { state: next, problem });
    if (parent && runners.has(parent) && problem !== before.problem) {
      inbox.post({ agent: parent, sender: "relay", body: text });
    }
  });
  const then = next === "failed" ? `\`relaygent land ${agent.name}\` tries again.` : "It lands once the way is clear.";
  alerts.raise(`landing:${before.member}`, `${text}\n${then}`);
}
