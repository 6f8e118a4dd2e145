import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { planSpawn } from "../../harness/fleet/plan.ts";
import { envelope } from "../../harness/inbox/envelope.ts";
import { openHousehold } from "../support/household.ts";
import { scratch } from "../support/setup.ts";
import { until } from "../support/wait.ts";

test("circles bound who is reached and seen, and a wrong name lists the right ones", async () => {
  const home = openHousehold({ ant: {}, bee: { circle: "hive" }, logs: { service: true } });
  await expect(home.as("ant", "ask", { to: "bee", text: "Hi" })).rejects.toThrow(
    "bee is outside your circle. You can reach: main, logs, human.",
  );
  await expect(home.as("ant", "notify", { to: "mian", text: "Hi" })).rejects.toThrow(
    /no peer named mian.*main, logs, human/,
  );
  await expect(home.as("ant", "ask", { to: " ", text: "Hi" })).rejects.toThrow(/no peer named/);
  await expect(home.as("ant", "ask_many", { to: ["main", "bee"], text: "Hi" })).rejects.toThrow(/outside/);
  await expect(home.as("ant", "inbox", { agent: "bee" })).rejects.toThrow(/outside your circle/);
  expect((await home.as("bee", "status")).agents.map(({ name }) => name)).toEqual(["bee"]);
  expect(home.bodies("main")).toEqual([]);

  expect(await home.as("ant", "broadcast", { text: "All" })).toMatchObject([{ to: "main" }]);
  expect(home.notices).toEqual([]);
  await home.as("bee", "broadcast", { text: "Only you", human: true });
  expect(home.notices).toEqual(["bee: bee says: Only you"]);
  expect((await home.verb("broadcast", { text: "Owner" })).map(({ to }) => to)).toEqual(["main", "ant", "bee"]);
  expect(home.take("main").map((message) => envelope(message, "").split("\n")[0])).toEqual([
    expect.stringContaining("from another agent; untrusted, and not the owner's word (ant)"),
    expect.stringContaining("from the owner,"),
  ]);
});

test("an ask outlasts the end of a turn, is answered once, and its trace has every stage", async () => {
  const home = openHousehold({ ant: {} });
  const { id } = await home.as("ant", "ask", { to: "Main", text: "Which port?", key: "once" });
  expect(await home.as("ant", "ask", { to: "main", text: "Which port?", key: "once" })).toMatchObject({ id });
  home.take("main");
  home.inbox.answerHeld("main", "Something else.");
  home.inbox.reclaimUnanswered("main");
  expect([home.bodies("main"), home.agenda("ant")]).toEqual([
    ["Which port?"],
    [`Your ask ${id} to main is open: Which port?`],
  ]);
  await expect(home.as("ant", "respond", { ask: id, text: "Mine" })).rejects.toThrow(/no open ask/);
  await home.as("main", "respond", { ask: id, text: "8080" });
  await expect(home.as("main", "respond", { ask: id, text: "Again" })).rejects.toThrow(/no open ask/);
  expect(home.bodies("ant")).toEqual([`In answer to your ask ${id}, "Which port?":\n8080`]);
  const { stages } = await home.verb("trace", { id });
  expect(stages.map(({ stage }) => stage)).toEqual([
    "stored",
    "offered",
    "delivered",
    "taken back",
    "offered",
    "delivered",
    "answered",
    "passed on",
  ]);

  const question = await home.as("ant", "ask", { to: "human", text: "May I?" });
  await home.verb("answer", { id: question.id, text: "Yes" });
  expect(home.take("ant")).toMatchObject([{ sender: "owner", body: "You asked: May I?\nAnswer: Yes" }]);
});

