import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openContext } from "../../harness/daemon/context.ts";
import { addMember } from "../../harness/fleet/members.ts";
import { planSpawn } from "../../harness/fleet/plan.ts";
import { claimHome, homeAt } from "../../harness/home/layout.ts";
import { saveAgent } from "../../harness/relay/record/agents.ts";
import { updateGeneration } from "../../harness/relay/record/generations.ts";
import { recordSpend } from "../../harness/relay/record/spending.ts";
import { Database } from "../../harness/store/database.ts";
import { callVerb } from "../../harness/verbs/index.ts";
import { repository } from "../support/git.ts";
import { openHousehold, spawnIdle } from "../support/household.ts";
import { ROOT } from "../support/rig.ts";
import { put, scratch } from "../support/setup.ts";

function household() {
  const home = openHousehold({});
  saveAgent(home.db, home.runners.get("main").agent);
  vi.spyOn(home.tmux, "panes").mockResolvedValue([]);
  return home;
}

/** Spawns a nova that leaves `word` in every part of its record. */
async function live(home, word, cost) {
  await spawnIdle(home, { name: "nova", prompt: `Task ${word}.` });
  const origin = { agent: "nova", generation: 1 };
  updateGeneration(home.db, origin, { letter: `Letter ${word}.`, author: "agent", conversation: word });
  put(home.home.kb, { "letters/nova/1.md": `Letter ${word}.`, "agents/nova/working-state.md": word });
  home.events.add(origin, "said", { text: `Said ${word}.` });
  const spend = { id: word, model: "m", input: 1, output: 1, cacheRead: 0, cacheWrite: 0, cost };
  recordSpend(home, origin, spend, Date.now(), 1);
  await home.as("main", "notify", { to: "nova", text: `Message ${word}.`, key: "once" });
  home.goals.of(home.runners.get("nova")).current.addOwnCheck(`echo ${word}`, word);
}

const end = (home, name = "nova") => home.fleet.endAgent(home.runners.get(name), "it was done");

function reopen(home) {
  const context = openContext(ROOT, home);
  onTestFinished(() => context.indexer.stop());
  return (name, input = {}): Promise<any> =>
    callVerb(context, { role: "owner" }, name, input, new AbortController().signal);
}

test("each agent of a name has its own record, under a name that the list shows", async () => {
  const home = household();
  const lives = { "nova.1": ["alpha", 1], "nova.2": ["bravo", 2], nova: ["charlie", 4] };
  for (const [name, [word, cost]] of Object.entries(lives)) {
    await live(home, word, cost);
    if (name !== "nova") await end(home);
  }
  expect((await home.verb("list", { all: true })).map(({ name }) => name)).toEqual([
    "main",
    "nova",
    "nova.1",
    "nova.2",
  ]);
  for (const [agent, [word, cost]] of Object.entries(lives)) {
    const history = await home.verb("history", { agent });
    expect(history).toMatchObject([{ generation: 1, letter: `Letter ${word}.` }]);
    expect(readFileSync(history[0].letterPath, "utf8")).toBe(`Letter ${word}.`);
    expect(readFileSync(join(home.home.kb, "agents", agent, "working-state.md"), "utf8")).toBe(word);
    expect(await home.verb("inbox", { agent })).toMatchObject([{ text: `Message ${word}.` }]);
    expect(await home.verb("goal", { agent })).toMatchObject({ agent, cost, criteria: [{ command: `echo ${word}` }] });
    const { hits } = await home.verb("search", { query: word });
    expect(new Set(hits.map((hit) => hit.agent).filter((name) => name?.startsWith("nova")))).toEqual(new Set([agent]));
  }
  await expect(home.fleet.spawn(undefined, { name: "nova.1", prompt: "Go." })).rejects.toThrow("cannot be an agent");
  await expect(home.verb("send", { to: "nova.1", text: "Hello" })).rejects.toThrow("nova.1 is no more");
});

test("a commit is traced to the agent that made it, whoever has the name now", async () => {
  const home = household();
  const git = repository(home.cwd);
  for (const word of ["alpha", "bravo"]) {
    await live(home, word, 1);
    const trailers = `Relaygent-Agent: nova\nRelaygent-Generation: 1\nRelaygent-Session: ${word}`;
    git("commit", "--allow-empty", "-m", `Add ${word}\n\n${trailers}`);
    await end(home);
  }
  expect(await home.verb("why", { target: "HEAD~" })).toMatchObject({ agent: "nova.1", task: "Task alpha." });
  expect(await home.verb("why", { target: "HEAD" })).toMatchObject({ agent: "nova", task: "Task bravo." });
});

