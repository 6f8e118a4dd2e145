const LONGEST_PERIOD = 12;
/** Fewer rounds than this are no pattern yet. */
const LEAST_ROUNDS = 3;

export interface Cycle {
  /** The steps of one round. */
  period: number;
  /** The steps since it began. */
  steps: number;
}

/** The last steps of one thread of work, and how long they have been going round. */
export class Trail<Step extends { digest: string }> {
  /** Oldest first. */
  steps: Step[] = [];
  /** For each period from 1 on, how many steps in a row were the same as the one that far back. */
  readonly #echoes = Array.from({ length: LONGEST_PERIOD }, () => 0);

  /** Returns the cycle that has lasted longest. A step that repeats nothing is a cycle of one step. */
  add(step: Step): Cycle {
    let longest: Cycle = { period: 1, steps: 0 };
    for (const [index, before] of this.#echoes.entries()) {
      const period = index + 1;
      const echoes = this.steps.at(-period)?.digest === step.digest ? before + 1 : 0;
      this.#echoes[index] = echoes;
      const steps = echoes + period;
      const isPattern = period === 1 || steps >= period * (LEAST_ROUNDS - 1);
      if (isPattern && steps > longest.steps) longest = { period, steps };
    }
    this.steps = [...this.steps.slice(1 - LONGEST_PERIOD), step];
    return longest;
  }
}

/** The length at which a cycle is a loop. */
export function loopLength({ period }: Cycle, limit: number): number {
  return period === 1 ? limit : Math.max(limit, period * LEAST_ROUNDS);
}
