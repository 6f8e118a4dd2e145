export const BRIEF_VARIABLE = "RELAYGENT_BRIEF";

/** In the session's folder. */
export const FILES = { presence: "own/presence", wake: "wake", rules: "rules.json" } as const;

/** What the daemon tells a bridge at its launch. */
export interface Brief {
  folder: string;
  url: string;
  token: string;
  parts: number;
  prompt: string | null;
  /** The conversation to go on with, or to copy. */
  resumes: string | null;
  forks: string | null;
  toolTimeoutMs: number;
  /** The file of the system prompt, and the folder for the journals. */
  instructions: string;
  journals: string;
}
