import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Reply } from "../../harness/demo/model.ts";
import { letterWanted, writeLetter } from "../../harness/demo/worker.ts";
import { bash } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { delay } from "../support/wait.ts";

const enginesOf = async (rig) => (await rig.api("history")).map(({ engine }) => engine);

test("handoff --engine carries the letter across, keeps each model with its engine, and refuses one that cannot run", async () => {
  const rig = await setUp({
    config: { agent: { model: "claude-opus-4-6" }, spawn: { commands: { opencode: "nowhere" } } },
  });
  await rig.asleep("Build the boat.");
  const refused = await rig.run(["handoff", "--engine", "opencode"]);
  expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("npm install -g opencode-ai") });

  rig.play((request) => ({ tools: [writeLetter(letterWanted(request), "Caulk the hull.")] }), { text: "Written." });
  const first = await rig.handOff("--engine", "codex", "--model", "gpt-6-sol");
  expect(first).toMatchObject({ api: "responses", model: "gpt-6-sol" });
  expect(first.news).toMatch(/You run unattended[\s\S]*Build the boat[\s\S]*Caulk the hull/);
  expect(await rig.handOff()).toMatchObject({ api: "responses", model: "gpt-6-sol" });
  expect((await rig.json("ask-predecessor", "Caulk?")).why).toBe("was on Codex, which cannot be asked");
  expect(await rig.handOff("--engine", "claude-code")).toMatchObject({ api: "messages", model: "claude-opus-4-6" });
  expect(await enginesOf(rig)).toEqual(["claude-code", "codex", "codex", "claude-code"]);
  expect(await rig.alerts()).toEqual([]);

  expect((await rig.run(["spawn", "--engine", "opencode", "Row."])).stderr).toContain("npm install -g opencode-ai");
  expect(await rig.json("spawn", "--engine", "pi", "Row the boat.")).toMatchObject({ engine: "pi" });
  expect((await rig.heard("Row the boat.")).api).toBe("chat");
});

test("at a limit or an outage the work goes down the list of fallbacks, with the same permissions, and comes back", async () => {
  const failing: Record<string, Reply["error"]> = {};
  const rig = await setUp({
    env: { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "sk-ant-oat01-scripted" },
    config: { agent: { fallback: ["codex", "opencode", "pi"], fallback_after: "3s", allow: ["Bash(echo *)"] } },
    script: ({ api, tools }) => {
      const error = failing[tools.includes("todowrite") ? "opencode" : api];
      return error && { error };
    },
  });
  rig.play(bash("echo last-step-on-claude"));
  await rig.asleep();

  const reset = Math.ceil(Date.now() / 1000) + 10;
  const limit = { status: "rejected", reset, "representative-claim": "five_hour" };
  const headers = Object.entries(limit).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, String(value)]);
  failing.messages = { status: 429, type: "rate_limit_error", headers: Object.fromEntries(headers) };
  rig.play(bash("touch forbidden.txt"));
  await rig.cli("send", "Paint it blue.");
  const { api, news } = await rig.firstRequestOf(2);
  delete failing.messages;
  expect(api).toBe("responses");
  expect(news).toContain("last-step-on-claude");
  expect(news).toContain("Paint it blue.");
  await rig.heard("permissions do not allow this");
  expect(await rig.alert(/goes on with Codex/)).toMatch(/Claude Code is at a limit or failing.*first handoff after/);
  await rig.reach("asleep", 2);
  expect(existsSync(join(rig.project, "forbidden.txt"))).toBe(false);

  await delay(reset * 1000 + 2500 - Date.now());
  expect((await rig.agent()).generation).toBe(2);
  expect((await rig.handOff()).api).toBe("messages");
  expect(await rig.alerts()).toEqual([]);
  expect(await rig.cli("alerts")).toContain("main is back on Claude Code.");

  // Each engine reports its limit in its own way.
  const inAnHour = reset + 3600;
  failing.messages = {
    status: 429,
    type: "rate_limit_error",
    headers: { ...Object.fromEntries(headers), "anthropic-ratelimit-unified-reset": String(inAnHour) },
  };
  failing.responses = { status: 429, type: "usage_limit_reached", fields: { resets_at: inAnHour } };
  failing.opencode = { status: 429, type: "rate_limit_error", headers: { "retry-after": "3600" } };
  rig.play({ error: { status: 500, type: "api_error" } });
  await rig.cli("send", "Paint it red.");
  await rig.reach("asleep", 6, 180_000);
  expect(await enginesOf(rig)).toEqual(["claude-code", "codex", "claude-code", "codex", "opencode", "pi"]);
  expect(await rig.alerts()).toEqual([expect.stringContaining("goes on with pi")]);
  expect((await rig.firstRequestOf(6)).news).toMatch(/Its last calls:\n- sleep[\s\S]*Paint it red/);
});

test("a missing or old engine is named by start, doctor and status, and the agent goes on", async () => {
  const rig = await setUp({
    config: { agent: { fallback: ["codex", "pi"] }, spawn: { commands: { codex: "./old-codex", pi: "nowhere" } } },
  });
  chmodSync(rig.write(join(rig.project, "old-codex"), "#!/bin/sh\necho codex-cli 0.46.0\n"), 0o755);
  const refused = await rig.run(["start", "--goal", "Go."], { env: { RELAYGENT_AGENT__ENGINE: "codex" } });
  expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("Codex 0.46.0 is too old") });
  await rig.asleep();
  await rig.alert(/pi was not found/);
  for (const command of ["status", "doctor"]) {
    expect(await rig.cli(command)).toMatch(/Codex 0\.46\.0 is too old[\s\S]*pi was not found/);
  }
});

test("a fallback from an engine with no auto mode does not gain Claude Code's", async () => {
  const rig = await setUp({
    config: {
      agent: { engine: "pi", fallback: ["claude-code"], fallback_after: "0s", permission_mode: undefined, allow: [] },
    },
    script: ({ api }) => (api === "chat" ? { error: { status: 503, type: "overloaded_error" } } : undefined),
  });
  await rig.start();
  await rig.reach("asleep", 2);
  expect(rig.screen()).toContain("accept edits on");
});
