import type { Finding } from "../engines/engine.ts";
import type { KnownNode } from "../nodes/directory.ts";
import type { Runner } from "../relay/runner.ts";

/** An optional part of the daemon. It loads its code only when the settings ask for it, and its failure stays its own. */
export interface Part {
  /** Starts, changes or stops to match the settings. Called at the daemon's start and after each change, one at a time. */
  sync(): Promise<void>;
  /** The relay is being stopped. A daemon that is killed or restarted calls nothing. */
  stop(): Promise<void>;
  /** Its lines in `status` and `doctor`; none while it is off. */
  health(): Finding[];
  /** Its lines in an agent's packet. */
  agenda?(agent: string): string[];
}

/** This node's part in a mesh of machines. */
export interface Nodes extends Part {
  others(): KnownNode[];
  call(node: string, name: string, input: unknown): Promise<unknown>;
  move(runner: Runner, node: string): Promise<string>;
}

export interface IrcAccess {
  host: string;
  port: number;
  tls: boolean;
  password: string;
}
