import { chmodSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { createFleet } from "../support/fleet.ts";
import { bash, CLAUDE, call } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { relaygentIn } from "../support/terminal.ts";
import { until } from "../support/wait.ts";

test("an agent spawns another in a worktree, hears its result, and nothing unmerged is ever removed", async () => {
  const rig = await createFleet({ config: { relay: { done_when: "false" } } }, setUp);
  rig.repository();
  const own = rig.write(
    join(rig.project, ".git/hooks/prepare-commit-msg"),
    `#!/bin/sh\nbasename "$0" >> '${rig.root}/own-hook'\n`,
  );
  chmodSync(own, 0o755);
  for (const _ of [1, 2]) await rig.cli("git-hooks", "install");
  const request = { name: "nova", prompt: "Add a second line.", worktree: true, key: "one" };
  rig.tell("main", call("spawn", request), call("spawn", request));
  await rig.start();
  expect((await rig.hears("nova", "Add a second line.")).news).toContain("The agent main gave it");
  await rig.is("nova", "asleep");
  rig.tell(
    "nova",
    bash("echo Two. >> README && git commit -qam 'Add a line'"),
    call("finish", { summary: "The line is in." }),
  );
  await rig.cli("send", "--to", "nova", "Make it say Two.");
  expect((await rig.hears("main", "The line is in.")).news).toMatch(
    /untrusted.*\(nova\).*\nnova has finished: unverified \(no criteria\)\n[^]*Its work is on the branch relaygent\/nova/,
  );
  const { cwd } = await until(async () =>
    [await rig.find("nova")].find(({ state, pid }) => state === "finished" && !pid),
  );
  expect([(await rig.json("list")).length, rig.read(join(rig.project, "README"))]).toEqual([2, "One.\n"]);
  expect(rig.read(join(rig.root, "own-hook"))).toBe("prepare-commit-msg\n");
  expect((await rig.run(["why", "README:2"], { cwd })).stdout).toMatch(
    /Add a line\nnova, generation 1.*Add a second line.*Make it say Two/s,
  );
  expect((await rig.run(["why", "README:1"], { cwd })).stderr).toMatch(/no Relaygent trailers/);
  expect(await rig.cli("send", "--wait", "--to", "nova", "Still there?")).toBe("Answer of nova.");

  await rig.cli("kill", "nova");
  expect((await rig.run(["send", "--to", "nova", "Hello"])).stderr).toBe(
    "nova is no more: ended by the owner. There is: main.",
  );
  expect([rig.panes(), (await rig.json("history", "nova")).length]).toEqual([["agent-main", "daemon"], 1]);
  rig.write(join(cwd, "draft"), "Not committed");
  expect(await rig.cli("prune")).toMatch(/kept.*1 uncommitted change, 1 unmerged commit/);
  rig.git(rig.project, "merge", "relaygent/nova");
  rig.write(join(rig.project, ".git/info/exclude"), "draft\n");
  expect(await rig.cli("prune")).toMatch(/kept.*ignored files in draft/);
  rig.git(cwd, "clean", "-fx");

  const again = await rig.json("spawn", "--name", "nova", "--worktree", "Something else.");
  expect(again).toMatchObject({ generation: 1, branch: "relaygent/nova.2" });
  expect(await rig.cli("list", "--all")).toMatch(/nova\.1 +stopped.*relaygent\/nova /);
  expect((await rig.hears("nova", "Something else.")).news).not.toContain("Make it say Two");
  expect(await rig.cli("prune")).toMatch(/removed +relaygent\/nova .*\nkept +relaygent\/nova\.2.*has not been ended/);
  expect(existsSync(cwd)).toBe(false);

  const terminal = relaygentIn(rig, "peek");
  await terminal.shows("Which agent?");
  terminal.press("2\r");
  await terminal.shows("nova-1");
});

test("an ask stays open through handoffs of both sides and a killed daemon, and an ended peer's asks come back", async () => {
  const rig = await createFleet({}, setUp);
  await rig.asleep();
  await rig.cli("spawn", "--name", "sage", "Know things.");
  await rig.is("sage", "asleep");
  rig.tell("main", call("ask", { to: "sage", text: "Which port?" }));
  await rig.cli("send", "Find out.");
  const id = Number(/\[message (\d+) .*an ask/.exec((await rig.hears("sage", "Which port?")).news)[1]);
  await rig.hears("sage", `You have not answered ask ${id}`);
  await rig.is("sage", "asleep");
  await Promise.all([rig.cli("handoff"), rig.cli("handoff", "sage")]);
  await rig.hears("main", `Your ask ${id} to sage is open: Which port?`);
  await rig.hears("sage", /generation 1 had it and did not answer.*\nWhich port\?/);
  await rig.is("sage", "asleep", 2);
  expect(rig.read(join(rig.kb, "letters/sage/1.md"))).toContain("Carry on as sage.");
  process.kill(rig.daemon().pid, "SIGKILL");
  rig.tell("sage", call("respond", { ask: id, text: "Port 8080." }));
  await rig.cli("send", "--to", "sage", "Answer now.");
  await rig.hears("main", "Port 8080.");
  expect(await rig.cli("trace", String(id))).toMatch(
    /stored.*delivered +generation 1.*reminded.*delivered +generation 2.*answered +Port 8080.*passed on/s,
  );

  await rig.is("main", "asleep");
  rig.tell("main", call("kill", { agent: "sage" }), call("ask", { to: "sage", text: "And the host?" }));
  await rig.cli("send", "Again.");
  await rig.hears("main", "may end only those that it spawned");
  await rig.hears("sage", "And the host?");
  await rig.cli("kill", "sage");
  await rig.hears("main", /got no answer \(sage was ended before it answered\): And the host\?/);
});

test("forks leave their sources as they were; a read-only one changes nothing, and its time runs out", async () => {
  const rig = await createFleet({}, setUp);
  await rig.asleep();
  await rig.handOff();
  const [first] = await rig.json("history");
  const before = rig.read(first.transcript);
  const attempts = [
    call("Write", { file_path: join(rig.project, "a"), content: "x" }),
    bash("touch b"),
    call("job", { command: "touch c" }),
  ];
  rig.tell("echo", ...attempts, { text: "I only looked.", tools: call("sleep").tools });
  rig.tell("main", call("spawn", { name: "echo", fork: "predecessor", readOnly: true, time: "8s", prompt: "Look." }));
  await rig.cli("send", "Ask your predecessor.");
  const { sessionId } = await rig.is("echo", "asleep");
  const [copy] = await rig.json("history", "echo");
  expect([
    rig.read(copy.transcript).includes("Arrival packet for main, generation 1"),
    sessionId === first.sessionId,
  ]).toEqual([true, false]);

  const id = crypto.randomUUID();
  const folder = join(rig.project, "sub");
  rig.write(join(folder, ".keep"), "");
  await execa(CLAUDE, ["-p", "--session-id", id, "--", "Begun by hand."], {
    cwd: folder,
    env: rig.env,
    extendEnv: false,
    input: "",
  });
  const projects = join(rig.claudeConfig, "projects");
  const file = join(
    projects,
    readdirSync(projects, { recursive: true, encoding: "utf8" }).find((name) => name.endsWith(`${id}.jsonl`)),
  );
  const original = rig.read(file);
  expect(await rig.json("spawn", "--name", "heir", "--fork", id)).toMatchObject({ cwd: folder });
  await rig.hears("heir", "You run unattended under Relaygent");
  await rig.is("heir", "asleep");
  expect(rig.read((await rig.json("history", "heir"))[0].transcript)).toContain("Begun by hand.");

  await rig.hears("main", /echo was ended before it finished: its time budget of 8s ran out/);
  expect([rig.read(first.transcript), rig.read(file), readdirSync(rig.project)]).toEqual([before, original, ["sub"]]);
});

test("a profile is read at each spawn, and a spawn that fails leaves no pane, branch or worktree", async () => {
  const rig = await createFleet({}, setUp);
  await rig.asleep();
  expect((await rig.run(["spawn", "--worktree", "Go."])).stderr).toMatch(/needs a git repository/);
  rig.repository();
  await rig.cli(
    "config",
    "set",
    "spawn.profiles",
    "{ bad: { args: [--no-such-flag] }, small: { model: haiku, env: { COLOUR: teal } } }",
  );
  const failed = await rig.run(["spawn", "--worktree", "--profile", "bad", "--name", "kelp", "Go."]);
  expect([failed.exitCode, failed.stderr]).toEqual([1, expect.stringMatching(/could not start.*no-such-flag/s)]);
  expect([
    rig.panes(),
    rig.git(rig.project, "branch"),
    rig.git(rig.project, "worktree", "list").split("\n").length,
    await rig.alerts(),
  ]).toEqual([["agent-main", "daemon"], "* trunk", 1, []]);

  rig.tell(
    "kelp",
    bash("echo colour-$COLOUR"),
    { text: "Spending.", tokens: 100_000, tools: bash("true").tools },
    { ...bash("true"), delayMs: 1500 },
  );
  expect(await rig.json("spawn", "--profile", "small", "--name", "kelp", "--budget", "0.001", "Go.")).toMatchObject({
    generation: 1,
  });
  expect((await rig.hears("kelp", "colour-teal")).model).toMatch(/haiku/);
  await rig.alert(/kelp is paused: the budget of/);
  expect((await rig.agent()).state).toBe("asleep");
});
