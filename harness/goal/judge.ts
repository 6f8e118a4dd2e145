import { messageOf, RelayError } from "../lib/errors.ts";
import { bullets, firstLines, oneLine } from "../lib/text.ts";
import { Checker } from "./checker.ts";
import { CurrentGoal } from "./current-goal.ts";
import type { Claim, GoalVerdict } from "./records.ts";
import type { CriterionState } from "./results.ts";
import { findingsOf } from "./reviewer.ts";
import { Reviews } from "./reviews.ts";
import { goalDetailOf, goalStatusOf } from "./status.ts";
import { criterionText, describeCriterion, headlineOf } from "./wording.ts";

/** How often a review's findings go back to the builder before the goal is left unverified. */
const MAX_ROUNDS = 2;
/** Files that keep changing, or a builder that is woken again and again, would otherwise be reviewed without end. */
const MAX_REVIEWS_OF_A_CLAIM = 5;
const WAY_OUT = 'If the goal cannot be met, call `finish` with outcome "given-up" and say why.';

/**
 * Says whether a goal is met. `finish` is refused at once while a check fails. The verdict comes later, when the
 * agent's session and all its processes have ended, so that it is about files which nothing of the agent's can still change.
 */
export class Judge {
  readonly #current: CurrentGoal;
  readonly #checker: Checker;
  readonly #reviews: Reviews;
  #running: { cancel: AbortController; done: Promise<void> } | undefined;
  #holds = 0;

  constructor(current: CurrentGoal, checker: Checker, reviews: Reviews) {
    this.#current = current;
    this.#checker = checker;
    this.#reviews = reviews;
  }

  /** Returns the verdict in words, or undefined while it is still to come. Throws the reason for a refusal. */
  async claim(summary: string, outcome: "done" | "given-up", cancel: AbortSignal): Promise<string | undefined> {
    const current = this.#current;
    const folder = current.runner.workspaceReader.folder();
    const claim = { at: Date.now(), summary, folder, tree: "", demands: current.demands(), fresh: false };
    if (outcome === "given-up") return this.#record("given-up", [], claim);
    if (current.criteria().length) {
      const refusal = await this.#check(claim, cancel);
      if (refusal) throw new RelayError(`Not finished. ${refusal}`);
    }
    if (current.ownersCriteria().length) return undefined;
    const why = current.criteria().length ? "The agent's own checks verify nothing." : "The goal has no criteria.";
    return this.#record("unverified", [why], claim);
  }

