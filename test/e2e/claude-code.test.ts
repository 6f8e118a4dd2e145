import { once } from "node:events";
import { existsSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { tool } from "../../harness/demo/worker.ts";
import { keepDaemonDown } from "../support/outage.ts";
import { bash, call, type Rig } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { relaygentIn } from "../support/terminal.ts";
import { delay, until } from "../support/wait.ts";

const write = (path: string) => call("Write", { file_path: path, content: "Text.\n" });
const CRON = tool("CronCreate", { cron: "0 9 * * *", prompt: "Look at the build." });
const SHOWS = { plan: /plan mode on/, prompt: /❯\s*\n─/ };
const shown = (rig: Rig, pattern: RegExp) => rig.explained(until(() => pattern.test(rig.screen()), `${pattern}`));

async function turn(rig: Rig, ...moves: Parameters<Rig["play"]>) {
  const from = rig.model.requests.length;
  rig.play(...moves);
  await rig.cli("send", "--wait", `Turn ${from}.`);
  await rig.reach("asleep");
  return rig.model.requests
    .slice(from)
    .map(({ news }) => news)
    .join("\n");
}

test("tools that would stall or be lost are refused with a reason, in subagents and with the daemon down", async () => {
  const rig = await setUp({
    script: ({ subagent, step }) =>
      subagent && !step ? call("Monitor", { description: "Log", timeout_ms: 9000, command: "touch ran" }) : undefined,
  });
  await rig.asleep();
  const script = "export const meta = { name: 'w', description: 'w', phases: [] }\nawait agent('Look.')";
  const heard = await turn(
    rig,
    call("EnterPlanMode"),
    { tools: [CRON] },
    call("ScheduleWakeup", { delaySeconds: 60, reason: "Wait.", prompt: "Go on.", noop: false }),
    call("Workflow", { script }),
    call("Agent", { description: "Far", prompt: "Look.", isolation: "remote" }),
    write(join(rig.project, "free.txt")),
  );
  expect(heard).toMatch(/Plan mode is off([^]*Use `remind`){2}[^]*A workflow[^]*A cloud agent/);
  expect(existsSync(join(rig.project, "free.txt"))).toBe(true);
  expect(rig.model.requests.filter(({ subagent }) => subagent)).toEqual([]);

  await turn(rig, call("Agent", { description: "Near", prompt: 'Quote "isolation":"remote".' }));
  expect((await rig.heard("A monitor would be lost")).subagent).toBe(true);
  expect(existsSync(join(rig.project, "ran"))).toBe(false);
  await rig.reach("asleep");

  const from = rig.model.requests.length;
  let comeBack;
  rig.play(() => ((comeBack = keepDaemonDown(rig)), call("EnterPlanMode")));
  await rig.type("Make a plan.");
  await until(() => rig.screen().includes("hook stopped"));
  comeBack();
  await rig.heard("Plan mode is off", from);
});

test("Left and Ctrl-Z do no harm, and plan mode that a person leaves on holds nothing up", async () => {
  const rig = await setUp();
  const { pid, sessionId } = await rig.asleep();
  rig.keys("Left");
  await delay(300);
  rig.keys("Left");
  await delay(300);

  const person = relaygentIn(rig, "attach");
  await person.shows("inside another tmux");
  person.press("\x1a");
  await person.shows("cannot be suspended");
  person.press("\x02\x1aac");
  await shown(rig, /❯.ac/);
  person.press("\x1b[Db");
  await shown(rig, /❯.abc/);
  person.press("\x05\x15");
  await shown(rig, SHOWS.prompt);

  // While they are there, the plan is theirs to approve.
  await rig.type("/plan");
  await shown(rig, SHOWS.plan);
  rig.play(call("ExitPlanMode"));
  await rig.cli("send", "Plan it.");
  await rig.alert(/ExitPlanMode/);
  person.press("\x02d");
  expect(await person.exit()).toBe(0);
  rig.play(call("ExitPlanMode"), write(join(rig.project, "built.txt")));
  await rig.cli("deny", (await rig.json("questions"))[0].id);
  await until(() => existsSync(join(rig.project, "built.txt")));
  expect(await rig.reach("asleep")).toMatchObject({ pid, sessionId });

  rig.keys("C-z");
  await delay(1000);
  await shown(rig, SHOWS.prompt);
});

test("agent.permission_mode plan rests and hands off unasked, and leaves the project to the owner's approval", async () => {
  const rig = await setUp({ config: { agent: { permission_mode: "plan" } } });
  await rig.asleep();
  expect((await rig.handOff()).news).toContain("Carry on.");

  symlinkSync(rig.project, join(rig.kb, "link"));
  rig.play(write(join(rig.kb, "link/early.md")), call("ExitPlanMode"), write(join(rig.project, "built.txt")));
  await rig.cli("send", "Build it.");
  await rig.alert(/early\.md/);
  await rig.cli("deny", (await rig.json("questions"))[0].id);
  await rig.alert(/ExitPlanMode/);
  await rig.cli("approve", (await rig.json("questions"))[0].id);
  await until(() => existsSync(join(rig.project, "built.txt")));
  expect(existsSync(join(rig.project, "early.md"))).toBe(false);
});

test("a proxy in Claude Code's settings gets none of our calls, and the user's exemptions stay", async () => {
  const received: string[] = [];
  const proxy = createServer((socket) =>
    socket.once("data", (data) => (received.push(String(data)), socket.destroy())),
  );
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const url = `http://127.0.0.1:${(proxy.address() as { port: number }).port}`;
  const rig = await setUp({ config: { agent: { settings: { env: { ALL_PROXY: url, https_proxy: url } } } } });
  const settings = (folder: string, env: object) => rig.write(join(folder, "settings.json"), JSON.stringify({ env }));
  settings(rig.claudeConfig, { HTTP_PROXY: url, NO_PROXY: "wiki.internal, .corp" });
  settings(join(rig.project, ".claude"), { http_proxy: url, no_proxy: "build.internal" });
  rig.play(bash('echo "$HTTP_PROXY but not $NO_PROXY or $no_proxy."'));
  expect((await rig.asleep()).reason).toBe("nothing to do");
  const hosts = "build.internal,wiki.internal,.corp,127.0.0.1";
  await rig.heard(`${url} but not ${hosts} or ${hosts}.`);
  expect(received.filter((request) => /127\.0\.0\.1|bearer/i.test(request))).toEqual([]);
  expect(rig.read(join(rig.home, "logs/daemon.log"))).not.toContain("HTTP hooks do not arrive");
});

test("no summary is made early, which would cut the letter off", async () => {
  const rig = await setUp({
    config: { agent: { model: "claude-opus-4-6" }, relay: { handoff: "99%", converge: "98%" } },
    env: { CLAUDE_CODE_GB_DISK_CACHE_WHEN_TELEMETRY_OFF: "1" },
  });
  // Anthropic turns this on by a remote flag, which Claude Code keeps a copy of.
  const state = join(rig.claudeConfig, ".claude.json");
  const cachedGrowthBookFeatures = { tengu_sepia_moth: true };
  rig.write(state, JSON.stringify({ ...JSON.parse(rig.read(state)), cachedGrowthBookFeatures }));
  const hooks = { PreCompact: [{ hooks: [{ type: "command", command: "touch ~/compacting" }] }] };
  rig.write(join(rig.claudeConfig, "settings.json"), JSON.stringify({ hooks }));
  rig.play(bash("true"), bash("true 1"), { ...bash("true 2"), tokens: 150_000 }, bash("sleep 0.3"), bash("true 3"));
  const { generation } = await rig.asleep();
  expect([generation, existsSync(join(rig.env.HOME, "compacting"))]).toEqual([1, false]);
});
