import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { tool } from "../../harness/demo/worker.ts";
import { bash, call } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { delay, until } from "../support/wait.ts";

const SUBSCRIPTION = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "sk-ant-oat01-scripted" };
const NO_RETRIES = { CLAUDE_CODE_MAX_RETRIES: "0" };
const inSeconds = (seconds) => Math.ceil(Date.now() / 1000) + seconds;
const limitHeaders = (fields) =>
  Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, String(value)]),
  );

function recordAlerts(rig) {
  const file = join(rig.root, "alerts");
  rig.hook("on-alert", `echo "$RELAYGENT_STATE $RELAYGENT_KEY" >> ${file}`);
  return () => (existsSync(file) ? rig.read(file).trim().split("\n") : []);
}

describe("API errors", () => {
  test("overload is retried without an alert, and the message is still answered", async () => {
    const rig = await setUp({ env: NO_RETRIES });
    await rig.asleep();
    rig.play({ error: { status: 529, type: "overloaded_error" } }, { error: { status: 500, type: "api_error" } });
    expect(await rig.cli("send", "--wait", "Hello.")).toMatch(/^Answer/);
    expect(await rig.json("alerts")).toEqual([]);
  });

  test("a usage limit parks the agent until the reset, and it is resumed once", async () => {
    const rig = await setUp({ env: SUBSCRIPTION });
    const alerts = recordAlerts(rig);
    await rig.asleep();
    const reset = inSeconds(5);
    const headers = limitHeaders({ status: "rejected", reset, "representative-claim": "five_hour" });
    rig.play({ error: { status: 429, type: "rate_limit_error", headers: { ...headers, "retry-after": "3600" } } });
    await rig.cli("send", "First.");
    expect((await rig.reach("blocked")).reason).toContain("usage limit");
    await rig.cli("send", "Second.");
    await rig.heard("Second.");
    expect(Date.now()).toBeGreaterThan(reset * 1000);
    await rig.reach("asleep");
    expect(rig.model.requests).toHaveLength(5);
    expect(rig.screen()).not.toContain("Continuing");
    await until(() => alerts().length === 2);
    expect(alerts()).toEqual(["raised agent:main:limit", "cleared agent:main:limit"]);
    expect((await rig.json("report")).time.limited).toBeGreaterThan(2000);
  });

  test("an expired login alerts once, also on the desktop, and keeps the queue", async () => {
    let expired = true;
    const rig = await setUp({
      env: NO_RETRIES,
      script: () => (expired ? { error: { status: 401, type: "authentication_error" } } : undefined),
    });
    const alerts = recordAlerts(rig);
    rig.hook("desktop", `echo "$*" >> ${rig.root}/desktop`);
    for (const name of ["notify-send", "osascript"]) {
      symlinkSync(join(rig.home, "hooks/desktop"), join(rig.root, "bin", name));
    }
    await rig.start();
    expect((await rig.reach("blocked")).reason).toContain("/login");
    await rig.cli("send", "Waiting.");
    const made = rig.model.requests.length;
    await rig.cli("restart");
    await delay(2000);
    expect(rig.model.requests).toHaveLength(made);
    await rig.cli("resume");
    await until(async () => rig.model.requests.length > made && (await rig.agent()).reason.includes("Next try"));
    expired = false;
    await rig.cli("resume");
    await until(async () => (await rig.api("inbox"))[0].receipt === "answered" && alerts().length === 2);
    expect(alerts()).toEqual(["raised agent:main:login", "cleared agent:main:login"]);
    await until(() => /not signed in.*\n.*Cleared/.test(rig.read(join(rig.root, "desktop"))));
  });
});

