import { existsSync } from "node:fs";
import type { Home } from "../home/layout.ts";
import type { Alerts } from "../inbox/alerts.ts";
import { messageOf } from "../lib/errors.ts";
import { plural } from "../lib/text.ts";
import { formatTime } from "../lib/units.ts";
import type { Database } from "../store/database.ts";
import { deleteCheckpoints, forgetCheckpoints, thinnable, treesOfCheckpoints } from "./checkpoints.ts";
import type { Trees } from "./trees.ts";

const MAX_STORE_BYTES = 2 ** 31;
/** After thinning, the store has this much room to grow before it is thinned again. */
const ROOM = 0.2;

interface Needs {
  db: Database;
  home: Home;
  trees: Trees;
  alerts: Alerts;
  report(error: unknown): void;
}

/** Keeps the store of checkpoints whole, and within its size. */
export class Archive {
  readonly #needs: Needs;
  readonly #moveReleased: () => Promise<void>;
  readonly #otherTrees: () => string[];
  #ready: Promise<void> | undefined;
  #thinning: Promise<void> | undefined;
  #bytesLeft = 0;

  /** `moveReleased` brings in the checkpoints of format 1, and `otherTrees` are wanted by more than checkpoints. */
  constructor(needs: Needs, moveReleased: () => Promise<void>, otherTrees: () => string[]) {
    this.#needs = needs;
    this.#moveReleased = moveReleased;
    this.#otherTrees = otherTrees;
    // They were not in the backup that this home came from.
    if (!existsSync(needs.home.trees)) forgetCheckpoints(needs.db);
  }

  /** Resolves when every checkpoint that can be had is in the store. */
  ready(): Promise<void> {
    const { alerts } = this.#needs;
    return (this.#ready ??= this.#moveReleased().then(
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
    if ((await trees.store.bytes()) <= Math.max(limit, this.#bytesLeft * (1 + ROOM))) return;
    const pack = async (): Promise<number> => {
      await trees.store.keepOnly(() => [...treesOfCheckpoints(db), ...this.#otherTrees()]);
      return (this.#bytesLeft = await trees.store.bytes());
    };
    if ((await pack()) <= limit) return;
    const candidates = thinnable(db);
    let dropped = 0;
    // A whole generation goes at once, so that none is left in part. The newer half always stays.
    for (let share = 1 / 8; share <= 1 / 2 && this.#bytesLeft > limit * (1 - ROOM); share *= 2) {
      const oldest = candidates.slice(0, Math.ceil(candidates.length * share));
      const generations = new Set(oldest.map(({ member, generation }) => `${member} ${generation}`));
      const gone = candidates.filter(({ member, generation }) => generations.has(`${member} ${generation}`));
      deleteCheckpoints(
        db,
        gone.map(({ id }) => id),
      );
      dropped = generations.size;
      await pack();
    }
    if (!dropped) return;
    const since = formatTime(thinnable(db)[0]?.at ?? Date.now());
    const size = `The checkpoints had grown past ${limit / 2 ** 30} GB, so those of the oldest ${plural(dropped, "generation")} are gone.`;
    alerts.tell("checkpoints", `${size} All since ${since} are kept. Ignore large files that change often.`);
  }
}
