import { BASIC_TOOLS, callOf, patchCall } from "../calls.ts";
import type { ApiError, Call, Entry } from "../engine.ts";
import { causeOf } from "../failures.ts";
import type { Failure, Info, Retry } from "./api.ts";

const TOOLS: Record<string, string> = {
  ...BASIC_TOOLS,
  glob: "Glob",
  webfetch: "WebFetch",
  websearch: "WebSearch",
  task: "Agent",
  skill: "Skill",
  todowrite: "TodoWrite",
  question: "AskUserQuestion",
  // What OpenCode calls in place of a call that it could not read.
  invalid: "TodoWrite",
};
const INPUTS: Record<string, string> = { filePath: "file_path", oldString: "old_string", newString: "new_string" };
/** A longer wait than any backoff is one that the provider asked for. */
const LONGEST_BACKOFF_MS = 60_000;

/** OpenCode names a server's tool `server_tool`, so only the list of servers tells where to part it. */
export function callIn(name: string, given: object, servers: string[]): Call {
  if (name === "apply_patch") return patchCall(String((given as { patchText?: string }).patchText));
  const server = servers.find((each) => name.startsWith(`${each}_`));
  if (server) return callOf(`mcp__${server}__${name.slice(server.length + 1)}`, given);
  const input = Object.entries(given).map(([key, value]): [string, unknown] => [INPUTS[key] ?? key, value]);
  return callOf(TOOLS[name] ?? name, Object.fromEntries(input));
}

export function replyOf({ id, role, time, tokens, modelID, cost = 0, summary }: Info): Entry | undefined {
  if (role !== "assistant" || !time?.completed || !tokens) return undefined;
  const { input, output, reasoning, cache } = tokens;
  const fill = input + cache.read + cache.write;
  const spend = {
    id,
    model: String(modelID),
    input,
    output: output + reasoning,
    cacheRead: cache.read,
    cacheWrite: cache.write,
    cost,
  };
  // The request for a summary says nothing of the fill after it.
  return fill ? { at: Date.now(), kind: "reply", spend, fill: summary ? 0 : fill } : undefined;
}

export function errorOf({ name, data }: Failure): ApiError {
  const text = data?.message ?? name;
  if (name === "ContextOverflowError") return { cause: "too-long", text };
  if (name === "ProviderAuthError") return { cause: "login", text };
  if (/^(\w+: )?Model not found/.test(text)) return { cause: "model", text };
  return { cause: name === "APIError" ? causeOf(data?.statusCode, text) : "rejected", text };
}

/** OpenCode would retry without end. Its first retry is left to it, unless that is far off. */
export function errorInRetry({ attempt, message: text, next }: Retry): ApiError | undefined {
  if (next > Date.now() + LONGEST_BACKOFF_MS) return { cause: "limit", text, resetsAt: next };
  if (attempt < 2) return undefined;
  return { cause: /limit|quota|too many requests/i.test(text) ? "limit" : "overload", text };
}
