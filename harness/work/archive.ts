import { existsSync } from "node:fs";
import type { Home } from "../home/layout.ts";
import { causeOf } from "../inbox/alert-cause.ts";
import type { Alerts } from "../inbox/alerts.ts";
import { messageOf } from "../lib/errors.ts";
import { plural } from "../lib/text.ts";
import { DAY_MS, formatTime } from "../lib/units.ts";
import type { Database } from "../store/database.ts";
import { forgetCheckpoints, markThinned, thinnable, treesOfCheckpoints } from "./checkpoints.ts";
import type { Trees } from "./trees.ts";

const MAX_STORE_BYTES = 2 ** 31;
/** After thinning, the store has this much room to grow before it is thinned again. */
const ROOM = 0.2;
/** An owner who has not wanted a discarded edit back by then is no longer reminded of it. */
const DISCARD_ALERT_MS = 14 * DAY_MS;

interface Needs {
  db: Database;
  home: Home;
  trees: Trees;
  alerts: Alerts;
  report(error: unknown): void;
  /** Brings in the checkpoints of format 1. */
  moveReleased(): Promise<void>;
  /** The trees that goals want, and the generation in which that of `main` began. */
  ofGoals(): { trees: string[]; start: number };
}

/** Keeps the store of checkpoints whole, and within its size. */
export class Archive {
  readonly #needs: Needs;

  #ready: Promise<void> | undefined;
  #thinning: Promise<void> | undefined;
  #bytesLeft = 0;

  constructor(needs: Needs) {
    this.#needs = needs;
    // They were not in the backup that this home came from.
    if (!existsSync(needs.home.trees)) forgetCheckpoints(needs.db);
  }

  /** Resolves when every checkpoint that can be had is in the store. */
  ready(): Promise<void> {
    const { alerts } = this.#needs;
    return (this.#ready ??= this.#needs.moveReleased().then(
      () => alerts.clear("checkpoints"),
      (error: unknown) => {
        const text = `Older checkpoints are still under refs/relaygent/ in the project: ${messageOf(error)}`;
        alerts.raise("checkpoints", `${text}\nPut that right, and run \`relaygent restart\` to move them.`);
      },
    ));
  }

  thinIfFull(limit = MAX_STORE_BYTES): Promise<void> {
    return (this.#thinning ??= this.#thin(limit)
      .catch(this.#needs.report)
      .finally(() => (this.#thinning = undefined)));
  }

  async #thin(limit: number): Promise<void> {
    const { db, trees, alerts } = this.#needs;
    for (const { key, raisedAt } of alerts.open()) {
      if (causeOf(key).kind === "discarded" && Date.now() - raisedAt > DISCARD_ALERT_MS) alerts.clear(key);
    }
    if ((await trees.store.bytes()) <= Math.max(limit, this.#bytesLeft * (1 + ROOM))) return;
    const pack = async (): Promise<number> => {
      await trees.store.keepOnly(() => [...treesOfCheckpoints(db), ...this.#needs.ofGoals().trees]);
      return (this.#bytesLeft = await trees.store.bytes());
    };
    if ((await pack()) <= limit) return;
    const candidates = thinnable(db, this.#needs.ofGoals().start);
    let dropped = 0;
    // A whole generation goes at once, so that none is left in part. The newer half always stays.
    for (let share = 1 / 8; share <= 1 / 2 && this.#bytesLeft > limit * (1 - ROOM); share *= 2) {
      const oldest = candidates.slice(0, Math.ceil(candidates.length * share));
      const generations = new Set(oldest.map(({ member, generation }) => `${member} ${generation}`));
      const gone = candidates.filter(({ member, generation }) => generations.has(`${member} ${generation}`));
      markThinned(
        db,
        gone.map(({ id }) => id),
      );
      dropped = generations.size;
      await pack();
    }
    if (!dropped) return;
    const since = formatTime(thinnable(db, this.#needs.ofGoals().start)[0]?.at ?? Date.now());
    const size = `The checkpoints had grown past ${limit / 2 ** 30} GB, so those of the oldest ${plural(dropped, "generation")} are gone.`;
    alerts.tell("checkpoints", `${size} All since ${since} are kept. Ignore large files that change often.`);
  }
}
