import type { Platform } from "../config/chat.ts";
import type { Report } from "../goal/report.ts";
import type { Runner } from "../relay/runner.ts";
import type { Telemetry } from "../telemetry/telemetry.ts";
import type { CallVerb } from "../verbs/owner-calls.ts";
import type { AgentStatus } from "../verbs/status.ts";
import type { Context } from "../verbs/verb.ts";
import type { Adapter } from "./adapter.ts";
import type { AgentThreads } from "./agent-threads.ts";
import type { Clock } from "./clock.ts";
import type { Render } from "./markdown/render.ts";
import type { ChatMessages } from "./messages.ts";
import type { Outbox } from "./outbox.ts";
import type { Places } from "./places.ts";

type Basics = Pick<Context, "home" | "cwd" | "db" | "log" | "secrets" | "report">;
type Relay = Pick<Context, "events" | "inbox" | "alerts" | "questions" | "runners" | "changes">;

/** What the daemon gives to chat. */
export interface Given extends Basics, Relay {
  clock: Clock;
  callVerb: CallVerb;
  statusOf(runner: Runner): AgentStatus;
  reportView(report: Report): string;
}

export interface Parts extends Given, Pick<Context, "config"> {
  messages: ChatMessages;
  places: Places;
  agentThreads: AgentThreads;
  outbox: Outbox;
  telemetry: Telemetry;
  render: Render;
  /** Waits a little for a bridge that is connecting. */
  adapter(platform: Platform): Promise<Adapter>;
}

/** The parts that a function uses. It reads `config` at each use, since a reload replaces it. */
export type Needs<Name extends keyof Parts> = Pick<Parts, Name>;
