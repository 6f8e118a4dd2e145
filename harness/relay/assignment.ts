/** What sets a spawned agent apart from `main`. */
export interface Assignment {
  id: number;
  name: string;
  task: string;
  /** The agent that spawned it; null for the owner. */
  parent: string | null;
  /** 1, unless it went on after the letters of a lost database, or after a namesake in format 1. */
  firstGeneration: number;
  spawnedAt: number;
  /** Further arguments for the engine's program. */
  args: string[];
  readOnly: boolean;
  /** The owner's checks of its task. */
  doneWhen?: string[];
  /** For a reviewer, the agent whose work it judges. */
  reviews?: string;
  /** The conversation that its first session is a copy of. With `adopted`, one that the owner began by hand. */
  fork: { conversation: string; transcript: string; adopted: boolean } | null;
  worktree: string | null;
  /** Its work is to land when it has finished. */
  lands?: boolean;
  /** It has not started, and will once the work of these members has landed. */
  waiting?: { after: number[]; worktree: boolean };
  /** US dollars that it may spend in all. */
  budget: number | null;
  deadline: number | null;
}
