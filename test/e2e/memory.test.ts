import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { letterWanted, tool } from "../../harness/demo/worker.ts";
import { bash, call } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { until } from "../support/wait.ts";

const filesWith = (folder, text) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" }).filter(
    (path) => statSync(join(folder, path)).isFile() && readFileSync(join(folder, path)).includes(text),
  );

test("pins and the owner's words, sent or typed, reach later sessions though no letter carries them", async () => {
  const rig = await setUp();
  await rig.asleep();
  const pin = "Never use  `glue`;\n  {{artifact}} 決して";
  await rig.cli("pin", pin);
  await rig.cli("pin", "A passing rule.");
  await rig.heard("A passing rule.");
  await rig.cli("unpin", "2");
  await rig.cli("send", "--wait", "Sent: keep it light.");
  await rig.type("Typed: make it red.");
  await rig.heard("Typed: make it red.");
  await rig.reach("asleep");
  rig.play(bash("touch busy; sleep 2 | cat"));
  await rig.cli("send", "Work.");
  await until(() => existsSync(join(rig.project, "busy")));
  await rig.type("Queued: and fast.");
  await rig.heard("Queued: and fast.");
  await rig.reach("asleep");
  await rig.handOff();
  const { news } = await rig.handOff();
  expect(news).toContain(pin);
  expect(news).toMatch(/Queued: and fast\.[\s\S]*Typed: make it red\.[\s\S]*Sent: keep it light\./);
  expect(news).not.toMatch(/A passing rule|\d: \[relaygent\]/);
});