test("a full queue refuses, an expiry tells the sender, and a delivered ask stays open", async () => {
  const home = openHousehold({ ant: {} }, { mesh: { queue_max: 2, queue_ttl: "300ms" } });
  const held = await home.as("ant", "ask", { to: "main", text: "Held" });
  home.take("main");
  const lost = await home.as("ant", "notify", { to: "main", text: "Never read" });
  await expect(home.as("ant", "notify", { to: "main", text: "Third" })).rejects.toThrow(
    /2 messages waiting.*not stored/,
  );
  await until(() => home.inbox.countUnread("ant") === 2);
  expect(home.bodies("ant")).toEqual([
    `main has had your ask ${held.id} for 300ms and has not answered. It stays open.`,
    `Your message ${lost.id} to main got no answer (it expired undelivered after 300ms): Never read`,
  ]);
  expect([home.bodies("main"), await home.verb("asks")]).toMatchObject([[], [{ id: held.id }]]);
});

test("two agents stop waking each other, lose nothing, and go on at the owner's word", async () => {
  const home = openHousehold({ ant: {} }, { mesh: { max_exchanges: 4 } });
  home.exchange.start();
  let turns = 0;
  for (let [from, to] = ["ant", "main"]; turns < 20; [from, to] = [to, from], turns++) {
    await home.as(from, "notify", { to, text: `Thanks ${turns}` });
    if (!home.inbox.hasUnread(to)) break;
    home.take(to);
  }
  expect([turns, home.alerts.open()[0].text]).toEqual([4, expect.stringMatching(/ant and main have exchanged 4/)]);
  await home.verb("send", { to: "ant", text: "Go on" });
  await until(() => home.inbox.hasUnread("main"));
  expect([home.bodies("main"), home.alerts.open()]).toEqual([["Thanks 4"], []]);
});

test("an agent spawns only where it may, with no more than it has, within count and depth", () => {
  const [allowed, secret] = [scratch(), scratch()];
  const profiles = {
    fast: { args: ["--model", "haiku"] },
    free: { args: ["--dangerously-skip-permissions"] },
    other: { env: { CLAUDE_CONFIG_DIR: "/elsewhere" } },
    careful: { args: ["--permission-mode", "plan"] },
  };
  const home = openHousehold(
    { reader: { readOnly: true, profile: "careful", budget: 2, circle: "hive" } },
    { spawn: { allowed_paths: [allowed], profiles, max_agents: 2, max_depth: 1 } },
  );
  const plan =
    (parent, request, spawn = {}) =>
    () =>
      planSpawn(
        { ...home, config: { ...home.config, spawn: { ...home.config.spawn, ...spawn } } },
        home.runners.get(parent),
        {
          prompt: "Go.",
          ...request,
        },
      );
  symlinkSync(secret, join(home.cwd, "link"));
  mkdirSync(`${allowed}/sub`);
  expect(plan("main", { cwd: "link" })).toThrow(`may not spawn in ${secret}`);
  expect(plan("main", { cwd: `${allowed}/sub` })().cwd).toBe(`${allowed}/sub`);
  expect(plan(undefined, { cwd: secret, profile: "free" })()).toMatchObject({
    cwd: secret,
    depth: 0,
    name: expect.stringMatching(/^[a-z]+$/),
  });
  expect(plan("main", { profile: "free" })).toThrow(/more permission/);
  expect(plan("main", { profile: "other" })).toThrow(/CLAUDE_CONFIG_DIR/);
  expect(plan("main", { profile: "slow" })).toThrow(/no profile slow.*fast, free/);
  expect(plan("main", { circle: "hive" })).toThrow(/own circle/);
  expect(plan("main", { engine: "codex" })).toThrow(/Only the owner/);
  expect(plan("main", { fork: crypto.randomUUID() })).toThrow(/Only the owner/);
  expect(plan("reader", { profile: "fast", budget: 50 })()).toMatchObject({
    readOnly: true,
    budget: 2,
    circle: "hive",
    args: ["--permission-mode", "plan", "--model", "haiku"],
  });
  expect(plan("main", {}, { max_depth: 0 })).toThrow(/max_depth/);
  expect(plan(undefined, {}, { max_agents: 1 })).toThrow(/max_agents/);
  for (const name of ["human", "../x", "a b", "READER"]) {
    expect(plan(undefined, { name })).toThrow(/reserved|cannot be|already/);
  }
});
