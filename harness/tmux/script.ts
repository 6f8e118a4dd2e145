import { privateVariables } from "../lib/environment.ts";
import { writeAtomic } from "../lib/files.ts";
import { shellQuote } from "../lib/text.ts";

export interface Program {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  /** Inherited variables to remove, beside our own. */
  unset?: string[];
}

/** Writes a script that becomes the program, so that no shell stays in the pane and tmux sees none of its words. */
export function writeLaunchScript(file: string, { argv, cwd, env, unset = [] }: Program): void {
  const lines = [
    `unset ${["TMUX", "TMUX_PANE", ...privateVariables(), ...unset].join(" ")}`,
    ...exports(env),
    `cd ${shellQuote(cwd)} || exit`,
    `exec ${argv.map(shellQuote).join(" ")}`,
  ];
  writeAtomic(file, `${lines.join("\n")}\n`);
}

export function exports(env: NodeJS.ProcessEnv): string[] {
  return Object.entries(env).map(([name, value = ""]) => `export ${name}=${shellQuote(value)}`);
}
