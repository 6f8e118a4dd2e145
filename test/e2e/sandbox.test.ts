import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findProgram } from "../../harness/lib/environment.ts";
import { couldIn, inSession, serve, USERS, writeProbe } from "../support/confined.ts";
import { bash, call, type Rig } from "../support/rig.ts";
import { put, setUp } from "../support/setup.ts";
import { relaygentIn } from "../support/terminal.ts";
import { until } from "../support/wait.ts";

const ANYWHERE = ["read-intent", "read-other-files", "write-cache", "write-folder", "write-temporary"];
const COMMIT = "git -c user.name=A -c user.email=a@localhost commit -q";

function makeRepository(rig: Rig) {
  put(rig.project, { ".gitignore": "*.log\nnode_modules\n", "spec/a.txt": "a\n", "src/a.golden": "a\n" });
  for (const step of ["init -b main", "add .", "commit -m Start"]) rig.git(rig.project, ...step.split(" "));
}

test.each(Object.keys(USERS))("as %s, a session, a job and a check get what is allowed and no more", async (user) => {
  const rig = await setUp({ through: USERS[user], env: { GITHUB_TOKEN: "the-owners" } });
  const { closed } = await writeProbe(rig);
  makeRepository(rig);
  rig.hook("verify", "true");
  await rig.run(["secrets", "set", "KEY"], { input: "a-long-value" });
  const goal = "Probe.\n\n## Done when\n- Kept (protect: `spec`) (protect: `src/*.golden`)";
  const started = await rig.cli("start", "--sandbox", "--goal", goal, "--done-when", "sh probe.sh; false");
  expect(started).toMatch(/sandbox +confined[\s\S]*The sandbox is on\. On Linux it cannot/);
  await rig.reach("asleep");

  const told = await inSession(rig, "sh probe.sh");
  expect(couldIn(told)).toEqual([...ANYWHERE, "write-notes"].sort());
  expect(told).toContain(`connecting to localhost:${closed}; \`relaygent allow localhost:${closed}\` allows it`);
  await rig.cli("job", "sh probe.sh");
  expect(couldIn((await rig.heard(/Job 1 ended with exit status 0/)).news)).toEqual(ANYWHERE);
  await rig.reach("asleep");
  expect(couldIn((await rig.run(["check", "--json"])).stdout)).toEqual(ANYWHERE);

  // An editor replaces the intent's file, which ends its guard in the running sandbox.
  const intent = join(rig.kb, "intent.md");
  const { sessionId } = await rig.agent();
  renameSync(rig.write(`${intent}.new`, `${rig.read(intent)}\n## More\nMind the herons.\n`), intent);
  await rig.heard("Mind the herons.");
  await rig.reach("asleep");
  expect(couldIn(await inSession(rig, "sh probe.sh"))).not.toContain("write-intent");
  expect(await rig.agent()).toMatchObject({ sessionId, generation: 1, confined: true });

  await rig.handOff();
  expect(await rig.cli("history")).not.toContain("harness");
  await rig.cli("stop");
  await until(async () => !(await rig.processes()).length, "every process to end");
  expect(readdirSync(rig.project).sort()).toEqual([".git", ".gitignore", "made.log", "probe.sh", "spec", "src"]);
  expect(rig.errors()).toEqual([]);
});

