import { join } from "node:path";
import { pathsIn } from "../../lib/files.ts";
import { callOf, textOf } from "../calls.ts";
import type { ApiError, Call, Entry, Spend } from "../engine.ts";
import { causeOf } from "../failures.ts";
import { count, parseJson, timeOf } from "../lines.ts";
import type { Item, Row } from "./rows.ts";

/** Codex names no price. US dollars per million tokens, on the high side so that a budget holds. */
const PRICE = { input: 5, output: 30, cacheRead: 0.5 };
const CAUSES: [info: RegExp, cause: ApiError["cause"]][] = [
  [/context_window/, "too-long"],
  [/spend_limit|usage_not_included|insufficient_quota/, "account"],
  [/(usage|rate)_limit/, "limit"],
  [/unauthorized/, "login"],
  [/model_not_found/, "model"],
  [/bad_request|_policy|policy_violation/, "rejected"],
];

/** Codex files these under its usage limit, but no wait ends them. */
const NEVER_RESETS = /^Quota exceeded\. Check your plan|^To use Codex with|out of credits|spend cap/;

type Payload = NonNullable<Row["payload"]>;

export function parseLine(line: string): Entry[] {
  const row = parseJson<Row>(line);
  const payload = row?.payload;
  if (!payload) return [];
  const at = timeOf(row);
  if (row.type === "token_usage_record") {
    return [{ at, kind: "reply", spend: spendOf(payload), fill: count(payload.usage?.input_tokens) }];
  }
  switch (payload.type) {
    case "item_completed":
      return payload.item ? fromItem(payload.item, count(payload.started_at_ms) || at, at) : [];
    case "message":
      return payload.role === "developer" ? [{ at, kind: "context", text: textOf(payload.content) }] : [];
    case "custom_tool_call_output":
    case "function_call_output": {
      // A call that was refused, or a script that failed, leaves no item.
      const text = textOf(payload.output);
      const failed = /^(Script failed|(Command|Tool call) blocked)/.test(text);
      return failed ? finished(String(payload.call_id), callOf("exec", {}), { text, failed }, at, at) : [];
    }
    case "task_complete":
      return payload.error ? [{ at, kind: "error", error: errorOf(payload.error, at) }] : [];
    case "turn_aborted":
      return payload.reason === "interrupted" ? [{ at, kind: "interrupted" }] : [];
    default:
      return [];
  }
}

/** A thread's file is in the folder of the local day on which it began, and its id starts with that time. */
export function subagentTranscripts(transcript: string, known: Iterable<string> = []): string[] {
  const ids = new Set(known);
  const days = [...ids].map((id) => new Date(Number.parseInt(id.replace("-", "").slice(0, 12), 16)));
  const folders = days.map((day) => join(transcript, "../../../..", day.toLocaleDateString("sv").replaceAll("-", "/")));
  return [...new Set(folders)]
    .flatMap((folder) => pathsIn(folder))
    .filter((path) => path !== transcript && ids.has(/([\da-f-]{36})\.jsonl$/.exec(path)?.[1] ?? ""));
}

/** Items show each call by itself, also where the model made several from one script. */
function fromItem(item: Item, startedAt: number, at: number): Entry[] {
  const ran = (call: Call, text: unknown): Entry[] =>
    finished(
      String(item.id),
      call,
      { text: textOf(text), failed: /failed|declined/.test(String(item.status)) },
      startedAt,
      at,
    );
  switch (item.type) {
    case "UserMessage":
      return [{ at, kind: "typed", text: textOf(item.content) }];
    case "AgentMessage":
      return [{ at, kind: "said", text: textOf(item.content) }];
    case "HookPrompt":
      return [{ at, kind: "context", text: textOf(item.fragments) }];
    case "CommandExecution":
      return ran(callOf("Bash", { command: [item.command].flat().at(-1) }), item.aggregated_output);
    case "McpToolCall":
      return ran(
        callOf(`mcp__${item.server}__${item.tool}`, item.arguments),
        item.result?.content ?? item.error?.message,
      );
    case "SubAgentActivity":
      return [{ at, kind: "subagent", id: String(item.agent_thread_id) }];
    case "WebSearch":
      return ran(callOf("WebSearch", { query: item.query }), "");
    case "FileChange":
      return Object.entries(item.changes ?? {}).flatMap(([file_path, change], index) => {
        const call = callOf(change?.type === "add" ? "Write" : "Edit", { file_path, ...change });
        const result = { text: textOf([item.stdout, item.stderr]), failed: item.status !== "completed" };
        return finished(`${item.id}-${index}`, call, result, startedAt, at);
      });
    default:
      return [];
  }
}

function finished(
  id: string,
  call: Call,
  result: { text: string; failed: boolean },
  from: number,
  at: number,
): Entry[] {
  return [
    { at: from, kind: "call", id, call },
    { at, kind: "result", id, ...result },
  ];
}

function spendOf({ response_id: id, model, usage }: Payload): Spend {
  const [cacheRead, cacheWrite] = [count(usage?.cached_input_tokens), count(usage?.cache_write_input_tokens)];
  const [input, output] = [count(count(usage?.input_tokens) - cacheRead - cacheWrite), count(usage?.output_tokens)];
  const cost = ((input + cacheWrite) * PRICE.input + output * PRICE.output + cacheRead * PRICE.cacheRead) / 1e6;
  return { id: String(id), model: String(model), input, output, cacheRead, cacheWrite, cost };
}

function errorOf({ message, codex_error_info: kind }: NonNullable<Payload["error"]>, at: number): ApiError {
  const [text, info] = [textOf(message), JSON.stringify(kind ?? "")];
  const status = Number(/"http_status_code":(\d+)/.exec(info)?.[1] ?? /\bstatus:? (\d{3})\b/.exec(text)?.[1]);
  const named = CAUSES.find(([pattern]) => pattern.test(info))?.[1] ?? causeOf(status, text);
  const cause = named === "limit" && NEVER_RESETS.test(text) ? "account" : named;
  return { cause, text, resetsAt: cause === "limit" ? resetIn(text, at) : undefined };
}

/** The reset is only in the words, in local time and cut to the minute: "at 3:05 PM" or "at Jan 5th, 2027 3:05 PM". */
function resetIn(text: string, at: number): number | undefined {
  const [, day, time] = /again at (\w+ \d+\w\w, \d{4} )?(\d+:\d\d [AP]M)/.exec(text) ?? [];
  const date = day?.replace(/(\d)\w\w,/, "$1,") ?? new Date(at).toDateString();
  return Date.parse(`${date} ${time}`) + 60_000 || undefined;
}
