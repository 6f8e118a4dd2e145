import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { Fleet } from "../fleet/fleet.ts";
import { memberNamed } from "../fleet/members.ts";
import type { HomeServices } from "../fleet/services.ts";
import type { Home } from "../home/layout.ts";
import { forbidden, messageOf, RelayError } from "../lib/errors.ts";
import { writeAtomic } from "../lib/files.ts";
import { findRepository } from "../lib/git.ts";
import { firstLines } from "../lib/text.ts";
import { turns } from "../lib/turns.ts";
import { Trees } from "../work/trees.ts";
import { Checker } from "./checker.ts";
import { removeCheckout } from "./checkout.ts";
import { keyOf } from "./criteria.ts";
import { CurrentGoal } from "./current-goal.ts";
import { noteRepository, putBack } from "./put-back.ts";
import type { Answer, Claim, Review, Suspect } from "./records.ts";
import { briefOf, checkAnswer, planReviewer, troubleOf } from "./reviewer.ts";
import { goalDetailOf } from "./status.ts";

export type ReviewServices = Pick<HomeServices, "runners" | "changes"> & { fleet: Fleet; trees: Trees };

/** Starts one goal's reviewers, waits for them, and leaves nothing of theirs behind. */
export class Reviews {
  readonly #current: CurrentGoal;
  readonly #checker: Checker;
  readonly #services: ReviewServices;
  readonly #inTurn = turns();

  constructor(current: CurrentGoal, checker: Checker, services: ReviewServices) {
    this.#current = current;
    this.#checker = checker;
    this.#services = services;
  }

  /** The review that has not been cleaned up after. */
  open(): Review | undefined {
    return this.#current.goal.reviews.find(({ cleanedUp }) => !cleanedUp);
  }

  /** It is stored before anything is made, so that a daemon which is killed leaves nothing unknown. */
  async begin({ tree, demands, folder, fresh }: Claim, suspects: Suspect[], cancel: AbortSignal): Promise<void> {
    const current = this.#current;
    const { trees, fleet } = this.#services;
    const { db, home, assignment } = current.runner.services;
    let count = 1;
    while (memberNamed(db, `review-${count}`) || existsSync(this.#diffOf(`review-${count}`))) count++;
    const agent = `review-${count}`;
    writeAtomic(this.#diffOf(agent), "");
    // An engine trusts a worktree of a repository that it trusts, and would ask about any other folder.
    const inCheckout = fresh && !!(await findRepository(folder));
    const criteria = current.ownersCriteria().map((each) => ({ key: keyOf(each), text: each.text }));
    const repository = inCheckout ? undefined : await noteRepository(folder, this.#keptOf(agent));
    const review = { agent, startedAt: Date.now(), tree, demands, folder, inCheckout, repository, criteria, suspects };
    current.update({ reviews: [...current.goal.reviews, review] });
    try {
      const base = current.goal.base ?? tree;
      writeAtomic(this.#diffOf(agent), await trees.diff(base, tree, "--patch"));
      const diff = { file: this.#diffOf(agent), stat: await trees.diff(base, tree, "--stat") };
      const place = inCheckout
        ? await this.#checker.prepare(tree, checkoutOf(home, agent), { folder, cancel })
        : { cwd: folder };
      if ("failure" in place) throw new RelayError(place.failure);
      const goal = assignment?.task ?? "It is the owner's intent, as given above.";
      const brief = briefOf(goal, goalDetailOf(current, "agent"), suspects, diff);
      cancel.throwIfAborted();
      await fleet.spawnPlanned(planReviewer(current.runner, agent, brief, place.cwd));
    } catch (error) {
      cancel.throwIfAborted();
      this.#note(agent, { failure: `it could not start: ${messageOf(error)}` });
    }
  }

  /** Only the reviewer of the open review can answer it. */
  answer(reviewer: string, answer: Answer): void {
    const review = this.open();
    if (review?.agent !== reviewer || review.answer || review.failure || review.calledOff) {
      throw forbidden("No review waits for your answer.");
    }
    checkAnswer(review, answer);
    const isAccepted = ({ path }: Suspect): boolean =>
      answer.changes.some((each) => each.path === path && each.accepted);
    const asked = answer.criteria.filter(({ number }) => review.criteria[number - 1]);
    this.#current.runner.services.db.transaction(() => {
      this.#note(reviewer, { answer: { ...answer, criteria: asked } });
      this.#current.accept(review.suspects.filter(isAccepted), "reviewer");
    });
  }

  /** Waits until the open review has an answer or can have none. The reviewer's own deadline bounds that. */
  async conclude(cancel: AbortSignal): Promise<void> {
    const { runners } = this.#services;
    for (
      let review = this.open();
      review && !review.answer && !review.failure && !review.calledOff;
      review = this.open()
    ) {
      const reviewer = runners.get(review.agent);
      const failure = troubleOf(reviewer);
      // A daemon was killed before it had started one.
      if (!memberNamed(this.#current.runner.services.db, review.agent)?.ready) {
        this.#note(review.agent, { calledOff: true });
      } else if (failure) this.#note(review.agent, { failure });
      else await delay(250, undefined, { signal: cancel });
    }
    await this.cleanUp();
  }

  /** Ends the reviewer, whether it has answered or not, and takes back what it did. */
  cleanUp(): Promise<void> {
    return this.#inTurn(async () => {
      const review = this.open();
      if (!review) return;
      const { agent, answer, failure } = review;
      if (!answer && !failure) this.#note(agent, { calledOff: true });
      const reviewer = this.#services.runners.get(agent);
      if (reviewer) {
        await this.#services.fleet.endAgent(
          reviewer,
          answer ? "its review is done" : (failure ?? "its review was called off"),
        );
      }
      if (review.inCheckout) await removeCheckout(checkoutOf(this.#current.runner.services.home, agent));
      else await this.#putBack(review);
      this.#note(agent, { cleanedUp: true, repository: undefined });
    });
  }

  async #putBack(review: Review): Promise<void> {
    const { runner, goal } = this.#current;
    const now = await this.#checker.look(review.folder);
    const kept = this.#keptOf(review.agent);
    const changed = now ? await putBack(runner.services, review, now, kept) : [];
    if (!changed.length) return;
    const text = `What changed during the review was put back: ${firstLines(changed, 5).join(", ")}. What was there is in ${kept}`;
    this.#services.changes.emit("notice", goal.agent, text);
  }

  #keptOf(agent: string): string {
    return join(this.#current.runner.services.home.files, "reviews", agent);
  }

  #note(agent: string, fields: Partial<Review>): void {
    const { reviews } = this.#current.goal;
    this.#current.update({ reviews: reviews.map((each) => (each.agent === agent ? { ...each, ...fields } : each)) });
  }

  #diffOf(agent: string): string {
    return `${this.#keptOf(agent)}.diff`;
  }
}

function checkoutOf({ root }: Pick<Home, "root">, agent: string): string {
  return join(realpathSync(root), "checkouts", agent);
}