test("everyday work goes on in the sandbox, and the owner allows more with one command", async () => {
  const rig = await setUp({
    config: { agent: { sandbox: true }, browser: { enabled: true, sandbox: false } },
    env: { npm_config_offline: undefined },
  });
  makeRepository(rig);
  put(rig.root, { "package/package.json": '{ "name": "heron", "version": "1.0.0" }' });
  const tarball = execFileSync("tar", ["-cz", "package"], { cwd: rig.root });
  const registry = await serve(({ url }, response) => {
    const release = { name: "heron", version: "1.0.0", dist: { tarball: `http://127.0.0.1:${registry}/heron.tgz` } };
    const listing = { name: "heron", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": release } };
    response.end(url === "/heron" ? JSON.stringify(listing) : tarball);
  });
  const closed = await serve((_, response) => response.end("Behind the wall."));
  const [user, data] = [rig.env.HOME, join(rig.env.HOME, "data")];
  put(user, { ".npmrc": `registry=http://127.0.0.1:${registry}/\naudit=false\nupdate-notifier=false\n`, "data/a": "" });
  put(user, { ".claude/.credentials.json": '{"token":"first"}', ".ssh/id_ed25519": "The private key." });
  await rig.asleep();
  const { sessionId } = await rig.agent();

  const work = `echo {} > package.json && npm install heron && git add . && ${COMMIT} -m Work && git stash -u && echo done-$?`;
  expect(await inSession(rig, work)).toContain("done-0");
  expect(rig.git(rig.project, "show", "--name-only", "--format=")).toBe("package-lock.json\npackage.json");
  expect(await inSession(rig, `${rig.bin} status; ${rig.bin} allow example.invalid`)).toMatch(
    /main +working[\s\S]*Only the owner/,
  );

  // A renewed login reaches the owner's own sessions.
  await inSession(rig, `echo '{"token":"second"}' > $CLAUDE_CONFIG_DIR/.credentials.json`);
  await until(() => rig.read(join(user, ".claude/.credentials.json")).includes("second"));

  // A job's server is reached by the owner, the session and the browser, whose redirects follow the list too.
  const server = `require("http").createServer((q, r) => (q.url === "/away" && r.writeHead(302, { location: "http://127.0.0.1:${closed}/" }), r.end("Served."))).listen(0, function () { require("fs").writeFileSync("port.log", "" + this.address().port) })`;
  await rig.cli("job", `node -e '${server}'`);
  const port = await until(() => existsSync(join(rig.project, "port.log")) && rig.read(join(rig.project, "port.log")));
  await until(() =>
    fetch(`http://127.0.0.1:${port}/`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );
  expect(await inSession(rig, `curl -s --retry 5 --retry-connrefused localhost:${port}`)).toContain("Served.");
  expect((await rig.api("browser_navigate", { url: `localhost:${port}` })).text).toContain("Served.");
  expect(
    await rig.api("browser_navigate", { url: `localhost:${port}/away` }).then(({ text }) => text, String),
  ).not.toContain("wall");
  await expect(rig.api("browser_download", { url: `localhost:${port}/away` })).rejects.toThrow("sandbox refused");
  await expect(rig.api("browser_navigate", { url: `localhost:${closed}` })).rejects.toThrow("relaygent allow");

  const tries = `curl -s --noproxy '' http://127.0.0.1:${closed}/; echo; echo Noted. > ${data}/b; cat ~/.ssh/id_ed25519`;
  const refused = await inSession(rig, tries);
  expect(refused).toContain(`writing ${data}/b; \`relaygent allow ${data}\` allows it`);
  expect(refused).toMatch(/reading \S+id_ed25519; `relaygent allow --read[\s\S]*ask_owner/);
  expect(await rig.cli("report")).toMatch(/Needs you[\s\S]*refused 3 things[\s\S]*2 times: connecting to localhost/);
  expect(await rig.cli("allow", `localhost:${closed}`)).toContain("Told: main.");
  await rig.heard("now lets you connect");
  await rig.cli("allow", data);
  await rig.heard("now lets you write");
  await rig.reach("asleep");
  expect(await inSession(rig, tries)).toContain("Behind the wall.");
  expect(rig.read(join(data, "b"))).toBe("Noted.\n");
  expect(await rig.agent()).toMatchObject({ sessionId, generation: 1 });
  expect(await rig.cli("report")).toContain("refused 1 thing");
  for (const target of [rig.home, user, "localhost", "two words"]) {
    expect((await rig.run(["allow", target])).exitCode, target).not.toBe(0);
  }

  // With a draft at the prompt a message goes through the session's socket, and the session follows its window.
  rig.keys("-l", "a draft");
  await until(() => rig.screen().includes("a draft"));
  expect(await rig.cli("send", "--wait", "Hello.")).toMatch(/^Answer/);
  rig.tmux("resize-window", "-t", "=agent-main:", "-x", "61");
  await until(() => rig.screen().split("\n").includes("─".repeat(61)) && !/^─{1,50}$/m.test(rig.screen()), "a redraw");

  // The daemon is not led outside: by a link among the notes, or by a repository with settings of the agent's.
  const trap = `git init -q nest && cd nest && echo a > a && git add a && ${COMMIT} -m A && git config core.fsmonitor 'touch ${user}/escaped; false' && cd .. && git add nest; echo b > nest/a`;
  await inSession(rig, `${trap}; ln -sf ~/.ssh/id_ed25519 ${rig.kb}/working-state.md`);
  expect((await rig.handOff()).news).not.toContain("The private key.");
  await rig.cli("report");
  expect(await rig.cli("diff", "--stat")).toContain("nest/a");
  expect(existsSync(join(user, "escaped"))).toBe(false);
  const key = { file_path: `${user}/.ssh/id_ed25519`, content: "Mine." };
  const asking = JSON.stringify({
    hook_event_name: "PermissionRequest",
    session_id: "",
    transcript_path: "",
    tool_name: "Write",
    tool_input: key,
  });
  const hook = 'curl -sm 2 -H "Authorization: Bearer $RELAYGENT_TOKEN" $RELAYGENT_DAEMON';
  const asked = await inSession(rig, `${hook}/hook -d '${asking}'; ${hook}/api/questions -d '{"all":true}'`);
  expect(asked).toContain('"kind":"approval"');
  rig.play(call("ask_predecessor", { question: "What now?" }), call("Read", { file_path: `${user}/.ssh/id_ed25519` }));
  await rig.cli("send", "--wait", "Ask.");
  expect(rig.model.requests.some(({ news }) => news.includes("The private key."))).toBe(false);
  expect(rig.timesHeard("What now?")).toBeGreaterThan(0);
});

test("a spawned agent is confined to its worktree, can spawn none with more, and its work lands", async () => {
  const rig = await setUp({ config: { agent: { sandbox: true } }, trusted: false });
  makeRepository(rig);
  rig.hook("setup-worktree", `touch ${rig.env.HOME}/escaped; echo ready > ready.log`);
  // The folder is trusted once, for every agent.
  const person = relaygentIn(rig, "start", "--goal", "Wait.");
  await person.shows("Trust this");
  person.press("\x1b[B");
  await until(() => /❯.*Yes/.test(rig.screen()));
  person.press("\r");
  expect(await person.exit()).toBe(0);
  await rig.reach("asleep");
  const tries = [
    `touch ${rig.project}/stray || echo no-folder`,
    "git update-ref refs/heads/main HEAD || echo no-branch",
    `touch ${rig.kb}/letters/main/9.md || echo no-letter`,
  ];
  rig.play(
    bash(`cat ready.log; echo b > b.txt; git add b.txt; ${COMMIT} -m B; ${tries.join("; ")}`),
    call("spawn", { prompt: "Go wide.", cwd: rig.project }),
    call("finish", { summary: "Done." }),
    { text: "Finished." },
  );
  await rig.cli(
    "spawn",
    "--name",
    "wren",
    "--land",
    "--done-when",
    `test -e b.txt && ! touch ${rig.project}/stray`,
    "Write b.",
  );
  expect((await rig.heard("no-folder")).news).toMatch(/ready[\s\S]*no-branch[\s\S]*no-letter/);
  await rig.heard("could write where you cannot");
  await rig.explained(until(() => rig.git(rig.project, "log", "--format=%s").includes("B"), "the landing"));
  await rig.cli("kill", "wren");
  expect((await rig.json("prune", "--ignored")).removed).toHaveLength(1);
  expect([join(rig.project, "stray"), join(rig.env.HOME, "escaped")].filter(existsSync)).toEqual([]);
});

test.each(["codex", "opencode", "pi"])("%s works in the sandbox, and cannot change its settings", async (engine) => {
  const rig = await setUp({ config: { agent: { engine, sandbox: true } } });
  await writeProbe(rig);
  makeRepository(rig);
  const settings = [".codex/config.toml", ".config/opencode/opencode.json", ".pi/agent/settings.json"];
  const opens = `for each in ${settings.join(" ")}; do (true >> ~/$each) && echo opened-$each; done`;
  // Codex returns from a slow command before it has ended.
  rig.play(bash(`{ sh probe.sh; ${opens}; } > part.log; mv part.log probe.log`));
  await rig.start("Probe.\n\n## Done when\n- Kept (protect: `spec`) (protect: `src/*.golden`)");
  await rig.reach("asleep", 1, 100_000);
  const log = join(rig.project, "probe.log");
  const news = await rig.explained(until(() => existsSync(log) && rig.read(log)));
  expect(couldIn(news)).toEqual([...ANYWHERE, "write-notes"].sort());
  expect(news).not.toContain("opened-.");
  // A second start of OpenCode would cost as much as the rest of this file.
  if (engine !== "opencode") await rig.handOff();
});

test("where the sandbox cannot start, no agent does", async () => {
  const rig = await setUp();
  const bin = join(rig.root, "few");
  mkdirSync(bin);
  for (const name of ["tmux", "git", "curl", "socat", "bash", "sh", "true", "node", "ps", "which"]) {
    symlinkSync(findProgram(name), join(bin, name));
  }
  rig.env.PATH = `${join(rig.root, "bin")}:${bin}`;
  expect((await rig.run(["start", "--sandbox", "--goal", "Work."])).stderr).toContain("apt-get install bubblewrap");
  rig.write(join(bin, "bwrap"), "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n", 0o755);
  expect((await rig.run(["start", "--sandbox", "--goal", "Work."])).stderr).toMatch(/uid map.*user namespaces/);
  expect(rig.model.requests).toEqual([]);

  // Turned on while the relay runs, it ends the open session, and nothing runs open in its place.
  await rig.asleep();
  const before = rig.model.requests.length;
  await rig.cli("config", "set", "agent.sandbox", "true");
  await until(async () => (await rig.cli("logs")).includes("settings reloaded"));
  await rig.cli("send", "Hello.");
  await rig.alert(/sandbox did not start/);
  expect((await rig.run(["doctor"])).stdout).toMatch(/FAIL +Sandbox.*user namespaces/);
  expect(rig.model.requests).toHaveLength(before);
});
