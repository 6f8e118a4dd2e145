import { accessSync, constants, statSync } from "node:fs";
import { delimiter } from "node:path";
import { VARIABLES } from "../config/chat.ts";
import { absolute } from "./files.ts";

const OURS = new RegExp(`^(RELAYGENT_.*|TMUX|TMUX_PANE|${VARIABLES.join("|")})$`);

/** Variables that no agent, job or check inherits: our settings and credentials, and the way to our tmux server. */
export function privateVariables(env: NodeJS.ProcessEnv = process.env): string[] {
  const listed = env.RELAYGENT_PRIVATE?.split(" ") ?? [];
  return Object.keys(env).filter((name) => (OURS.test(name) || listed.includes(name)) && /^\w+$/.test(name));
}

export function publicEnvironment(): NodeJS.ProcessEnv {
  const hidden = privateVariables();
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !hidden.includes(name)));
}

/** The absolute path of a program, given by name or by path. */
export function findProgram(name: string, base = process.cwd()): string | undefined {
  const folders = name.includes("/") ? [base] : (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => absolute(folder, name)).find(isExecutable);
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
