import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { engine as codex } from "../../harness/engines/codex/index.ts";
import { scratch } from "../support/setup.ts";

const timestamp = new Date(2027, 0, 4, 11).toISOString();
const row = (type: string, payload: object) => JSON.stringify({ timestamp, type, payload });
const usage = (input_tokens: number) =>
  row("token_usage_record", { usage: { input_tokens, cached_input_tokens: 900, output_tokens: 5 } });
const errorOf = (message: string, codex_error_info: unknown) =>
  (codex.parseLine(row("event_msg", { type: "task_complete", error: { message, codex_error_info } }))[0] as any).error;

test("the fill is the last request's, and unknown after a compaction", () => {
  const started = row("event_msg", { type: "task_started", model_context_window: 190_000 });
  const quoted = row("response_item", { type: "message", content: usage(7) });
  const lines = [started, usage(1000), usage(5000), quoted];
  const folder = scratch({ a: `${lines.join("\n")}\n`, b: `${[...lines, row("compacted", {})].join("\n")}\n` });
  expect(codex.readFill(join(folder, "a")).reading).toMatchObject({ tokens: 5000, window: 190_000 });
  expect(codex.readFirstFill(join(folder, "a"))).toBe(1000);
  expect(codex.readFill(join(folder, "b")).reading.tokens).toBeNull();
});

test("failures are told apart, and a reset is read from its words", () => {
  expect(errorOf("Try again at 12:02 PM.", "usage_limit_exceeded").resetsAt).toBe(+new Date(2027, 0, 4, 12, 3));
  expect(errorOf("Try again at Jan 9th, 2027 1:00 AM.", "usage_limit_exceeded").resetsAt).toBe(
    +new Date(2027, 0, 9, 1, 1),
  );
  expect(errorOf("Try again later.", "usage_limit_exceeded")).toMatchObject({ cause: "limit", resetsAt: undefined });
  for (const text of ["Quota exceeded. Check your plan and billing details.", "Your workspace is out of credits."]) {
    expect(errorOf(text, "usage_limit_exceeded").cause).toBe("account");
  }
  expect(errorOf("", "context_window_exceeded").cause).toBe("too-long");
  expect(errorOf("unexpected status 401 Unauthorized", "other").cause).toBe("login");
  expect(errorOf("", { response_too_many_failed_attempts: { http_status_code: 429 } }).cause).toBe("limit");
  expect(errorOf("", { http_connection_failed: { http_status_code: null } }).cause).toBe("overload");
});

test("a row of any shape gives entries or none", () => {
  const any = fc.jsonValue({ maxDepth: 2 });
  const optional = (shape: object) => fc.record(shape, { requiredKeys: [] });
  const kinds = ["UserMessage", "CommandExecution", "McpToolCall", "FileChange", "HookPrompt"];
  const item = optional({ type: fc.constantFrom(...kinds), content: any, command: any, changes: any, result: any });
  const types = fc.constantFrom("item_completed", "message", "function_call_output", "task_complete");
  const payload = optional({
    type: types,
    item,
    usage: any,
    output: any,
    error: fc.oneof(any, optional({ message: any })),
  });
  fc.assert(
    fc.property(fc.constantFrom("token_usage_record", "event_msg"), payload, (type, given) =>
      codex.parseLine(row(type, given)).every(({ at }) => at > 0),
    ),
  );
});
