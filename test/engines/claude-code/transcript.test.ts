import fc from "fast-check";
import { expect, test } from "vitest";
import { parseSignal } from "../../../harness/engines/claude-code/hooks.ts";
import { look } from "../../../harness/engines/claude-code/presence.ts";
import { parseLine } from "../../../harness/engines/claude-code/transcript.ts";
import { apiError, reply, result } from "../../support/transcript.ts";

const parse = (row: unknown) => parseLine(JSON.stringify(row));

test.each([
  [
    { error: "rate_limit", apiErrorStatus: 429, quotaLimits: { resetsAt: 1_800_000_000 } },
    { cause: "limit", resetsAt: 1.8e12 },
  ],
  [{ error: "rate_limit" }, { cause: "limit", resetsAt: undefined }],
  [{ error: "authentication_failed" }, { cause: "login" }],
  [{ error: "server_error", apiErrorStatus: 529 }, { cause: "overload" }],
  [{ error: "something_new" }, { cause: "overload" }],
  [{ error: "billing_error" }, { cause: "account" }],
  [{ error: "invalid_request", apiError: "prompt_too_long" }, { cause: "too-long" }],
])("an API error is classified by its fields: %o", (fields, error) => {
  expect(parse(apiError(fields))).toMatchObject([{ kind: "error", error }]);
});

test("a tool result that speaks of limits is no error", () => {
  expect(
    parse(result("a", JSON.stringify(apiError({ error: "rate_limit" }, "You've hit your limit")))).map(
      ({ kind }) => kind,
    ),
  ).toEqual(["result"]);
});

test("only a person's prompt counts as typed", () => {
  const prompt = (kind, content = "Do it.") => parse({ type: "user", origin: { kind }, message: { content } }).length;
  expect([
    prompt("human"),
    prompt("peer"),
    prompt("task-notification"),
    prompt("human", "<command-name>/clear"),
  ]).toEqual([1, 0, 0, 0]);
});

test("no line makes the parser throw, whatever its fields hold", () => {
  const any = fc.jsonValue({ maxDepth: 2 });
  const block = fc.oneof(
    any,
    fc.record({
      type: fc.constantFrom("text", "tool_use", "tool_result"),
      name: fc.constantFrom("TodoWrite", "TaskUpdate", "Bash"),
      text: any,
      content: any,
      input: fc.oneof(any, fc.record({ todos: fc.array(any), command: any })),
    }),
  );
  const message = fc.oneof(
    any,
    fc.record({
      content: fc.oneof(any, fc.array(block)),
      usage: fc.oneof(any, fc.record({ iterations: fc.array(any), input_tokens: any })),
    }),
  );
  const row = fc.record(
    {
      type: fc.constantFrom("user", "assistant"),
      message,
      attachment: any,
      timestamp: any,
      isApiErrorMessage: fc.boolean(),
      origin: any,
    },
    { requiredKeys: ["type", "message"] },
  );
  fc.assert(
    fc.property(
      fc.oneof(
        row.map((each) => JSON.stringify(each)),
        fc.json(),
        fc.string(),
      ),
      (line) => parseLine(line).every(({ at }) => Number.isFinite(at)),
    ),
  );
  expect(parse(reply(1000))).toMatchObject([{ kind: "reply", fill: 1000 }]);
});

test("both forms of the hook give the same step, for any tool input and result", () => {
  const from = { session_id: "s", transcript_path: "t" };
  fc.assert(
    fc.property(fc.jsonValue(), fc.jsonValue(), (tool_input, tool_response) => {
      const call = { tool_name: "Bash", tool_input, tool_response };
      const batch = parseSignal({ ...from, hook_event_name: "PostToolBatch", tool_calls: [call] }, 0);
      expect(parseSignal({ ...from, hook_event_name: "PostToolUse", ...call }, 0)).toEqual({
        ...batch,
        event: "PostToolUse",
        batch: false,
      });
    }),
  );
});

test("a screen is an empty prompt only when its box is empty, whatever was printed above", () => {
  const rule = "─".repeat(40);
  const screen = (above, box) => ({ text: [above, rule, box, rule, "  hints"].join("\n"), inUse: false });
  fc.assert(
    fc.property(
      fc.oneof(fc.string(), fc.constant(`${rule}\n❯\n${rule}\nEnter to confirm`)),
      fc.stringMatching(/^[a-z]+$/),
      (above, draft) => {
        expect([look(screen(above, "❯")), look(screen(above, `❯ ${draft}`)), look(screen(above, "!"))]).toEqual([
          "empty-prompt",
          "draft",
          "draft",
        ]);
      },
    ),
  );
  for (const options of ["❯ No, exit\n  Yes", "❯ Yes\n  No, exit"]) {
    expect(look({ text: `${rule}\n${options}\nenter to confirm`, inUse: false })).toBe("dialog");
  }
});
