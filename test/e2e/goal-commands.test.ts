import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { letterWanted, writeLetter } from "../../harness/demo/worker.ts";
import { bash, call } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";

test("a goal is set, checked, waited for and followed by the next, all from the command line", async () => {
  const rig = await setUp();
  const intent = join(rig.kb, "intent.md");
  const exitOf = async (...args: string[]) => (await rig.run(args)).exitCode;
  expect(await exitOf("start", "--goal", "Build the boat.", "--until", "some day")).toBe(2);
  expect(await exitOf("start", "--goal", "Build the boat.", "--until", "2020-01-01")).toBe(2);
  expect(existsSync(intent)).toBe(false);

  rig.write(intent, "# Intent\n\nBuild the boat.\n\n## Rules\n\n- Never sail at night.\n");
  await rig.cli("start", "--done-when", "test -e hull", "--budget", "50");
  expect((await rig.firstRequestOf(1)).news).toMatch(/fail: test -e hull[\s\S]*of the goal's \$50\.00/);
  await rig.reach("asleep");
  await rig.api("remind", { when: "in 1d", text: "Look again." });
  expect(await rig.run(["check"])).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(/^fail +test -e hull/) });
  const timedOut = await rig.run(["wait", "--timeout", "100ms", "--json"]);
  expect([timedOut.exitCode, JSON.parse(timedOut.stdout).why]).toEqual([1, "the time ran out"]);

  const waiting = rig.run(["wait"]);
  rig.play((request) => ({ tools: [writeLetter(letterWanted(request), "Caulk the seams.")] }), { text: "Written." });
  await rig.handOff();
  await rig.cli("restart");
  rig.play({ ...bash("touch hull"), tokens: 40_000 }, call("finish", { summary: "It floats." }), { text: "Done." });
  await rig.cli("send", "Go on.");
  expect(await waiting).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("has ended: verified") });
  expect(await exitOf("check")).toBe(0);
  expect(await rig.cli("status")).toMatch(
    /^main {2}finished: verified .*\n.*pass +test -e hull[\s\S]*it says +It floats/,
  );
  expect(await rig.cli("report", "--markdown")).toMatch(/^# Report on main,.*## Goal: verified/s);

  const { cost } = await rig.json("goal");
  expect([await exitOf("goal", "main"), await exitOf("goal", "Paint.", "--budget", "0")]).toEqual([2, 2]);
  const from = rig.model.requests.length;
  await rig.cli("goal", "Paint the shed.", "--done-when", "test -e paint");
  expect(await rig.heard("Paint the shed.", from)).toMatchObject({
    turns: 0,
    news: expect.stringContaining("Never sail at night."),
  });
  await rig.reach("asleep");
  const later = rig.model.requests.slice(from).map(({ news }) => news);
  expect(later.join("\n")).not.toMatch(/Build the boat|Caulk the seams/);
  expect(cost).toBeGreaterThan(0);
  expect(await rig.json("goal")).toMatchObject({
    verdict: "open",
    budget: null,
    earlier: [{ text: "Build the boat.", verdict: "verified", cost }],
  });

  rig.play(call("finish"), bash("touch oar"), call("finish"), { text: "Carved." });
  await rig.cli("spawn", "--engine", "pi", "--name", "nova", "--done-when", "test -e oar", "Carve an oar.");
  expect((await rig.heard("These criteria fail")).api).toBe("chat");
  expect(await rig.json("wait", "nova")).toMatchObject({ agent: "nova", verdict: "verified" });

  await rig.cli("goal", "--until", "in 1s");
  expect((await rig.reach("paused")).reason).toContain("deadline");
  expect(await rig.run(["wait"])).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("main is paused") });
});
