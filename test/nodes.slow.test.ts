import { expect, test, vi } from "vitest";
import { Directory } from "../harness/nodes/directory.ts";
import { MessageSync } from "../harness/nodes/message-sync.ts";
import { openHome } from "./support/setup.ts";
import { until } from "./support/wait.ts";

vi.mock("../harness/lib/backoff.ts", () => ({ backoffMs: () => 1 }));

const alertsOf = (home) => home.alerts.open().map(({ text }) => text);

test("messages that the server keeps refusing raise an alert, and go when it takes them", async () => {
  const home = openHome();
  const sync = new MessageSync(home, home.exchange);
  const send = vi.fn().mockRejectedValue(new Error("insufficient resources"));
  sync.link = { maxBytes: 1e6, send } as any;
  home.inbox.post({ agent: "main@lab", sender: "owner", body: "Hello." });
  sync.flush();
  await until(() => alertsOf(home).length);
  expect(alertsOf(home)).toEqual([expect.stringMatching(/Messages for lab wait.*insufficient resources/)]);
  send.mockResolvedValue(undefined);
  await until(() => !sync.waiting());
  expect(alertsOf(home)).toEqual([]);
});

test("a node whose status cannot be read does not vanish unsaid", () => {
  const home = openHome();
  const directory = new Directory(home);
  const card = { running: true, owners: [], peers: [], agents: [], alerts: [], questions: [], rooms: [], notes: "" };
  directory.take("lab", { ...card, peers: "of another version" }, Date.now());
  expect(alertsOf(home)).toEqual([expect.stringMatching(/lab is left out.*same version/)]);
  directory.take("lab", card, Date.now());
  expect([alertsOf(home), directory.nodes().length]).toEqual([[], 1]);
});
