import { rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { reportView } from "../../harness/cli/views/report.ts";
import { memberOf, saveMember } from "../../harness/fleet/members.ts";
import { planReviewer } from "../../harness/goal/reviewer.ts";
import { roundTogether } from "../../harness/lib/shares.ts";
import { updateGeneration } from "../../harness/relay/record/generations.ts";
import { recordSpend } from "../../harness/relay/record/spending.ts";
import { Runner } from "../../harness/relay/runner.ts";
import { giveMainWorktree } from "../../harness/work/main-worktree.ts";
import { gitIn, repository } from "../support/git.ts";
import { openHousehold, spawnIdle } from "../support/household.ts";
import { put } from "../support/setup.ts";

const HOUR = 3_600_000;

/** A running home whose `main` began ten days ago. Times are given in hours before now. */
function relay() {
  const home = openHousehold({}, { spawn: { max_agents: 50 } });
  home.url = "http://127.0.0.1:1";
  vi.spyOn(home.tmux, "panes").mockResolvedValue([]);
  const now = Date.now();
  vi.useFakeTimers({ toFake: ["Date"], now });
  onTestFinished(() => void vi.useRealTimers());
  const ago = (hours) => now - hours * HOUR;
  let requests = 0;
  const helpers = {
    ago,
    state: (agent, state, hours) =>
      home.events.add({ agent, generation: 1 }, "state", { state, reason: null }, ago(hours)),
    spend(agent, cost, hours) {
      const spend = { id: `r${++requests}`, model: "m", input: 1, output: 2, cacheRead: 3, cacheWrite: 4, cost };
      recordSpend(home, { agent, generation: 1 }, spend, ago(hours), 1);
    },
    async spawn(name, hours, request = {}) {
      await spawnIdle(home, { name, prompt: `Be ${name}.`, ...request });
      const member = memberOf(home.runners.get(name));
      saveMember(home.db, Object.assign(member, { spawnedAt: ago(hours) }));
      helpers.state(name, "working", hours);
      return member;
    },
    async end(name, hours) {
      const member = await home.fleet.endAgent(home.runners.get(name), "ended by the owner");
      saveMember(home.db, { ...member, endedAt: ago(hours) });
    },
    /** A commit, made by the agent's shell command if one is named. */
    commit(cwd, file, hours, agent?: string, more = "") {
      const at = ago(hours);
      if (agent) {
        const origin = { agent, generation: 1 };
        const text = `command: git commit -m 'Add ${file}'`;
        home.events.add(origin, "call", { id: file, tool: "Bash", label: "", text }, at - 2000);
        home.events.add(origin, "result", { id: file, text: "", failed: false }, at + 2000);
      }
      put(cwd, { [file]: file });
      gitIn(cwd)("add", file);
      gitIn(cwd)("commit", "-m", `Add ${file}${more}`, `--date=${new Date(at).toISOString()}`);
    },
  };
  helpers.state("main", "working", 240);
  return Object.assign(home, helpers);
}

const by = (report, pick) => Object.fromEntries(report.agents.map((each) => [each.agent, pick(each)]));

test("every agent of the period has its own cost, time, handoffs and alerts, and they add up", async () => {
  const home = relay();
  await home.spawn("old", 230);
  home.spend("old", 8, 220);
  await home.end("old", 200);
  await home.spawn("nova", 50);
  home.state("nova", "blocked", 48);
  home.spend("nova", 0.07, 49);
  updateGeneration(home.db, { agent: "nova", generation: 1 }, { endedAt: home.ago(49) });
  await home.end("nova", 45);
  await home.spawn("nova", 10);
  home.state("nova", "finished", 9);
  home.state("nova", "down", 5);
  home.spend("nova", 0.5, 9.5);
  vi.spyOn(Runner.prototype, "boot").mockImplementationOnce(async function (this: Runner) {
    this.agent.pause = { by: "owner", reason: "it has no session" };
  });
  await home.fleet.spawnPlanned(planReviewer(home.runners.get("nova"), "review-1", "Review.", home.cwd));
  home.spend("review-1", 0.25, 0);
  for (const hours of [169, 167, 100, 1]) home.spend("main", 0.04, hours);
  home.state("main", "paused", 170);
  home.state("main", "working", 166);
  home.alerts.raise("agent:nova:login", "nova is blocked");
  home.alerts.raise("storage", "The disk is full");

  const all = await home.verb("report");
  expect(by(all, ({ usage }) => usage.cost)).toEqual({ main: 0.12, "nova.1": 0.07, nova: 0.5, "review-1": 0.25 });
  expect(all).toMatchObject({ handoffs: 1, usage: { cost: expect.closeTo(0.94), messages: 6, output: 12 } });
  expect(by(all, ({ since, until }) => (until - since) / HOUR)).toMatchObject({ main: 168, "nova.1": 5, nova: 10 });
  for (const { time, since, until } of all.agents) {
    expect(Object.values<number>(time).reduce((sum, ms) => sum + ms)).toBe(until - since);
  }
  expect(by(all, ({ alerts }) => alerts.length)).toEqual({ main: 0, "nova.1": 0, nova: 1, "review-1": 0 });
  expect([all.alerts.length, all.others.alerts]).toMatchObject([2, [{ key: "storage" }]]);
  const text = reportView(all, false);
  expect(text).toContain("nova $0.50, 1 review $0.25, main $0.12, nova.1 $0.07");
  expect(text).toMatch(/Lost time: 5h \(blocked 3h, paused 2h\).*\n- nova\.1 3h, main 2h/);

  const one = await home.verb("report", { agent: "nova.1" });
  expect(one).toMatchObject({ agent: "nova.1", usage: { cost: 0.07 }, until: home.ago(45), handoffs: 1, alerts: [] });
  expect((await home.verb("report", { agent: "old" })).usage.cost).toBe(0);
  expect(by(await home.verb("report", { since: "all" }), ({ usage }) => usage.cost)).toMatchObject({ old: 8 });
  expect(await home.as("nova", "report")).toMatchObject({ agents: [{ agent: "nova" }], usage: { cost: 0.5 } });
});

test("each commit and changed file is shown under who made it, also once it has landed and been pruned", async () => {
  const home = relay();
  const git = repository(home.cwd);
  const ant = await home.spawn("ant", 20, { worktree: true });
  const bee = await home.spawn("bee", 20, { worktree: true });
  await home.spawn("cat", 20);
  const dog = await home.spawn("dog", 20, { cwd: repository().folder });
  home.commit(ant.cwd, "ant.txt", 10, "ant");
  git("merge", "relaygent/ant");
  await home.end("ant", 9);
  await home.verb("prune");
  home.commit(home.cwd, "main.txt", 8, "main");
  home.commit(home.cwd, "owner.txt", 7.99);
  gitIn(bee.cwd)("merge", "main");
  home.commit(bee.cwd, "bee\n.txt", 6);
  home.commit(home.cwd, "cat.txt", 5, undefined, "\n\nRelaygent-Agent: cat");
  home.commit(dog.cwd, "dog.txt", 5, "dog");
  await home.spawn("elk", 20, { cwd: bee.cwd });
  home.commit(bee.cwd, "elk.txt", 4.5, "elk");
  home.state("main", "asleep", 4);
  home.state("cat", "asleep", 2);
  for (const [file, hours] of Object.entries({ "by-cat.txt": 3, "by-hand.txt": 1 })) {
    put(home.cwd, { [file]: "" });
    utimesSync(join(home.cwd, file), home.ago(hours) / 1000, home.ago(hours) / 1000);
  }

  const all = await home.verb("report");
  const files = { main: ["main.txt"], ant: ["ant.txt"], cat: ["by-cat.txt", "cat.txt"], dog: ["dog.txt"] };
  expect(by(all, ({ changedFiles }) => changedFiles)).toEqual({ ...files, bee: ["bee\n.txt"], elk: ["elk.txt"] });
  expect(new Set(all.commits).size).toBe(all.commits.length);
  expect(all.others.changedFiles).toEqual(["a.txt", "by-hand.txt", "owner.txt"]);
  const parts: string[] = [...all.agents, all.others].flatMap(({ commits }) => commits);
  expect(parts.sort()).toEqual(all.commits.toSorted());
  expect(all.unlanded).toMatchObject([{ agent: "bee", branch: "relaygent/bee" }]);
  put(bee.cwd, { "draft.txt": "" });
  expect((await home.verb("report", { agent: "bee" })).changedFiles).toEqual(["bee\n.txt", "draft.txt"]);
  expect((await home.verb("report", { agent: "ant" })).commits).toEqual([expect.stringContaining("Add ant.txt")]);
  rmSync(bee.cwd, { recursive: true });
  expect((await home.verb("report", { agent: "bee" })).commits).toHaveLength(1);
});

test("with main in a worktree, its work and what has landed in the project are both there", async () => {
  const home = relay();
  repository(home.cwd);
  const { path } = await giveMainWorktree(home);
  home.commit(path, "main.txt", 3);
  home.commit(home.cwd, "owner.txt", 2);
  put(path, { "draft.txt": "" });
  put(home.cwd, { "by-hand.txt": "" });
  home.cwd = path;
  const { agents, others } = await home.verb("report");
  expect(agents[0].changedFiles).toEqual(["draft.txt", "main.txt"]);
  expect(others.changedFiles).toEqual(["a.txt", "by-hand.txt", "owner.txt"]);
});

test("with 20 agents and much of everything, the first screen keeps its order and its sums", async () => {
  const home = relay();
  const names = Array.from({ length: 20 }, (_, index) => `agent${index}`);
  for (const [index, name] of names.entries()) {
    await home.spawn(name, 30);
    home.spend(name, 0.014, 20);
    home.state(name, "blocked", 0.51);
    home.questions.ask({ agent: name, kind: "question", text: "Which? ".repeat(50) });
    const suspect = (path) => ({ path, why: "deleted", version: "1" });
    const accepted = index < 19 ? { [`t${index}.js`]: { version: "1", acceptedBy: "reviewer" as const } } : {};
    home.goals.of(home.runners.get(name)).current.update({ suspects: [suspect(`t${index}.js`)], accepted });
  }
  const report = await home.verb("report");
  report.unlanded = names.map((agent) => ({ agent, branch: `relaygent/${agent}`, note: "3 commits" }));
  const text = reportView(report, false).replace(/\u{f8f0}\d\d|\u{f8f1}/gu, "");
  const [screen] = text.split("\n\n");
  expect(screen.split("\n").flatMap((line) => line.match(/.{1,80}/g)).length).toBeLessThan(24);
  expect(screen).toMatch(
    /Needs you: 20.*Goals: 21 open.*Suspect: 20.*t19\.js \(not accepted.*Waits to land: 20.*Cost: about \$0\.28.*Lost time: 10h 12m/s,
  );
  for (const name of names) expect(screen.split("Goals")[1].split("Suspect")[0]).toMatch(new RegExp(`${name}\\b`));
  const cents = (part) => [...part.matchAll(/\$0\.(\d\d)/g)].reduce((sum, [, amount]) => sum + Number(amount), 0);
  expect([cents(/Cost.*\n(.*)/.exec(screen)[1]), cents(/In all.*\n((?:.+\n)+)/.exec(text)[1])]).toEqual([28, 28]);
  expect(text).toContain(`question 20 of agent19: ${"Which? ".repeat(40)}`);
});

test("the report of a node with the first release is shown", () => {
  const lists = { questions: [], alerts: [], finished: [], decisions: [], deadEnds: [], changedFiles: [] };
  const figures = { since: 0, until: HOUR, time: { working: HOUR }, usage: { cost: 1, messages: 2 } };
  const text = reportView({ agent: "main", commits: ["abc Add it"], ...figures, ...lists } as any, true);
  expect(text).toMatch(/Report on main.*Goal: not known.*about \$1\.00.*abc Add it\n.*working: 1h \(100%\)/s);
});

test("parts that are rounded together add up, and none moves by a whole unit", () => {
  const parts = fc.array(fc.double({ min: 0, max: 1e6, noNaN: true }));
  const sum = (all) => all.reduce((total, each) => total + each, 0);
  const holds = (given) => {
    const rounded = roundTogether(given);
    expect(sum(rounded)).toBe(Math.round(sum(given)));
    for (const [index, part] of given.entries()) expect([Math.floor(part), Math.ceil(part)]).toContain(rounded[index]);
  };
  fc.assert(fc.property(parts, holds));
});