  /** Starts or calls off the judging, as the agent's state asks. */
  follow(): void {
    const { runner } = this.#current;
    const { rest, current, next, handoff, stopped, pause } = runner.agent;
    const isDue = !!rest?.pending && !current && !next && !handoff && !stopped;
    if (!isDue) return this.#running?.cancel.abort();
    if (this.#running || this.#holds || pause) return;
    const cancel = new AbortController();
    const done = this.#judge(cancel.signal)
      .catch(async (error: unknown) => {
        await this.#reviews.cleanUp().catch(runner.services.report);
        if (!cancel.signal.aborted) this.#pronounce("unverified", [`It could not be judged: ${messageOf(error)}`]);
      })
      .finally(() => (this.#running = undefined))
      .then(() => this.follow());
    this.#running = { cancel, done };
    runner.inBackground(done);
  }

  /** Resolves when the folder is the agent's again. No judging starts anew before `next` has run. */
  async callOff(next = (): void => undefined): Promise<void> {
    this.#holds++;
    try {
      this.#running?.cancel.abort();
      await Promise.allSettled([this.#running?.done]);
      await this.#reviews.cleanUp();
      next();
    } finally {
      this.#holds--;
    }
  }

  async #judge(cancel: AbortSignal): Promise<void> {
    const current = this.#current;
    await current.runner.sessions.endStrays();
    await this.#reviews.conclude(cancel);
    const { claim: made } = current.goal;
    if (!made) throw new RelayError("Its claim is missing.");
    const tree = await this.#checker.look(made.folder);
    if (tree && tree === made.tree && made.demands === current.demands()) {
      await this.#checker.compare(tree, current.runner.agent.generation);
    } else {
      const refusal = await this.#check(made, cancel);
      if (refusal) {
        return this.#sendBack(
          `The files or the criteria changed after your \`finish\`, so it was checked again. ${refusal}`,
        );
      }
    }
    cancel.throwIfAborted();
    return this.#decide(current.goal.claim ?? made, cancel);
  }

  /** The checks have been run on the files as they are, and none of them fails. */
  async #decide(claim: Claim, cancel: AbortSignal): Promise<void> {
    const current = this.#current;
    const { reviews, rounds, problem } = current.goal;
    const { criteria } = goalDetailOf(current, "agent");
    const unshown = criteria.filter(({ state, own, kind }) => state !== "pass" && !own && kind !== "sentence");
    const obstacles = [
      ...(problem ? [problem] : []),
      ...unshown.map(({ text, output }) => `Not shown: ${text}. ${oneLine(output, 300)}`.trim()),
    ];
    const unaccepted = current.suspects().filter(({ acceptedBy }) => !acceptedBy);
    const reviewable = unaccepted.filter(({ ownerOnly }) => !ownerOnly);
    const { review: mode } = current.runner.services.config.relay;
    const sentences = criteria.filter(({ kind }) => kind === "sentence");
    const ofClaim = reviews.filter(({ startedAt }) => startedAt >= claim.at);
    // The same files get the same answer, so calling `finish` again is no way to find a kinder reviewer.
    const review =
      reviews.findLast(({ answer, tree, demands }) => answer && tree === claim.tree && demands === claim.demands) ??
      ofClaim.find(({ failure }) => failure);
    const needsReview = mode === "always" || sentences.length > 0 || reviewable.length > 0;
    // A review is not paid for while it could not end in `verified`.
    const isWorthIt = !obstacles.length && reviewable.length === unaccepted.length;
    if (needsReview && !review && mode !== "off" && isWorthIt && ofClaim.length < MAX_REVIEWS_OF_A_CLAIM) {
      await this.#reviews.begin(claim, reviewable, cancel);
      return this.#judge(cancel);
    }
    const findings = review ? findingsOf(review, unaccepted) : [];
    if (findings.length && rounds < MAX_ROUNDS) {
      current.update({ rounds: rounds + 1 });
      return this.#sendBack(
        `An independent review did not confirm the work.\n${bullets(findings)}\nPut that right, then call \`finish\` again. ${WAY_OUT}`,
      );
    }
    const noReview = review?.failure
      ? `The review gave no answer: ${review.failure}.`
      : mode === "off"
        ? "relay.review is off, so nobody reviewed it."
        : "It was not reviewed.";
    obstacles.push(
      ...findings,
      ...(needsReview && !review?.answer ? [noReview] : []),
      ...(unaccepted.length
        ? [
            `Nobody has accepted ${firstLines(
              unaccepted.map(({ path }) => path),
              5,
            ).join(", ")}; \`relaygent goal --accept\` does.`,
          ]
        : []),
    );
    const place = claim.fresh
      ? "in a fresh checkout"
      : `in the agent's own folder, ${claim.folder}, with its ignored files`;
    this.#pronounce(obstacles.length ? "unverified" : "verified", [...obstacles, `It was checked ${place}.`]);
  }

  /** Runs every check, and stores the claim unless there is a reason to refuse it. */
  async #check(claim: Claim, cancel: AbortSignal): Promise<string | undefined> {
    const current = this.#current;
    const demands = current.demands();
    const { tree, fresh } = await this.#checker.runAll({
      folder: claim.folder,
      generation: current.runner.agent.generation,
      cancel,
    });
    const criteria = goalDetailOf(current, "agent").criteria.filter(
      ({ kind }) => kind !== "sentence" && kind !== "unreadable",
    );
    const where = fresh ? " They ran in a fresh checkout, without ignored files." : "";
    const list = (state: CriterionState): string[] =>
      criteria.filter((each) => each.state === state).map((each) => describeCriterion(each));
    const [failing, unknown] = [list("fail"), list("unknown")];
    if (failing.length) {
      const isProtected = criteria.some(({ kind, state }) => kind === "protect" && state === "fail");
      const remedy = isProtected ? "Restore the protected files, or ask the owner to accept the change. " : "";
      return `These criteria fail.${where}\n${[...failing, ...unknown].join("\n")}\n${remedy}${WAY_OUT}`;
    }
    if (unknown.length && current.goal.inconclusive !== tree + demands) {
      current.update({ inconclusive: tree + demands });
      return `These criteria could not be shown.${where}\n${unknown.join("\n")}\nPut that right if you can. Another \`finish\` on the same files ends the goal as unverified.`;
    }
    current.update({ claim: { ...claim, tree, demands, fresh }, judgement: null });
    return undefined;
  }

  /** Returns the verdict in words. */
  #record(verdict: Exclude<GoalVerdict, "open">, notes: string[], claim = this.#current.goal.claim): string {
    const current = this.#current;
    current.update({ claim, judgement: { verdict, notes }, rounds: 0 });
    const { criteria } = goalStatusOf(current);
    const unmet = criteria
      .filter(({ state, own }) => state !== "pass" && !own)
      .map((each) => `${each.state}: ${criterionText(each)}`);
    return [
      headlineOf({ verdict, criteria }),
      ...unmet.slice(0, 10),
      ...notes.slice(0, 10).map((note) => oneLine(note, 300)),
    ].join("\n");
  }

  #pronounce(verdict: "verified" | "unverified", notes: string[]): void {
    this.#current.runner.dispatch({ type: "judged", verdict: this.#record(verdict, notes) });
  }

  #sendBack(body: string): void {
    const { runner } = this.#current;
    const { db, inbox } = runner.services;
    db.durably(() => {
      inbox.post({ agent: runner.agent.name, sender: "relay", body });
      runner.dispatch({ type: "reopened" });
    });
  }
}