test("search finds what past sessions said and did after their transcripts are gone, and recall finds notes", async () => {
  const rig = await setUp();
  rig.write(join(rig.kb, "topics/varnish.md"), "# Varnish\n\nThe hull takes three coats of spar varnish.\n");
  rig.play({
    text: "The chandlery closes on Fridays.",
    tools: [tool("Bash", { command: "echo ERR_KEEL_$((40 + 2)) src/hull/keel.ts" })],
  });
  await rig.asleep();
  await rig.handOff();
  expect(await rig.json("ask-predecessor", "What did you see?")).toMatchObject({
    generation: 1,
    answer: expect.any(String),
  });
  const { transcript } = (await rig.json("history"))[0];
  rmSync(transcript);

  const [hit] = (await rig.json("search", "ERR_KEEL_42")).hits;
  expect(hit).toMatchObject({ kind: "result", generation: 1, snippet: "ERR_KEEL_42 src/hull/keel.ts" });
  expect(await rig.cli("read", hit.ref)).toMatch(/chandlery[\s\S]*call Bash[\s\S]*ERR_KEEL_42/);
  expect(await rig.cli("ask-predecessor", "When does the chandlery close?")).toMatch(/is gone[\s\S]*Fridays/);

  rig.play(
    call("search", { query: "chandlery" }),
    call("ToolSearch", { query: "select:mcp__relaygent__read" }),
    call("read", { ref: hit.ref }),
  );
  await rig.cli("send", "--wait", "How many coats of varnish?");
  await rig.heard(/\[\[topics\/varnish\.md\]\].*three coats.*\n\[message/);
  await rig.heard(/hits? for chandlery\n\[\d+\] said, generation 1.*Fridays/);
  await rig.heard(/call Bash, generation 1/);
  await rig.cli("send", "--wait", "Good morning to you.");
  expect((await rig.heard("Good morning")).news).not.toContain("Notes that may bear");
});

test("a predecessor is asked on a read-only copy, within a time limit, and the turn is counted", async () => {
  const script = ({ news }) => {
    if (news.includes("Why pine?")) return bash("touch meddled");
    if (news.includes("Slowly?")) return { delayMs: 60_000 };
    return /No such tool|not available|denied/.test(news) ? { text: "It was cheap.", tokens: 90_000 } : undefined;
  };
  const rig = await setUp({ script });
  await rig.asleep();
  expect((await rig.run(["ask-predecessor", "Anyone?"])).stderr).toContain("no earlier generation");
  await rig.handOff();
  await until(async () => (await rig.api("usage")).total.messages === rig.model.requests.length);
  const { transcript } = (await rig.json("history"))[0];
  const [before, usage] = [rig.read(transcript), await rig.json("usage")];
  expect(await rig.cli("ask-predecessor", "--generation", "1", "Why pine?")).toBe("It was cheap.");
  expect([rig.read(transcript) === before, existsSync(join(rig.project, "meddled"))]).toEqual([true, false]);
  expect((await rig.json("usage")).total.cacheRead - usage.total.cacheRead).toBeGreaterThan(89_000);
  expect((await rig.run(["ask-predecessor", "--timeout", "2", "Slowly?"])).stderr).toContain("no answer within 2s");
});

test("checkpoints show and restore each generation's work, and the report tells the whole period", async () => {
  const rig = await setUp();
  const git = (...args) => rig.git(rig.project, ...args);
  git("init");
  for (const name of ["hull.txt", "staged.txt"]) rig.write(join(rig.project, name), "start\n");
  rig.write(join(rig.project, ".gitignore"), "*.log\n");
  git("add", "hull.txt", ".gitignore");
  git("commit", "-m", "Start");
  git("add", "staged.txt");
  const untouched = () => [
    git("ls-files", "--stage"),
    git("rev-parse", "HEAD"),
    git("branch", "--all"),
    git("stash", "list"),
    git("for-each-ref"),
    git("count-objects"),
  ];
  const before = untouched();
  rig.play(bash("echo one >> hull.txt; echo new > mast.txt; echo x > noise.log"));
  await rig.asleep();
  const letter =
    "# Goal\nA boat.\n# State\nAfloat.\n# Decisions\n- Oak, for strength\n# Dead ends\n- Glue does not hold\n# Next action\nRig it.\n";
  rig.play(
    (request) => call("Write", { file_path: letterWanted(request), content: letter }),
    bash("echo last-moment >> mast.txt"),
    { text: "Done." },
    bash("rm mast.txt; echo two >> hull.txt"),
  );
  await rig.handOff();
  await rig.handOff();
  expect(untouched()).toEqual(before);
  const changes = async (generation) => (await rig.cli("diff", generation)).match(/^[+-]\w.*/gm);
  expect([await changes("1"), await changes("2"), await changes("3")]).toEqual([
    ["+one", "+new", "+last-moment"],
    ["+two", "-new", "-last-moment"],
    null,
  ]);
  const { folder } = await rig.json("rewind", "1");
  expect([readdirSync(folder).sort(), rig.read(join(folder, "hull.txt"))]).toEqual([
    [".git", ".gitignore", "hull.txt", "mast.txt", "staged.txt"],
    "start\none\n",
  ]);
  expect(rig.read(join(rig.project, "hull.txt"))).toBe("start\none\ntwo\n");
  expect((await rig.run(["rewind", "1"])).stderr).toContain("already exists");

  rig.play(
    bash("git -c user.name=A -c user.email=a@b commit -qam 'Plank the hull'"),
    call("ask_owner", { question: "What name?" }),
    call("finish", { summary: "It floats." }),
    { text: "Bye." },
  );
  await rig.cli("send", "--wait", "Finish.");
  await rig.cli("stop");
  const made = rig.model.requests.length;
  const { time, since, until: end, usage } = await rig.json("report");
  expect(Object.values<number>(time).reduce((sum, ms) => sum + ms)).toBe(end - since);
  expect([time.working > 0, time.asleep > 0, time.down > 0, usage.messages]).toEqual([true, true, true, made]);
  const markdown = await rig.cli("report", "--markdown", "--since", "yesterday");
  for (const text of [
    "## What the agent said when it finished",
    "It floats.",
    "Plank the hull",
    "hull.txt",
    "Oak, for strength",
    "Glue does not hold",
    "What name?",
    "2 handoffs",
  ]) {
    expect(markdown).toContain(text);
  }
  expect(rig.model.requests).toHaveLength(made);
});

test("a secret reaches the agent and nothing that is kept or shown, and a backup moves the home without it", async () => {
  const rig = await setUp();
  const [mine, its] = ["hunter2-from-owner", "swordfish-from-agent"];
  await rig.asleep();
  await rig.run(["secrets", "set", "DB"], { input: `${mine}\n` });
  rig.hook("post-tool-use", `cat >> ${rig.home}/logs/hook.log`);
  rig.play(
    call("ToolSearch", { query: "select:mcp__relaygent__secrets_get,mcp__relaygent__secrets_set" }),
    call("secrets_get", { name: "DB" }),
    call("secrets_set", { name: "API", value: its }),
    bash(`echo the password is ${mine} ${its} $RELAYGENT_TOKEN | tee ${rig.kb}/access.md`),
  );
  await rig.cli("send", "--wait", "Sign in.");
  await rig.heard(new RegExp(`^${mine}`));
  await rig.cli("pin", "Keep the pin.");
  await rig.reach("asleep");
  await rig.handOff();
  await until(() => rig.git(rig.kb, "log", "-p").includes("the password is [secret:DB] [secret:API] [secret:token]"));
  expect([
    (statSync(join(rig.home, "secrets.json")).mode & 0o777).toString(8),
    await rig.cli("secrets", "list"),
  ]).toEqual(["600", "API\nDB"]);
  const shown = await Promise.all(
    [["search", "password"], ["logs"], ["report"], ["status"], ["kb", "show", "access"], ["history", "--json"]].map(
      (args) => rig.cli(...args),
    ),
  );
  expect([...shown, rig.git(rig.kb, "cat-file", "--batch-all-objects", "--batch")].join()).not.toMatch(
    /hunter2|swordfish|rlg_/,
  );
  expect([filesWith(rig.home, "hunter2").sort(), filesWith(rig.home, "swordfish").sort()]).toEqual(
    [0, 1].map(() => ["kb/access.md", "secrets.json"]),
  );

  const archive = join(rig.root, "backup.tar.gz");
  const { password } = await rig.api("irc");
  await rig.cli("config", "set", "spawn.env.API_KEY", "swordfish");
  await rig.cli("say", `Keep swordfish and ${password} safe.`);
  await rig.cli("backup", archive);
  await rig.cli("backup", "--secrets", `${archive}.all`);
  expect((await rig.run(["restore", archive, "--replace"])).stderr).toContain("relaygent stop");
  const moved = await setUp();
  expect((await moved.run(["restore", archive])).stderr).toContain("--replace");
  await moved.cli("restore", archive, "--replace");
  expect(["hunter2", "swordfish", password, rig.token()].flatMap((secret) => filesWith(moved.home, secret))).toEqual(
    [],
  );
  await moved.cli("start");
  await moved.cli("send", "Hello from the new machine.");
  expect((await moved.heard("Hello from the new machine.")).news).toContain("Keep the pin.");
  expect((await moved.json("search", "Sign in")).hits[0].kind).toBe("message");
  expect(await moved.cli("kb", "log")).toContain("Hand off main from generation 1");
  await moved.cli("stop");
  await moved.cli("restore", `${archive}.all`, "--replace");
  expect(await moved.cli("secrets", "get", "DB")).toBe(mine);
  await rig.cli("send", "--wait", "The original is unharmed.");
});

test("an imported knowledge base starts the relay, is pushed to its remote, and a failed push is an alert", async () => {
  const rig = await setUp();
  const [vault, remote] = [join(rig.root, "vault"), join(rig.root, "remote.git")];
  rig.write(join(vault, "intent.md"), "Map the reef.");
  rig.write(join(vault, "handoff.md"), "We reached the north cape.");
  rig.write(
    join(vault, "dead-ends.md"),
    `${"- A long list of things that failed, one after the other.\n".repeat(600)}`,
  );
  await rig.cli("import", vault);
  await rig.cli("config", "set", "memory.remote", remote);
  await rig.cli("start");
  await rig.heard(/Map the reef\.[\s\S]*north cape/);
  await rig.heard(/more lines did not fit\. Read .*dead-ends\.md, and trim it/);
  await rig.alert(/could not be pushed/);
  mkdirSync(remote);
  rig.git(remote, "init", "--bare");
  await rig.reach("asleep");
  await rig.handOff();
  await rig.heard(/Trim .*dead-ends\.md from \d+ to under 12000 bytes[\s\S]*Write your letter/);
  await until(
    async () =>
      !(await rig.alerts()).length && rig.git(remote, "log", "--all", "--name-only").includes("letters/main/1.md"),
  );
  expect((await rig.run(["diff", "1"])).stderr).toContain("not a git repository");
});
