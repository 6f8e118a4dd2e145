import { readText, writeAtomic } from "../lib/files.ts";
import type { Home } from "./layout.ts";

/** Who starts the daemon again when it dies: our tmux server, the system's service manager, or nobody. */
export type Keeper = "tmux" | "service" | "terminal";

export interface DaemonInfo {
  /** Null after a clean stop. */
  pid: number | null;
  url: string;
  keeper: Keeper;
}

/** Where the daemon listens, or last did. */
export function readDaemonInfo(home: Home): DaemonInfo | undefined {
  const text = readText(home.daemonInfo);
  return text ? (JSON.parse(text) as DaemonInfo) : undefined;
}

export function writeDaemonInfo(home: Home, info: DaemonInfo): void {
  writeAtomic(home.daemonInfo, JSON.stringify(info));
}
