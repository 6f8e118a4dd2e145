import { oneLine } from "../../lib/text.ts";
import { callOf } from "../calls.ts";
import type { Choice, QuotaWindow, Reply, Signal, Task } from "../engine.ts";
import { finishedCallOf } from "./calls.ts";
import { lastingPath } from "./confined.ts";
import { reasonAfter } from "./refusals.ts";

interface ToolFields {
  tool_use_id?: string;
  tool_name?: string;
  tool_input?: {
    questions?: { question: string; multiSelect?: boolean; options?: { label: string; description?: string }[] }[];
  };
  tool_response?: unknown;
  error?: string;
}

interface Payload extends ToolFields {
  hook_event_name?: string;
  session_id: string;
  transcript_path: string;
  agent_id?: string;
  agent_type?: string;
  model?: string;
  cwd?: string;
  requested_model?: string | null;
  to_model?: string;
  source?: string;
  prompt?: string;
  reason?: string;
  trigger?: string;
  permission_mode?: string;
  context_window?: { context_window_size?: number };
  tool_calls?: ToolFields[];
  last_assistant_message?: string;
  background_tasks?: { id: string; type: string; status: string; description?: string; command?: string }[];
  rate_limits?: Record<string, { used_percentage: number; resets_at: number } | undefined>;
}

export function parseSignal(body: unknown, part: number): Signal | undefined {
  const payload = body as Payload | null;
  if (typeof payload?.session_id !== "string" || typeof payload.transcript_path !== "string") return undefined;
  const { hook_event_name: event = "StatusLine", source } = payload;
  const from = {
    event,
    conversation: payload.session_id,
    transcript: lastingPath(payload.transcript_path),
    subagent: payload.agent_id,
    cwd: payload.cwd,
  };
  const window = payload.context_window?.context_window_size;
  switch (event) {
    case "SessionStart":
      return { ...from, kind: "start", source: source === "clear" || source === "compact" ? source : "launch", part };
    case "UserPromptSubmit":
      return {
        ...from,
        kind: "prompt",
        text: payload.prompt ?? "",
        finishedTasks: tasksReported(payload.prompt ?? ""),
      };
    case "PostToolBatch":
    case "PostToolUse":
    case "PostToolUseFailure": {
      const calls = (payload.tool_calls ?? [payload]).map((call) =>
        finishedCallOf(call.tool_use_id ?? "", call.tool_name ?? "", call.tool_input, call.tool_response ?? call.error),
      );
      return { ...from, kind: "step", calls, window, batch: event === "PostToolBatch" };
    }
    case "PostModelSwitch": {
      const model = payload.requested_model ?? payload.to_model;
      // Claude Code also switches by itself, as when a model is overloaded.
      const byPerson = source === "command" || source === "picker";
      return model && byPerson ? { ...from, kind: "model", model } : { ...from, kind: "attention" };
    }
    case "Stop":
      return {
        ...from,
        kind: "turn-end",
        answer: payload.last_assistant_message ?? "",
        tasks: running(payload),
        window,
      };
    case "SubagentStop": {
      const { agent_type, model = "unknown", last_assistant_message: text = "" } = payload;
      // Claude Code's own agents, as for `/btw` or a summary, have no type.
      return agent_type === "" ? { ...from, kind: "side-request", model, text } : { ...from, kind: "attention" };
    }
    case "Interrupt":
      return { ...from, kind: "interrupt" };
    case "PreCompact":
      return { ...from, kind: "compacting", automatic: payload.trigger === "auto", mayBeEarly: true };
    case "SessionEnd":
      return { ...from, kind: "end", byPerson: payload.reason === "prompt_input_exit" };
    case "PreToolUse":
      if (payload.tool_name === "Bash") return { ...from, kind: "command", call: callOf("Bash", payload.tool_input) };
      return {
        ...from,
        kind: "question",
        questions: choices(payload),
        dialogPossible: payload.permission_mode !== "dontAsk",
      };
    case "PermissionRequest": {
      const questions = payload.tool_name === "AskUserQuestion" ? choices(payload) : null;
      const call = callOf(payload.tool_name ?? "", payload.tool_input);
      return { ...from, kind: "permission", call, questions, planning: payload.permission_mode === "plan" };
    }
    case "StatusLine":
      return { ...from, kind: "quota", windows: quota(payload) };
    default:
      return { ...from, kind: "attention" };
  }
}

export function formatReply(signal: Signal, { context, refuse, allow, halt }: Reply): object {
  if (halt) return { continue: false, stopReason: "Relaygent: the turn is over." };
  const specific = (fields: object): object => ({ hookSpecificOutput: { hookEventName: signal.event, ...fields } });
  if (signal.kind === "permission" && allow) {
    const answers = signal.questions?.map(({ text }, index) => [text, allow.answers?.[index] ?? ""]);
    const { tool, input } = signal.call;
    // Claude Code ignores the approval of a plan unless it comes with an input.
    const plan = tool === "ExitPlanMode" ? input : undefined;
    const updatedInput = answers ? { ...input, answers: Object.fromEntries(answers) } : plan;
    return specific({ decision: { behavior: "allow", updatedInput } });
  }
  const additionalContext = context ?? (signal.kind === "step" ? reasonAfter(signal.calls) : undefined);
  if (refuse === undefined) return additionalContext ? specific({ additionalContext }) : {};
  if (signal.kind === "permission") return specific({ decision: { behavior: "deny", message: refuse } });
  if (signal.kind === "question") return specific({ permissionDecision: "deny", permissionDecisionReason: refuse });
  return signal.kind === "step" ? { continue: false, stopReason: refuse } : { decision: "block", reason: refuse };
}

function tasksReported(prompt: string): string[] | null {
  if (!prompt.startsWith("<task-notification>")) return null;
  return [...prompt.matchAll(/<task-id>(\w+)<\/task-id>/g)].map(([, id = ""]) => id);
}

function running({ background_tasks = [] }: Payload): Task[] {
  return background_tasks
    .filter(({ status }) => status === "running")
    .map(({ id, type, command, description = "" }) => ({
      id,
      // These end by themselves and wake the session, as a `finish` does that Claude Code has moved to the background.
      kind: /agent|teammate|mcp|workflow/.test(type) ? "subagent" : "shell",
      label: oneLine(command ? `Bash ${command}` : `${type} ${description}`, 200),
    }));
}

function choices({ tool_input }: Payload): Choice[] {
  const questions = tool_input?.questions ?? [];
  return questions.map(({ question, multiSelect, options = [] }) => ({
    text: question,
    options: options.map(({ label }) => label),
    details: { descriptions: options.map(({ description = "" }) => description), multiple: !!multiSelect },
  }));
}

function quota({ rate_limits }: Payload): QuotaWindow[] {
  const names = [
    ["five_hour", "5-hour"],
    ["seven_day", "weekly"],
  ] as const;
  return names.flatMap(([key, name]) => {
    const limit = rate_limits?.[key];
    return limit ? [{ name, percent: limit.used_percentage, resetsAt: limit.resets_at * 1000 }] : [];
  });
}
