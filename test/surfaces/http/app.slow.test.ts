import { request } from "node:http";
import { expect, test } from "vitest";
import { bash } from "../../support/rig.ts";
import { setUp } from "../../support/setup.ts";

test("every route is behind the token, Host and Origin checks, and an agent's token opens no owner verb", async () => {
  const rig = await setUp({ config: { daemon: { port: 0, allowed_hosts: ["box.example"] } } });
  rig.play(bash("echo $RELAYGENT_TOKEN"));
  await rig.asleep();
  const agentToken = /rlg_\S+/.exec(rig.model.requests[1].news)[0];
  const { url } = rig.daemon();
  const post = (path, headers = {}, body = "{}") =>
    new Promise<{ status: number; text: string }>((resolve, reject) => {
      const all = {
        authorization: `Bearer ${rig.token()}`,
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
        ...headers,
      };
      const read = async (response) =>
        resolve({ status: response.statusCode, text: (await response.toArray()).join("") });
      request(url + path, { method: "POST", headers: all, agent: false }, (response) => void read(response))
        .on("error", reject)
        .end(body);
    });
  const status = async (...args: Parameters<typeof post>) => (await post(...args)).status;

  for (const path of ["/api/status", "/mcp", "/hook", "/"]) {
    expect(await status(path, { authorization: "" })).toBe(401);
    expect(await status(path, { authorization: "Bearer wrong" })).toBe(401);
    expect(await status(path, { host: "elsewhere.example" })).toBe(403);
    for (const origin of ["https://elsewhere.example", "null", "http://127.0.0.1:1"]) {
      expect(await status(path, { origin })).toBe(403);
    }
  }
  expect(await status("/api/status", { origin: url })).toBe(200);
  expect(await status("/api/status", { host: "box.example:8080", origin: "https://box.example" })).toBe(200);
  expect(await status("/api/send", {}, "{")).toBe(400);
  expect(await post("/api/send", {}, '{"txt":"x"}')).toMatchObject({
    status: 400,
    text: expect.stringContaining("text: "),
  });
  expect(await status("/api/constructor")).toBe(404);
  expect(await status("/api/send", { "content-length": String(100 << 20) }, "")).toBe(413);
  expect([await status("/hook"), await status("/api/finish")]).toEqual([403, 403]);

  const asAgent = { authorization: `Bearer ${agentToken}` };
  for (const verb of ["send", "pin", "approve", "answer", "accept_intent", "resume", "stop"]) {
    expect(await status(`/api/${verb}`, asAgent)).toBe(403);
  }
  const tools = await post("/mcp", asAgent, JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" }));
  expect(tools.text).toContain('"name":"finish"');
  expect(tools.text).not.toMatch(/"name":"(pin|approve|send)"/);
});
