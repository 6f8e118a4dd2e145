import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { delay, until } from "../support/wait.ts";

const SUBSCRIPTION = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "sk-ant-oat01-scripted" };
/** $20 on the default model. */
const DEAR = { input_tokens: 10, server_tool_use: { web_search_requests: 2000 } };

test("by default $100 a day stops a sleeper's subagent at the request that spends it, and `off` lifts that", async () => {
  let looping = true;
  const script = ({ subagent, step }) =>
    subagent && looping ? { ...bash(`echo ${step}`), usage: DEAR, delayMs: step ? 0 : 1500 } : undefined;
  const rig = await setUp({ script });
  rig.play(call("Agent", { prompt: "Loop.", description: "loop" }));
  expect(await rig.start()).toMatch(/\$100 a day.*budget\.daily off/);
  await until(async () => (await rig.agent()).reason?.startsWith("waiting for") || rig.model.requests.length > 4);
  expect(await rig.agent()).not.toMatchObject({ state: "asleep" });
  expect((await rig.reach("paused")).reason).toContain("daily budget of $100.00 is spent");
  await delay(500);
  expect(rig.model.requests.filter(({ subagent }) => subagent)).toHaveLength(5);
  looping = false;
  await rig.cli("config", "set", "budget.daily", "off");
  expect(await rig.cli("send", "--wait", "Go on.")).toMatch(/^Answer/);
});

test("on a subscription, only fast mode counts against the default budget", async () => {
  const reset = String(Math.ceil(Date.now() / 1000) + 9999);
  const unified = { status: "allowed", "5h-utilization": "0.1", "5h-reset": reset };
  const headers = Object.fromEntries(
    Object.entries(unified).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, value]),
  );
  const rig = await setUp({ env: SUBSCRIPTION });
  const step = (speed) => ({
    ...bash("sleep 0.2"),
    headers,
    usage: { speed, server_tool_use: { web_search_requests: 12_000 } },
  });
  rig.play({ ...bash("sleep 1.5"), headers }, step("standard"));
  await rig.asleep();
  const { total, budgets } = await rig.json("usage");
  expect([Math.floor(total.cost), budgets[0].spent]).toEqual([120, 0]);
  rig.play(step("fast"));
  await rig.cli("send", "Hurry.");
  expect((await rig.reach("paused")).reason).toContain("daily budget");
});

test("an empty account keeps the conversation, and is named", async () => {
  let error;
  const rig = await setUp({ env: { CLAUDE_CODE_MAX_RETRIES: "0" }, script: () => error && { error } });
  const { sessionId } = await rig.asleep();
  for (const [shown, status, type, message, details] of [
    ["Credit balance", 400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."],
    ["specified API", 400, "invalid_request_error", "You have reached your specified API usage limits."],
    ["Payment", 402, "billing_error", "Payment is due."],
    ["No more", 429, "rate_limit_error", "No more.", { error_code: "enforced_spend_limit_reached" }],
    ["disabled organization", 400, "invalid_request_error", "This organization has been disabled."],
  ]) {
    error = { status, type, fields: { message, details } };
    await rig.api("resume");
    await rig.explained(until(async () => (await rig.agent()).reason?.includes(shown)));
    expect(await rig.agent()).toMatchObject({ cause: "account", generation: 1, sessionId });
  }
  error = undefined;
  await rig.api("resume");
  await rig.reach("asleep", 1);
});

test("a predecessor is asked on the agent's own account and settings, and counts even with no answer", async () => {
  const declined = "sk-ant-a-key-that-the-owner-declined";
  const rig = await setUp({
    env: { ...SUBSCRIPTION, ANTHROPIC_API_KEY: declined },
    config: { agent: { settings: { env: { ANTHROPIC_CUSTOM_HEADERS: "x-team: blue" } } } },
    script: ({ news }) =>
      news.includes("Slow?") ? { delayMs: 60_000 } : news.includes("Quick?") ? { text: "Yes." } : undefined,
  });
  const state = join(rig.claudeConfig, ".claude.json");
  const customApiKeyResponses = { approved: [], rejected: [declined.slice(-20)] };
  rig.write(state, JSON.stringify({ ...JSON.parse(rig.read(state)), customApiKeyResponses }));
  await rig.asleep();
  await rig.handOff();
  const counted = async () => (await rig.api("usage")).total;
  await until(async () => (await counted()).messages === rig.model.requests.length);
  expect(await rig.api("ask_predecessor", { question: "Quick?" })).toMatchObject({ answer: "Yes." });
  const { headers } = await rig.heard("Quick?");
  expect([headers["x-api-key"], headers.authorization, headers["x-team"]]).toEqual([
    undefined,
    "Bearer sk-ant-oat01-scripted",
    "blue",
  ]);
  const before = await counted();
  expect(before).toMatchObject({ messages: rig.model.requests.length, output: 50 * rig.model.requests.length });
  await expect(rig.api("ask_predecessor", { question: "Slow?", timeoutSeconds: 2 })).rejects.toThrow(
    "no answer within 2s",
  );
  expect((await counted()).cacheWrite - before.cacheWrite).toBeGreaterThanOrEqual(20_000);
});
