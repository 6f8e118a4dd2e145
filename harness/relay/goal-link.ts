import type { Session } from "./lifecycle/agent.ts";
import type { GoalStart } from "./lifecycle/draft.ts";
import type { Allowance } from "./limits/allowance.ts";

/** What the relay needs to know of an agent's goal. */
export interface GoalLink {
  /** Resolves when a session may be released: its folder is its own, and the checks that are due have run. */
  beforeSession(agent: string, session: Session): Promise<void>;
  /** What came before belongs to an earlier goal, and steers nobody. */
  startOf(agent: string): GoalStart;
  /** The criteria as the harness last saw them. */
  packetLines(agent: string): string[];
  /** What the owner has protected, as patterns in the folder of `main`. */
  protectedFiles(): { patterns: string[]; cwd: string };
  allowancesOf(agent: string): Allowance[];
}
