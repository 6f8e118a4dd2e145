import { once } from "node:events";
import { mkdirSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createFleet } from "../support/fleet.ts";
import { call } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";

test("every relay is listed, paused and resumed from anywhere, whatever has become of the others", async () => {
  const rig = await createFleet({}, setUp);
  const anywhere = (...args) => rig.run(args, { cwd: rig.root, env: { RELAYGENT_HOME: undefined } });
  expect((await anywhere("projects")).stdout).toContain("No relay has been started");
  rig.tell("nova", call("finish", { summary: "Sewn." }));
  await rig.asleep();
  await rig.cli("spawn", "--name", "nova", "Sew.");
  await rig.is("nova", "finished");
  const home = (name, files) => {
    mkdirSync(join(rig.root, name));
    for (const [path, text] of Object.entries({ project: `${join(rig.root, name)}\n`, ...files })) {
      rig.write(join(rig.env.HOME, ".relaygent", name, path), text as string);
    }
  };
  home("a-damaged", {
    "state.db": "no database ".repeat(100),
    "run/daemon.json": '{"pid":99999999,"keeper":"terminal"}',
  });
  home("b-gone", { "state.db": "" });
  rmSync(join(rig.root, "b-gone"), { recursive: true });
  home("c-new", {});

  const { cost } = (await rig.api("usage")).total;
  expect(JSON.parse((await anywhere("projects", "--json")).stdout)).toMatchObject([
    { state: "damaged", spentToday: null, problem: expect.stringContaining("is damaged") },
    { state: "stopped", verdict: "open", spentToday: 0, problem: "The project's folder is gone." },
    { state: "new", spentToday: 0 },
    { project: rig.project, state: "asleep", verdict: "open", spentToday: expect.closeTo(cost, 1), problem: null },
  ]);

  const paused = await anywhere("pause", "--all");
  expect(paused).toMatchObject({ exitCode: 1 });
  expect(paused.stdout).toMatch(/a-damaged: not paused.*damaged.*b-gone: not running.*project: paused main, nova/s);
  expect((await rig.api("list")).map(({ state }) => state)).toEqual(["paused", "paused"]);
  expect((await anywhere("resume", "--all")).stdout).toContain("project: resumed main, nova");
  expect((await anywhere("resume", "--all")).stdout).toContain("nova was not paused");
  expect((await rig.api("list")).map(({ state }) => state)).toEqual(["asleep", "finished"]);

  const silent = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void silent.close());
  await once(silent, "listening");
  const url = `http://127.0.0.1:${(silent.address() as AddressInfo).port}`;
  home("z-frozen", { "run/daemon.json": JSON.stringify({ pid: process.pid, url }) });
  expect((await anywhere("projects")).stdout).toMatch(
    /project +asleep +open +\$0\.\d\d +1 finished\n.*z-frozen +unresponsive +unknown +unknown\nTotal +\S+ or more/,
  );
});