describe("guards", () => {
  test("one call repeating with the same result pauses the agent within its turn", async () => {
    const rig = await setUp({ script: () => bash("echo same") });
    await rig.start();
    expect((await rig.reach("paused")).reason).toContain("same result 20 times in a row (Bash echo same)");
    await delay(500);
    expect([rig.model.requests.length, rig.timesHeard("at 20 you are paused")]).toEqual([20, 1]);
    await rig.alert(/is paused/);
  });

  test.each(["http", "script"])("a denied call that repeats is stopped with the %s hook", async (hook) => {
    const script = () => ({ ...bash("touch denied"), delayMs: 100 });
    const rig = await setUp({ script, config: { agent: { allow: [] }, relay: { hook }, guards: { repeats: 5 } } });
    await rig.start();
    await rig.reach("paused");
    await until(() => performance.now() - rig.model.requests.at(-1).at > 2000, "the requests to stop");
  });

  test("going back to sleep after each of many messages is no loop", async () => {
    const rig = await setUp({ config: { guards: { repeats: 3 } } });
    await rig.asleep();
    for (let count = 0; count < 5; count++) await rig.cli("send", "--wait", "Anything new?");
    await rig.reach("asleep");
  });

  test("a subagent that repeats itself is stopped too", async () => {
    const rig = await setUp({
      config: { guards: { repeats: 5 } },
      script: ({ subagent }) => (subagent ? bash("echo same") : undefined),
    });
    rig.play(call("Agent", { prompt: "Loop.", description: "loop" }));
    await rig.start();
    await rig.reach("paused");
    await delay(1000);
    expect(rig.model.requests.filter(({ subagent }) => subagent)).toHaveLength(5);
  });

  test("five generations in a row that change no file pause the agent; a change starts the count again", async () => {
    const rig = await setUp();
    await rig.asleep();
    await rig.handOff();
    rig.play(bash("touch progress"));
    await rig.cli("send", "--wait", "Work.");
    for (let count = 0; count < 5; count++) await rig.handOff();
    await rig.cli("handoff");
    expect((await rig.reach("paused", 8)).reason).toBe("5 generations in a row changed no file");
  });

  test("a spent budget, subagents included, pauses the agent after a letter, and resume overrides it", async () => {
    // Spent any earlier, the letter would be asked for in the request that the second move answers.
    const hasMoved = () => rig.model.requests.some(({ subagent, step }) => !subagent && step > 0);
    const script = async ({ subagent }) => (subagent ? (await until(hasMoved), { tokens: 300_000 }) : undefined);
    const rig = await setUp({ script, config: { budget: { daily: 0.05 } } });
    rig.play({ tools: [tool("Agent", { prompt: "Read a lot.", description: "read" })] }, bash("sleep 2 | cat"));
    await rig.start();
    expect(await rig.reach("paused", 2)).toMatchObject({
      pid: null,
      reason: expect.stringMatching(/daily budget of \$0\.05 is spent; resumes .* 00:00/),
    });
    expect((await rig.json("history"))[0]).toMatchObject({ reason: "budget", author: "agent" });
    expect(await rig.cli("usage")).toMatch(/By agent\n +main +\d+.*\$0\.0\d[\s\S]*of the daily budget/);
    await rig.cli("resume");
    await rig.cli("send", "--wait", "Go on.");
    await rig.reach("asleep", 2);
  });

  test("a subscription's quota alerts once at each mark, pauses at 90%, and resumes at the reset", async () => {
    let used = 0.81;
    let reset = inSeconds(600);
    const script = ({ step }) => ({
      ...bash(`sleep 0.5; echo ${step}`),
      headers: limitHeaders({
        status: "allowed",
        "5h-utilization": used,
        "5h-reset": reset,
        "7d-utilization": 0.1,
        "7d-reset": inSeconds(9999),
      }),
    });
    const rig = await setUp({ env: SUBSCRIPTION, script });
    const alerts = recordAlerts(rig);
    await rig.start();
    await rig.alert(/80% of the 5-hour quota/);
    await rig.cli("restart");
    [used, reset] = [0.96, inSeconds(6)];
    expect((await rig.reach("paused")).reason).toContain("96% of the 5-hour quota");
    expect(await rig.cli("status")).toContain("96% of the 5-hour window");
    await rig.reach("working");
    expect(Date.now()).toBeGreaterThan(reset * 1000);
    expect(alerts().filter((line) => line.startsWith("raised quota"))).toEqual([
      "raised quota:5-hour:80",
      "raised quota:5-hour:95",
    ]);
  });
});

test("before a long sleep a large session writes its letter and exits, and it wakes small", async () => {
  const rig = await setUp();
  rig.play(
    bash("true"),
    { ...call("sleep", { reason: "the tide", until: "in 7h" }), tokens: 130_000 },
    { text: "Good night." },
  );
  await rig.start();
  expect(await rig.reach("asleep", 2)).toMatchObject({ pid: null, reason: expect.stringContaining("the tide") });
  await until(async () => (await rig.processes()).length === 2 && rig.panes().length === 1);
  expect(new Set(rig.model.requests.map(({ session }) => session)).size).toBe(1);
  await rig.cli("send", "Morning.");
  expect(await rig.heard(/The letter of generation 1[\s\S]*Morning\./)).toMatchObject({ step: 0 });
});
