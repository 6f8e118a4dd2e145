import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/** Tells one bundle from another. The bundler writes it in, so the source that tests import has none. */
export const BUILD: string | undefined = process.env.RELAYGENT_BUILD;

interface Manifest {
  version: string;
  devDependencies: Record<string, string>;
}

export function manifestOf(root: string): Manifest {
  return JSON.parse(readFileSync(join(root, "package.json"), "utf8")) as Manifest;
}

/** The command line that runs this installation. An upgrade may have removed the Node that runs this process. */
export function selfCommand(root: string, ...args: string[]): string[] {
  return [existsSync(process.execPath) ? process.execPath : "node", join(root, "bin/relaygent"), ...args];
}

export function cacheFolder(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "relaygent");
}
