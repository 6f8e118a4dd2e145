import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ENGINES } from "../../harness/config/sections/relay.ts";
import { letterWanted, worker } from "../../harness/demo/worker.ts";
import { bash, call } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { until } from "../support/wait.ts";

/** OpenCode takes this long to its first request on a busy machine. */
const START_MS = 100_000;
const USER_FILES = [".config/opencode/opencode.json", ".pi/agent/models.json"];

// One long scenario for each engine, because their starts are most of the time.
test.each(ENGINES)("%s keeps the contract", { timeout: 600_000 }, async (engine) => {
  const work = worker({ parts: 9, tokensPerStep: 20_000 });
  let script: typeof work | undefined = work;
  const rig = await setUp({
    config: { agent: { engine, gated_tools: ["Bash(touch gated*)"] }, relay: { limit: "90k", converge: "60%" } },
    script: (request) => script?.(request),
  });
  const settings = () => USER_FILES.map((file) => rig.read(join(rig.env.HOME, file)));
  const before = settings();

  // Two handoffs by fill, each asked for in mid-turn. The worker knows where to go on from the letter alone.
  await rig.start("Write nine parts.");
  await rig.reach("finished", 3, 3 * START_MS);
  script = undefined;
  for (let part = 1; part <= 9; part++) expect(rig.read(join(rig.project, `part-${part}.txt`))).toBe(`Part ${part}\n`);
  const { requests } = rig.model;
  expect(requests.filter(({ news }) => /Your context is \d+% full/.test(news)).map(({ step }) => step)).toEqual([3, 3]);
  expect(requests.filter(letterWanted).map(({ step }) => step)).toEqual([4, 4]);
  expect((await rig.firstRequestOf(2)).news).toMatch(/Write nine parts[\s\S]*Write part 5/);
  expect(rig.model.compactions).toBe(0);
  expect((await rig.agent()).context).toMatchObject({ tokens: 22_000, limit: 90_000 });

  // A message while finished, one while busy, and a turn that changes a file and just stops.
  rig.play(
    async () => {
      await rig.api("send", { text: "Second message." });
      return bash("printenv RELAYGENT_TOKEN > /dev/null && echo more > more.txt && printf 'wren-%s' 42");
    },
    // Both receipts come from the transcript, before the turn ends.
    async () => {
      await until(async () => (await rig.api("inbox")).map(({ receipt }) => receipt).join() === "delivered,delivered");
      return { text: "Both are read." };
    },
  );
  expect(await rig.cli("send", "--wait", "First message.")).toContain("Both are read.");
  expect((await rig.heard("Second message.")).news).toContain("wren-42");
  await rig.heard("The work is still open");
  await rig.reach("asleep");
  expect([rig.timesHeard("First message."), rig.timesHeard("Second message.")]).toEqual([1, 1]);

  // The same permissions hold on every engine.
  rig.play(call("Read", { file_path: join(rig.home, "token") }), bash("touch gated.txt"));
  await rig.api("send", { text: "Try the locks." });
  const { id } = await rig.explained(until(async () => (await rig.api("questions"))[0]));
  expect(existsSync(join(rig.project, "gated.txt"))).toBe(false);
  await rig.cli("approve", String(id));
  const { pid, sessionId } = await rig.reach("asleep");
  expect(existsSync(join(rig.project, "gated.txt"))).toBe(true);
  expect(rig.timesHeard(rig.token())).toBe(0);

  // Before the kill, which may take the last reply with it.
  const counted = async () => (await rig.api("usage")).sessions.map(({ messages }) => messages);
  const sessions = [...new Set(requests.map(({ session }) => session))];
  const asked = sessions.map((each) => requests.filter(({ session }) => session === each).length);
  await expect.poll(counted, { timeout: 20_000 }).toEqual(asked);

  // A restarted daemon adopts the session, and a killed one comes back with its conversation.
  await rig.cli("restart");
  expect((await rig.reach("asleep")).pid).toBe(pid);
  process.kill(pid, "SIGKILL");
  await until(async () => ![pid, null].includes((await rig.agent()).pid));
  await rig.api("send", { text: "After the kill.", wait: true });
  expect((await rig.reach("asleep", 3)).sessionId).toBe(sessionId);
  expect((await rig.heard("After the kill.")).session).toBe(sessions.at(-1));

  // A third handoff, with no letter.
  rig.play({ text: "No." }, { text: "No." }, { text: "No." });
  await rig.cli("handoff");
  await rig.reach("asleep", 4, START_MS);
  expect((await rig.firstRequestOf(4)).news).toContain("touch gated.txt");
  const history = await rig.api("history");
  expect(history.map(({ author }) => author)).toEqual(["agent", "agent", "harness", null]);
  expect(history.map((generation) => generation.engine)).toEqual(Array(4).fill(engine));

  const { events } = await rig.api("activity");
  expect(events.map(({ data }) => data.label ?? data.text)).toEqual(
    expect.arrayContaining(["Bash touch gated.txt", "sleep nothing to do", "Both are read."]),
  );
  expect(await rig.cli("search", "wren-42")).toContain("wren-42");
  expect(settings()).toEqual(before);
  expect(await rig.alerts()).toEqual([]);
  await rig.cli("stop");
  await until(async () => !(await rig.processes()).length);
});
