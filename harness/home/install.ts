import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

interface Manifest {
  version: string;
  devDependencies: Record<string, string>;
}

export function manifestOf(root: string): Manifest {
  return JSON.parse(readFileSync(join(root, "package.json"), "utf8")) as Manifest;
}

/** The command line that runs this installation. */
export function selfCommand(root: string, ...args: string[]): string[] {
  return [process.execPath, join(root, "bin/relaygent"), ...args];
}

export function cacheFolder(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "relaygent");
}
