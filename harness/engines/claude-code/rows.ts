import type { Spend } from "../engine.ts";
import { count, parseJson } from "../lines.ts";
import { fastFactorOf } from "../prices.ts";

export interface Usage {
  type?: string;
  input_tokens?: number;
  output_tokens?: number;
  cache_creation_input_tokens?: number;
  cache_read_input_tokens?: number;
  cache_creation?: { ephemeral_1h_input_tokens?: number };
  iterations?: Usage[] | null;
  speed?: string;
  inference_geo?: string;
  server_tool_use?: { web_search_requests?: number };
}

export interface Block {
  type?: string;
  id?: string;
  name?: string;
  text?: string;
  input?: Record<string, unknown>;
  tool_use_id?: string;
  content?: unknown;
  is_error?: boolean;
}

export type Hunk = Record<"oldStart" | "oldLines" | "newStart" | "newLines", number> & { lines: string[] };

/** The fields that we read from a transcript line. Any of them may be missing. */
export interface Row {
  type?: string;
  subtype?: string;
  timestamp?: string;
  isSidechain?: boolean;
  message?: { id?: string; model?: string; usage?: Usage; content?: unknown };
  promptCacheRequested?: string;
  relocatedCwd?: string;
  compactMetadata?: { postTokens?: number };
  origin?: { kind?: string };
  attachment?: { type?: string; message?: string; content?: unknown; prompt?: unknown; origin?: { kind?: string } };
  toolUseResult?: { task?: { id?: string; subject?: string }; type?: string; structuredPatch?: Hunk[] };
  isApiErrorMessage?: boolean;
  error?: string;
  apiError?: string;
  apiErrorCode?: string;
  apiErrorType?: string;
  apiErrorStatus?: number;
  quotaLimits?: { resetsAt?: number };
}

export const parseRow = parseJson<Row>;

/** The usage of a real model reply. Claude Code's own error rows have one too, all zero. */
export function usageOf(row: Row): Usage | undefined {
  const real = row.type === "assistant" && !row.isApiErrorMessage && row.message?.model !== "<synthetic>";
  return real ? row.message?.usage : undefined;
}

/** The top level adds up every iteration of a reply, so the context is that of the last one. */
export function fillOf(usage: Usage): number {
  const iterations = Array.isArray(usage.iterations) ? usage.iterations : [];
  const last = iterations.findLast((iteration) => iteration?.type === "message") ?? usage;
  return count(last.input_tokens) + count(last.cache_creation_input_tokens) + count(last.cache_read_input_tokens);
}

export function spendOf(id: string, model: string, usage: Usage): Spend {
  const isFast = usage.speed === "fast";
  return {
    id,
    model,
    input: count(usage.input_tokens),
    output: count(usage.output_tokens),
    cacheRead: count(usage.cache_read_input_tokens),
    cacheWrite: count(usage.cache_creation_input_tokens),
    cacheWriteHour: count(usage.cache_creation?.ephemeral_1h_input_tokens),
    factor: (isFast ? fastFactorOf(model) : 1) * (usage.inference_geo === "us" ? 1.1 : 1),
    fees: 0.01 * count(usage.server_tool_use?.web_search_requests),
    extra: isFast,
  };
}
