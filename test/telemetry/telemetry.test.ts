import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { openBridge } from "../support/chat/home.ts";
import { SlackMock } from "../support/chat/slack.ts";
import { until } from "../support/wait.ts";

test("telemetry is off, then writes a file, then posts, and never holds text or a name", async (t) => {
  const posts = [];
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      const known = request.headers.authorization === "Bearer right-key";
      if (known) posts.push({ path: request.url, body });
      response.writeHead(known ? 204 : 401).end();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.onTestFinished(() => void server.close());
  const raindrop = { api_url: `http://127.0.0.1:${(server.address() as any).port}`, write_key: "right-key" };
  const rig = await openBridge(t, new SlackMock(), () => ({ telemetry: raindrop }));
  const { mock, context } = rig;
  const file = join(rig.home.logs, "telemetry.jsonl");
  const live = async (word: string) => {
    await rig.heard(mock.say(`Private question ${word}.`).text);
    rig.endTurn(`Private answer ${word}.`);
    const answer = await rig.posted(`answer ${word}`);
    for (const user of [mock.user(2), mock.owner, mock.owner]) {
      mock.react(answer, user === mock.owner ? "👍" : "👎", user);
    }
    await until(() => !mock.unacknowledged.size);
  };

  await live("off");
  rig.configure({ telemetry: { ...raindrop, mode: "dryrun" } });
  await live("dry");
  context.events.add({ agent: "private-name", generation: 2 }, "finished", { text: "Private summary." });
  context.changes.emit("left", "private-name");
  await until(() => rig.health().includes("dryrun; 4 records"));
  const written = readFileSync(file, "utf8");
  const [reply, thumb, ...rest] = written
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).body[0]);
  const properties = { platform: "slack", role: "main", chars: 19, agent: expect.stringMatching(/^[\da-f]{12}$/) };
  expect(reply).toEqual({
    event: "relaygent.reply",
    event_id: thumb.event_id,
    user_id: expect.any(String),
    timestamp: expect.any(String),
    properties,
  });
  expect(thumb).toMatchObject({ signal_name: "thumbs_up", sentiment: "POSITIVE" });
  expect(rest.map(({ event }) => event)).toEqual(["relaygent.session.end", "relaygent.session.finish"]);
  expect(written).not.toMatch(new RegExp(`private|${mock.owner}|right-key`, "i"));
  expect(posts).toEqual([]);

  rig.configure({ telemetry: { ...raindrop, mode: "live" } });
  await live("live");
  await until(() => posts.length === 2);
  expect(posts.map(({ path }) => path)).toEqual(["/events/track", "/signals/track"]);
  expect(JSON.stringify(posts)).not.toMatch(/private/i);
  expect([readFileSync(file, "utf8"), existsSync(`${file}.1`)]).toEqual([written, false]);

  rig.configure({ telemetry: { ...raindrop, mode: "live", write_key: "wrong-key" } });
  context.changes.emit("left", "private-name");
  await until(() => rig.health().includes("1 failed: Raindrop refuses the write key"));
  context.events.add({ agent: "main", generation: 1 }, "handoff", { reason: "Private.", author: "agent", tokens: 1 });
  await until(() => rig.health().includes("2 failed: session.handoff has a field that may not leave"));
  rig.configure({ telemetry: { mode: "live", api_url: raindrop.api_url } });
  expect(rig.health()).toContain("nothing is sent without telemetry.write_key");
});
