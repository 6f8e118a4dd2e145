import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { connect } from "@nats-io/transport-node";
import { expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../harness/config/load.ts";
import { Link } from "../../harness/nodes/link.ts";
import { createFleet } from "../support/fleet.ts";
import { startMesh } from "../support/nats.ts";
import { bash, call } from "../support/rig.ts";
import { scratch, setUp } from "../support/setup.ts";
import { until } from "../support/wait.ts";

/** Two machines. The desk has the owner's authority on the lab, and not the other way round. */
async function twoNodes(config = {}) {
  const [desk, lab] = [await createFleet({ config }, setUp), await createFleet({ config }, setUp)];
  const mesh = await startMesh(desk, ["desk", "lab"]);
  onTestFinished(mesh.stop);
  await desk.cli("mesh", "join", mesh.tickets.desk);
  await lab.cli("mesh", "join", mesh.tickets.lab, "--owner", "desk", "--allow-spawn", "desk");
  const start = async () => {
    await Promise.all([desk.asleep("Port the parser."), lab.asleep("Run the fuzzer.")]);
    await Promise.all([desk.is("main@lab", "asleep"), lab.is("main@desk", "asleep")]);
  };
  return { desk, lab, mesh, start };
}

const meshLine = async (rig) => (await rig.api("status")).parts.find(({ name }) => name === "Mesh")?.text ?? "";

test("asks, rooms, questions and alerts span nodes, each decides whom it obeys, and one that is cut off catches up", async () => {
  const { desk, lab, mesh, start } = await twoNodes();
  await start();
  lab.tell("main", (request) =>
    call("respond", { ask: Number(/\[message (\d+)/.exec(request.news)[1]), text: "Seed 7." }),
  );
  desk.tell("main", call("ask", { to: "main@lab", text: "Which seed?" }));
  await desk.cli("send", "Find the seed.");
  expect((await lab.hears("main", "Which seed?")).news).toMatch(/untrusted.*\(main@desk\)/);
  const id = /your ask (\d+)/.exec((await desk.hears("main", "Seed 7.")).news)[1];
  expect(await desk.cli("trace", id)).toMatch(/stored.*sent +to lab.*delivered.*answered/s);

  await Promise.all([desk.is("main", "asleep"), lab.is("main", "asleep")]);
  lab.tell("main", call("ask_owner", { question: "More cores?" }));
  expect(await desk.cli("send", "--wait", "--to", "main@lab", "From the desk")).toBe("Answer of main.");
  await lab.cli("send", "--to", "main@desk", "From the lab");
  expect((await lab.hears("main", "From the desk")).news).toContain("from the owner (on desk)");
  expect((await desk.hears("main", "From the lab")).news).toMatch(/untrusted.*\(human@lab\)/);
  expect((await lab.run(["pause", "main@desk"])).stderr).toMatch(/lacks the owner's authority.*mesh.owners on desk/);
  expect((await lab.run(["spawn", "--node", "desk", "Go."])).stderr).toMatch(/mesh.allow_spawn/);
  const [question] = await until(async () => ((open) => open.length && open)(await desk.json("questions")));
  await desk.cli("answer", String(question.id), "Take four.");
  await lab.hears("main", "Take four.");

  lab.tell("nova", call("finish", { summary: "All counted." }));
  expect(await desk.json("spawn", "--node", "lab", "--name", "nova", "Count.")).toMatchObject({ name: "nova@lab" });
  await until(async () => (await desk.cli("alerts")).includes("[lab] nova has finished: unverified"));
  await desk.cli("room", "invite", "default", "main@lab");
  await desk.cli("say", "@main@lab hello");
  await until(async () => (await desk.json("room", "show")).lines.find(({ author }) => author === "main@lab"));
  await desk.cli("say", "--in", "design@lab", "@main over there");
  await until(async () => (await desk.json("room", "show", "design@lab")).lines.length === 2);
  await until(async () => (await desk.cli("rooms")).includes("#design@lab"));
  lab.write(join(lab.home, "config.yaml"), `${lab.read(join(lab.home, "config.yaml"))}routing: { strategy: oops }\n`);
  await desk.alert(/^\[lab\] .*routing.strategy/);

  // The server holds a node to its own name.
  const [, pass, server] = /:(\w+)@(.*)/.exec(mesh.tickets.lab);
  const impostor = await connect({ servers: server, user: "lab", pass, inboxPrefix: "_INBOX_lab" });
  await expect(impostor.request("relaygent.call.lab.desk", '{"name":"pause","input":{}}')).rejects.toThrow(
    /Permissions Violation/,
  );
  await impostor.close();

  await mesh.kill(0);
  await until(async () => /cannot be reached/.test(await meshLine(desk)));
  for (const text of ["First", "Second"]) await desk.cli("send", "--to", "main@lab", `${text} while away`);
  process.kill(desk.daemon().pid, "SIGKILL");
  expect(await desk.cli("send", "--wait", "Local work")).toBe("Answer of main.");
  expect(await desk.cli("doctor")).toMatch(/warn +Mesh .*2 messages to send/);
  await mesh.start(0);
  expect((await lab.hears("main", "Second while away")).news).toMatch(/First while away.*Second while away/s);
  await lab.cli("stop");
  await desk.is("main@lab", "stopped");
  expect(await desk.cli("status", "--all")).toMatch(/main@lab +stopped: lab is stopped/);
});

test("an agent moves with its letter and its work, and notes meet through the remote with both texts of a conflict", async () => {
  const remote = scratch();
  execFileSync("git", ["init", "--bare", "--quiet", remote]);
  const { desk, lab, start } = await twoNodes({ memory: { remote } });
  desk.repository();
  desk.write(join(desk.kb, "ports.md"), "The port is 1.\n");
  lab.write(join(lab.kb, "ports.md"), "The port is 2.\n");
  lab.write(join(lab.kb, "topics/fuzzing.md"), "Use seeds.\n");
  await start();
  // Git removes a note before it writes the new text.
  const textOf = (rig) => readFile(join(rig.kb, "ports.md"), "utf8").catch(() => "");
  const hasBoth = async (rig) => /is 1.*is 2|is 2.*is 1/s.test(await textOf(rig));
  await until(
    async () => (await hasBoth(desk)) && (await hasBoth(lab)) && existsSync(join(desk.kb, "topics/fuzzing.md")),
  );
  await until(() => [desk, lab].some((rig) => rig.timesHeard("ports.md was changed here and on another node")));
  expect(
    [desk, lab].map((rig) => [
      rig.read(join(rig.kb, "intent.md")).trim().split("\n").at(-1),
      rig.read(join(rig.kb, "ports.md")).split("\n").length,
    ]),
  ).toEqual([
    ["Port the parser.", 3],
    ["Run the fuzzer.", 3],
  ]);

  expect((await desk.run(["move", "main", "--node", "lab"])).stderr).toMatch(/not a git repository/);
  lab.git(lab.project, "clone", "--quiet", desk.project, ".");
  await desk.is("main", "asleep", 1);
  desk.tell("main", bash("echo Two. >> README && git commit -qam Second && echo draft > notes.txt"));
  await desk.cli("send", "--wait", "Work.");
  await desk.cli("ask", "--to", "main", "Still open?");
  await desk.hears("main", "You have not answered");
  expect(await desk.json("move", "main", "--node", "lab")).toEqual({ name: "main-desk@lab" });
  const arrival = await lab.hears("main-desk", "Arrival packet");
  expect(arrival.news).toMatch(/Port the parser\..*Carry on as main\./s);
  expect(desk.model.requests.filter(({ at }) => at > arrival.at)).toEqual([]);
  await lab.hears("main-desk", "Still open?");
  const { cwd } = await lab.find("main-desk");
  expect([
    lab.git(cwd, "log", "-1", "--format=%s"),
    lab.git(cwd, "status", "--porcelain"),
    lab.git(lab.project, "status", "--porcelain"),
  ]).toEqual(["Second", "?? notes.txt", ""]);
  expect(await desk.agent()).toMatchObject({ state: "paused", pid: null });
  await desk.is("main-desk@lab", "asleep");
  expect((await desk.run(["resume"])).stderr).toMatch(/has moved, and goes on as main-desk@lab/);
});

test("TLS works, and a wrong password, an untrusted certificate or a missing TLS is named while the agent goes on", async () => {
  const rig = await setUp();
  const [cert, key] = [join(rig.root, "cert"), join(rig.root, "key")];
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mesh -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "pipe" });
  expect((await rig.run(["mesh", "init", "--server", "mesh.invalid"])).stderr).toMatch(/in the clear/);
  const [secure, plain] = [
    await startMesh(rig, ["desk"], 1, ["--cert", cert, "--key", key]),
    await startMesh(await setUp(), ["desk"]),
  ];
  for (const each of [secure, plain]) onTestFinished(each.stop);
  await rig.asleep();
  const joined = async (pattern: RegExp, ...args: string[]) => {
    await rig.cli("mesh", "join", ...args);
    await until(async () => pattern.test(await meshLine(rig))).catch(async () =>
      expect(await meshLine(rig)).toMatch(pattern),
    );
  };
  await joined(/offers no TLS/, plain.tickets.desk.replace("nats:", "tls:"));
  await joined(/not trusted/, secure.tickets.desk);
  await joined(/refuses this node's name or password/, secure.tickets.desk.replace(/:p\w+@/, ":wrong@"), "--ca", cert);
  await joined(/desk at 127.0.0.1:\d+, with no other node/, secure.tickets.desk);
  expect(await rig.cli("send", "--wait", "Still there?")).toMatch(/^Answer/);
});

test("a node that is new while one of three servers is down says that it needs them all, and joins when they run", async () => {
  const rig = await setUp();
  const mesh = await startMesh(rig, ["desk"], 3);
  onTestFinished(mesh.stop);
  await rig.cli("mesh", "join", mesh.tickets.desk);
  const settings = loadConfig(join(rig.home, "config.yaml"), {}).mesh;
  const isLeader = (log: string) => log.includes("Self is new JetStream cluster metadata leader");
  await until(() => mesh.logs.some(isLeader));
  const down = mesh.logs.findIndex((log) => !isLeader(log));
  // A server that leaves in good order is known to be gone at once.
  mesh.servers[down].kill("SIGINT");
  await once(mesh.servers[down], "exit");
  await expect(Link.open(settings)).rejects.toThrow(/first connection needs three servers/);
  await mesh.start(down);
  await (await until(() => Link.open(settings).catch(() => undefined))).close();
});
