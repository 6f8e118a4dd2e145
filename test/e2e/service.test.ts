import { spawn } from "node:child_process";
import { cpSync, existsSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isAlive, signal } from "../../harness/lib/processes.ts";
import { bash, ROOT } from "../support/rig.ts";
import { serviceManager } from "../support/service-manager.ts";
import { scratch, setUp } from "../support/setup.ts";
import { until } from "../support/wait.ts";

const isSystemd = process.platform === "linux";

test("the service outlasts a logout, a restart and a reboot, and the session never notices", async () => {
  const rig = await setUp();
  await rig.run(["start", "--goal", "Test the relay."], { env: { PROJECT_KEY: "two\n'lines' $HOME" } });
  const { pid } = await rig.reach("asleep");
  const script = join(rig.home, "run/service.sh");
  expect(await rig.run(["service", "install"], { env: { PATH: join(rig.root, "bin") } })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("Without a service manager"),
  });
  const manager = serviceManager(rig);
  if (isSystemd) {
    manager.refuseLingering(true);
    expect((await rig.run(["service", "install"])).stderr).toMatch(/log out.*sudo loginctl enable-linger/);
    manager.refuseLingering(false);
  }
  const { file, leftOut } = await rig.json("service", "install");
  expect([rig.read(file).includes(script), leftOut.includes("TERM"), manager.lingers()]).toEqual([
    true,
    true,
    isSystemd,
  ]);
  expect(rig.read(file)).not.toContain(rig.env.ANTHROPIC_API_KEY);
  expect([rig.panes(), (await rig.agent()).pid]).toEqual([["agent-main"], pid]);
  manager.setLingering(false);
  expect([await rig.cli("doctor"), manager.lingers()]).toEqual([expect.stringMatching(/ok +Service/), isSystemd]);

  await rig.cli("job", "sleep 600");
  const former = rig.daemon().pid;
  manager.terminate("restart");
  await until(() => !isAlive(former));
  expect([(await rig.reach("asleep")).pid, (await rig.json("jobs"))[0].outcome]).toEqual([pid, null]);

  await until(async () => !(await rig.processes()).filter((each) => signal(each, "SIGKILL")).length);
  spawn("/bin/sh", [script], { env: { HOME: rig.env.HOME }, stdio: "ignore" });
  await rig.heard("Job 1 ended");
  const resumed = await rig.reach("asleep");
  rig.play(bash('echo "[$PROJECT_KEY]"'));
  await rig.cli("send", "--wait", "After the reboot.");
  await rig.heard("[two\n'lines' $HOME]");

  if (isSystemd) {
    manager.terminate("stop");
    await until(async () => !isAlive(resumed.pid) && !(await rig.processes()).length);
    expect(await rig.cli("alerts")).toContain("systemd is stopping the relay");
  } else await rig.cli("stop");
  rig.write(manager.calls, "");
  await rig.cli("service", "install");
  expect(rig.read(manager.calls)).toMatch(/(disable|bootout).*(start|bootstrap)/s);
  await rig.reach("asleep");

  await rig.cli("service", "uninstall");
  expect([existsSync(file), existsSync(script), rig.panes()]).toEqual([false, false, ["agent-main", "daemon"]]);
});

test("after a pull, the next command bundles the checkout and replaces the daemon under the session", async () => {
  const checkout = scratch({ ".git": "" });
  for (const path of ["package.json", "bin", "scripts", "harness", "hooks", "kb-template"]) {
    cpSync(join(ROOT, path), join(checkout, path), { recursive: true });
  }
  symlinkSync(join(ROOT, "node_modules"), join(checkout, "node_modules"));
  const rig = await setUp({ bin: join(checkout, "bin/relaygent") });
  const { pid } = await rig.asleep();
  const former = rig.daemon().pid;
  const pull = (path: string, from: string, to: string) =>
    renameSync(
      rig.write(join(rig.root, "pulled"), rig.read(join(checkout, path)).replace(from, to)),
      join(checkout, path),
    );

  pull("harness/verbs/status.ts", "home: context.home.root", 'home: "pulled"');
  const { stdout, stderr } = await rig.run(["status", "--json"]);
  expect([JSON.parse(stdout), stderr]).toMatchObject([
    { home: "pulled", agents: [{ pid }] },
    expect.stringContaining("replaced"),
  ]);
  expect([isAlive(former), (await rig.run(["status"])).stderr]).toEqual([false, ""]);

  // As systemd ends a pane's scope when a process in it is killed for memory.
  for (const name of ["SIGTERM", "SIGHUP"] as const) signal(pid, name);
  await until(() => !isAlive(pid));
  expect(await rig.cli("send", "--wait", "Still there?")).toMatch(/^Answer/);

  const later = rig.daemon();
  rig.write(join(rig.home, "run/daemon.json"), JSON.stringify({ ...later, build: "later", format: 999 }));
  pull("package.json", '"dependencies": {', '"dependencies": { "not-installed": "1.0.0",');
  expect((await rig.run(["status"])).stderr).toMatch(
    /needs not-installed 1.0.0. Run `npm run bundle`.*later Relaygent/s,
  );
  expect(isAlive(later.pid)).toBe(true);
});
