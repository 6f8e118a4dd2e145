import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { engine as claudeCode } from "../../../harness/engines/claude-code/index.ts";
import { record, todosOf } from "../../../harness/relay/record/recorder.ts";
import { openHome, scratch } from "../../support/setup.ts";
import { jsonl, reply, result } from "../../support/transcript.ts";

const origin = { agent: "main", generation: 1, engine: claudeCode };

test("spend counts each message once and includes subagents, and a line is recorded once however it arrives", async () => {
  const home = openHome();
  const blocks = ["One", "Two", "Three"].map((text) =>
    reply(100_602, { id: "same", content: [{ type: "text", text }] }),
  );
  const text = jsonl(...blocks, result("a", "x".repeat(200_000)));
  const folder = scratch({
    "s.jsonl": text.slice(0, 700),
    "s/subagents/agent-a.jsonl": jsonl(reply(10_602, { isSidechain: true })),
  });
  const path = join(folder, "s.jsonl");
  await record(home, origin, path);
  appendFileSync(path, text.slice(700));
  for (const each of [path, path, ...claudeCode.subagentTranscripts(path)]) await record(home, origin, each);
  const { total, days, sessions } = await home.verb("usage");
  expect(total).toMatchObject({ messages: 2, cacheRead: 110_000, output: 100 });
  expect(total.cost).toBeCloseTo((4 * 4 + 100 * 20 + 1200 * 5 + 110_000 * 0.2) / 1e6);
  expect([days.length, sessions[0].name]).toEqual([1, "main 1"]);
  expect(home.events.latest("main", "said", 9)).toHaveLength(3);
  expect(home.events.latest("main", "result", 9)[0].data.text.length).toBeLessThan(33_000);
});

test("todos made with the task tools are followed", async () => {
  const home = openHome();
  const created = (id, subject) => ({ ...result(id, `Task #${id} created`), toolUseResult: { task: { id, subject } } });
  const completed = reply(1000, {
    content: [{ type: "tool_use", id: "c", name: "TaskUpdate", input: { taskId: "1", status: "completed" } }],
  });
  await record(home, origin, join(scratch({ t: jsonl(created("1", "Saw"), created("2", "Sand"), completed) }), "t"));
  expect(todosOf(home, origin)).toEqual([
    { id: "1", text: "Saw", open: false },
    { id: "2", text: "Sand", open: true },
  ]);
});
