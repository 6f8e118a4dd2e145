import { expect, test } from "vitest";
import { sendAlert } from "../../harness/chat/notices.ts";
import { agentView } from "../../harness/chat/views.ts";
import { agentsView } from "../../harness/cli/views/fleet.ts";
import { statusView } from "../../harness/cli/views/relay.ts";
import { parseConfig } from "../../harness/config/load.ts";
import { finishedText } from "../../harness/relay/state.ts";

test("an agent of an older node, which has no goal, is shown with its word marked as its own", () => {
  const agent: any = { name: "main@lab", state: "finished", reason: "verified", context: { limit: 1 }, unread: 0 };
  const status: any = { agents: [agent], alerts: [], parts: [], quota: [], indexing: null, project: "", home: "" };
  for (const text of [statusView(status), agentsView([agent]), agentView(agent)]) {
    expect(text).toMatch(/it says\W+verified/i);
    expect(text.match(/verified/g)).toHaveLength(1);
  }
});

test.each([
  ["verified", "✅"],
  ["unverified", "⚠️"],
  ["given-up", "⚠️"],
])("the notice of a goal that is %s begins with %s, whatever the agent says", (verdict, mark) => {
  const sent: string[] = [];
  const config = parseConfig("telegram: { bot_token: '1:a', allow_from: ['1'] }", "config", {});
  const rest: any = { verdict: `${verdict} (no criteria)\nA note`, reason: "main has finished: verified (all)" };
  const alert: any = { key: "agent:main:finished", text: finishedText("main", rest), raisedAt: 1 };
  sendAlert({ config, outbox: { say: (_, text) => sent.push(text) } } as any, alert);
  expect(sent.map((text) => text.split("\n\n"))).toEqual([
    [`${mark} main has finished: ${verdict} (no criteria)`, "- A note", expect.stringMatching(/^It says/)],
  ]);
});