test("a new agent has a branch of its own, even if the old one's was pruned", async () => {
  const home = household();
  repository(home.cwd);
  for (const branch of ["relaygent/nova", "relaygent/nova.2"]) {
    expect(await spawnIdle(home, { name: "nova", prompt: "Go.", worktree: true })).toMatchObject({ branch });
    await end(home);
    expect((await home.verb("prune")).removed).toHaveLength(1);
  }
});

test("a new agent's keys and children are not the old one's", async () => {
  const home = household();
  const children = [];
  for (const word of ["alpha", "bravo"]) {
    await live(home, word, 1);
    const { name } = await spawnIdle(home, { prompt: "Help.", key: "helper" }, "nova");
    children.push(name);
    await end(home, name);
    await end(home);
  }
  const all = await home.verb("list", { all: true });
  expect(children.map((child) => all.find(({ name }) => name === child).parent)).toEqual(["nova.1", "nova"]);
});

test("a spawn that fails or is killed half way costs the old agent nothing", async () => {
  const home = household();
  await live(home, "alpha", 1);
  await end(home);
  await expect(home.fleet.spawn(undefined, { name: "nova", prompt: "Go.", worktree: true })).rejects.toThrow(/git/);
  expect(await home.verb("history", { agent: "nova" })).toMatchObject([{ letter: "Letter alpha." }]);

  addMember(home.db, planSpawn(home, undefined, { name: "nova", prompt: "Go." }), undefined);
  rmSync(join(home.home.letters, "nova/1.md"));
  put(home.home.letters, { "nova.1/1.md": "Letter alpha." });
  const [{ letter, letterPath }] = await reopen(home.home)("history", { agent: "nova.1" });
  expect([letter, readFileSync(letterPath, "utf8")]).toEqual(["Letter alpha.", "Letter alpha."]);
  expect(existsSync(join(home.home.kb, "agents/nova/working-state.md"))).toBe(false);
});

test("agents that shared a name in format 1 are told apart, and keep their generations' numbers", async () => {
  const home = homeAt(scratch({ "kb/agents/nova/working-state.md": "The last one's." }));
  claimHome(home, scratch());
  const db = new Database(home.database, []);
  db.exec(
    readFileSync(join(ROOT, "test/fixtures/home-0.1.0/state.sql"), "utf8").replaceAll("@ROOT@/project", scratch()),
  );
  const first = JSON.parse(db.value("SELECT member FROM members"));
  const firstCost = db.value("SELECT total(cost) FROM usage WHERE agent = 'nova'");
  put(home.letters, { "nova/1.md": "1" });
  for (const generation of [2, 3]) {
    const at = first.endedAt + generation * 1000;
    const member = {
      ...first,
      task: `Task ${generation}.`,
      spawnedAt: at,
      endedAt: at + 9,
      firstGeneration: generation,
    };
    db.run("INSERT INTO members (name, member, endedAt) VALUES ('nova', ?, ?)", JSON.stringify(member), at + 9);
    db.run("INSERT INTO generations (agent, generation, startedAt) VALUES ('nova', ?, ?)", generation, at);
    db.run("INSERT INTO usage VALUES (?1, ?2, 'nova', ?1, 'm', 1, 1, 1, 0, 0, ?1)", generation, at);
    const sql =
      "INSERT INTO messages (agent, key, sender, body, seal, storedAt) VALUES ('nova', ?1, 'owner', ?1, '', ?2)";
    db.run(sql, `For ${generation}.`, at);
    put(home.letters, { [`nova/${generation}.md`]: String(generation) });
  }
  db.close();

  reopen(home);
  const verb = reopen(home);
  const names = ["nova.1", "nova.2", "nova"];
  expect((await verb("list", { all: true })).slice(1).map(({ name }) => name)).toEqual(names);
  for (const [index, agent] of names.entries()) {
    const generation = index + 1;
    expect(await verb("history", { agent })).toMatchObject([{ generation }]);
    expect(readdirSync(join(home.letters, agent))).toEqual([`${generation}.md`]);
    expect((await verb("goal", { agent })).cost).toBe(index ? generation : firstCost);
    if (index) expect(await verb("inbox", { agent })).toMatchObject([{ text: `For ${generation}.` }]);
  }
  expect(existsSync(join(home.kb, "agents/nova/working-state.md"))).toBe(true);
});
