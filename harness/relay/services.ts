import type { Config } from "../config/schema.ts";
import type { Home } from "../home/layout.ts";
import type { Secrets } from "../home/secrets.ts";
import type { Alerts } from "../inbox/alerts.ts";
import type { Inbox } from "../inbox/inbox.ts";
import type { Questions } from "../inbox/questions.ts";
import type { Intent } from "../memory/intent.ts";
import type { KnowledgeBase } from "../memory/knowledge-base.ts";
import type { Database } from "../store/database.ts";
import type { EventLog } from "../store/events.ts";
import type { Log } from "../store/log.ts";
import type { Tmux } from "../tmux/tmux.ts";
import { Archive } from "../work/archive.ts";
import { Trees } from "../work/trees.ts";
import type { Assignment } from "./assignment.ts";
import type { GoalLink } from "./goal-link.ts";

/** The parts of one home, as one agent works with them: a spawned one has its own folder and settings. */
export interface Services {
  /** Where Relaygent is installed. */
  root: string;
  home: Home;
  cwd: string;
  /** Undefined for `main`. */
  assignment?: Assignment;
  /** The last good settings. Read it at each use: it is replaced when the file changes. */
  config: Config;
  /** Where sessions reach the daemon; empty until it listens. */
  url: string;
  /** The names of the agent's MCP tools. */
  tools: string[];
  db: Database;
  log: Log;
  secrets: Secrets;
  events: EventLog;
  inbox: Inbox;
  alerts: Alerts;
  questions: Questions;
  kb: KnowledgeBase;
  intent: Intent;
  trees: Trees;
  archive: Archive;
  goals: GoalLink;
  tmux: Tmux;
  /** Whether the files by which commands find this daemon have been deleted or moved. */
  isHomeGone(): boolean;
  /** Notes that bear on an incoming message, or nothing. */
  recall(text: string): string;
  /** Open tasks, reminders and jobs, a line each. */
  agenda(agent: string): string[];
  /** Reports a failure that has no caller to go to. */
  report(error: unknown): void;
}
