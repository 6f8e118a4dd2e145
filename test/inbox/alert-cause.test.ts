import { expect, test } from "vitest";
import { causeOf } from "../../harness/inbox/alert-cause.ts";

test.each([
  ["storage", { kind: "storage", agents: [] }],
  ["kb:push", { kind: "kb", agents: [] }],
  ["veto:ada", { kind: "veto", agents: ["ada"] }],
  ["veto:finished", { kind: "veto", agents: ["finished"] }],
  ["agent:ada:finished", { kind: "agent", agents: ["ada"], state: "finished" }],
  ["chatter:ada:main", { kind: "chatter", agents: ["ada", "main"] }],
  ["node:attic:agent:ada:paused", { kind: "node", agents: [], state: "paused" }],
])("the cause of %s", (key, cause) => {
  expect(causeOf(key)).toEqual(cause);
});
