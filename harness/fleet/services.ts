import type { EventEmitter } from "node:events";
import type { Runner } from "../relay/runner.ts";
import type { Services } from "../relay/services.ts";
import type { Jobs } from "../schedule/jobs.ts";
import type { Reminders } from "../schedule/reminders.ts";

/** What has no event of its own. */
export interface Changes {
  notes: [];
  settings: [];
  /** Jobs, pins, watches and the like. */
  other: [];
  joined: [Runner];
  left: [name: string];
  /** A line about an agent for the owner, which costs no model turn. */
  notice: [agent: string, text: string];
}

export type Runners = Map<string, Runner>;

/** A home with all of its agents. The daemon puts it together, and each part picks what it uses. */
export interface HomeServices extends Services {
  runners: Runners;
  reminders: Reminders;
  jobs: Jobs;
  changes: EventEmitter<Changes>;
}
