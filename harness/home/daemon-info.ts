import { readText, writeAtomic } from "../lib/files.ts";
import type { Home } from "./layout.ts";

/** Who starts the daemon again when it dies: our tmux server, the system's service manager, or nobody. */
export type Keeper = "tmux" | "service" | "terminal";

export interface DaemonInfo {
  /** Null after a clean stop. */
  pid: number | null;
  /** Tells it from a later process with the same pid. */
  birth?: string;
  /** It is ending its sessions, and will exit. */
  stopping?: boolean;
  url: string;
  keeper: Keeper;
  /** Its bundle, and the format of its database. */
  build?: string;
  format?: number;
}

/** Where the daemon listens, or last did. */
export function readDaemonInfo(home: Home): DaemonInfo | undefined {
  const text = readText(home.daemonInfo);
  try {
    return text ? (JSON.parse(text) as DaemonInfo) : undefined;
  } catch {
    // The lock says whether a daemon runs, and one that does writes this file again.
    return undefined;
  }
}

export function writeDaemonInfo(home: Home, info: DaemonInfo): void {
  writeAtomic(home.daemonInfo, JSON.stringify(info));
}
