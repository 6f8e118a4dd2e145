import type { FinishedCall, Reply, Signal } from "../engines/engine.ts";
import { Discards } from "../work/discards.ts";
import { FolderHolds } from "../work/holds.ts";
import type { WorkspaceReader } from "../work/survey.ts";
import { Timeline } from "../work/timeline.ts";
import type { Arrivals } from "./handoff/arrival.ts";
import type { Handoffs } from "./handoff/handoffs.ts";
import type { Budget } from "./limits/budget.ts";
import type { Guards } from "./limits/guards.ts";
import type { Oversight } from "./limits/oversight.ts";
import type { Progress } from "./limits/progress.ts";
import type { HookReplies } from "./session/hook-replies.ts";
import type { IntentGuard } from "./session/intent-guard.ts";
import type { LiveSession } from "./session/live.ts";
import type { Monitor } from "./session/monitor.ts";
import type { Sessions } from "./session/sessions.ts";

/** What a runner offers to the code that answers hooks and carries out effects. Each picks what it uses. */
export interface RunnerParts {
  sessions: Sessions;
  workspaceReader: WorkspaceReader;
  timeline: Timeline;
  holds: FolderHolds;
  discards: Discards;
  guards: Guards;
  budget: Budget;
  oversight: Oversight;
  progress: Progress;
  intentGuard: IntentGuard;
  handoffs: Handoffs;
  arrivals: Arrivals;
  hookReplies: HookReplies;
  monitorOf(live: LiveSession): Monitor;
  checkSessions(): void;
  close(live: LiveSession, failure?: string): Promise<void>;
  endTurn(live: LiveSession, signal: Extract<Signal, { kind: "turn-end" }>): Promise<Reply>;
  taskEnded(): void;
  inBackground(work: Promise<unknown>): void;
  listenerCount(event: "step"): number;
  emit(event: "step", calls: FinishedCall[], subagent: string | undefined): unknown;
}
