import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { parseConfig } from "../../harness/config/load.ts";
import { checkRelease } from "../../harness/daemon/releases.ts";
import { findProgram } from "../../harness/lib/environment.ts";
import { scratch, setUp } from "../support/setup.ts";
import { relaygentIn } from "../support/terminal.ts";
import { until } from "../support/wait.ts";

test("the first help page is short, a typo gets a suggestion, and a new config points editors to its schema", async () => {
  const rig = await setUp();
  const help = await rig.cli("--help");
  expect([
    help.split("\n").length < 40,
    /Every day:\n +start/.test(help),
    /spawn, list/.test(help),
    help.includes("internal"),
  ]).toEqual([true, true, true, false]);
  expect(await rig.cli("help", "kb")).toContain("relaygent kb show dead-ends");
  expect(await rig.run(["statsu"])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("Did you mean status?"),
  });
  const home = join(rig.root, "fresh");
  await rig.run(["config", "set", "relay.limit", "150k"], { env: { RELAYGENT_HOME: home } });
  const [, schema] = /^# yaml-language-server: \$schema=(.*)\n/.exec(rig.read(join(home, "config.yaml")));
  expect(JSON.parse(rig.read(join(home, schema))).properties.relay.properties.hook.enum).toEqual(["http", "script"]);
});

test("a newer release is named only if the owner asks", async () => {
  const asked: string[] = [];
  const registry = createServer((request, response) => {
    asked.push(request.url);
    response.end(
      JSON.stringify({
        name: "relaygent",
        "dist-tags": { latest: "0.10.0" },
        versions: { "0.10.0": { name: "relaygent", version: "0.10.0" } },
      }),
    );
  });
  await once(registry.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void registry.close());
  const rig = await setUp({
    env: {
      npm_config_registry: `http://127.0.0.1:${(registry.address() as any).port}`,
      npm_config_update_notifier: "false",
      npm_config_offline: "false",
    },
  });
  await rig.asleep();
  expect([await rig.cli("doctor"), asked]).toEqual([expect.not.stringContaining("Release"), []]);
  await rig.cli("config", "set", "updates.source", "relaygent");
  await rig.cli("config", "set", "updates.check_enabled", "true");
  await until(async () => /^release/m.test(await rig.cli("status")));
  expect(await rig.cli("status")).toContain("0.10.0 is out");
  await rig.cli("stop");
  expect(await rig.cli("doctor")).toMatch(/warn +Release +0\.10\.0 is out/);
});

test("a checkout asks its own origin for a release, and any other installation asks nobody", async () => {
  const { git } = await setUp();
  const config = parseConfig("updates: { check_enabled: true }", "config.yaml", {});
  const root = scratch({ "package.json": '{ "name": "relaygent", "version": "0.1.0" }' });
  const origin = scratch({ "package.json": '{ "name": "relaygent", "version": "0.2.0" }' });
  vi.stubEnv("npm_config_cache", scratch()).stubEnv("npm_config_update_notifier", "false");
  onTestFinished(() => void vi.unstubAllEnvs());
  expect((await checkRelease(root, config))[0].text).toContain("Set updates.source");
  for (const step of ["init", "add -A", "commit -m Release"]) git(origin, ...step.split(" "));
  git(root, "init");
  git(root, "remote", "add", "origin", origin);
  expect((await checkRelease(root, config))[0].text).toContain(`0.2.0 is out at git+file://${origin}`);
});

test("attach names an upgrade of tmux as the reason why it fails", async () => {
  const rig = await setUp();
  await rig.asleep();
  // What tmux 3.6 does with a server of 3.5 or earlier.
  const upgraded = `case "$*" in *" -V") echo tmux 9.9 ;; *attach-session*) ! echo "open terminal failed: not a terminal" ;; *) exec ${findProgram("tmux")} "$@" ;; esac`;
  rig.write(join(rig.root, "bin/tmux"), `#!/bin/sh\n${upgraded}\n`, 0o755);
  await relaygentIn(rig, "attach").shows("the installed program is now tmux 9.9");
  expect(await rig.cli("doctor")).toMatch(/warn +tmux +.*`relaygent stop` and `relaygent start`/);
});

test("uninstall stops the relay, takes the git hook and the cache away, and says where the data stays", async () => {
  const rig = await setUp();
  rig.git(rig.project, "init");
  await rig.cli("git-hooks", "install");
  const cached = rig.write(join(rig.env.HOME, ".cache/relaygent/old"), "");
  await rig.asleep();
  expect([(await rig.run(["uninstall"])).exitCode, (await rig.agent()).state]).toEqual([2, "asleep"]);
  expect(await rig.cli("uninstall", "--yes")).toContain(`${rig.home} (${rig.project})`);
  await until(async () => !(await rig.processes()).length);
  expect(
    [cached, join(rig.project, ".git/hooks/prepare-commit-msg"), join(rig.kb, "intent.md")].map(existsSync),
  ).toEqual([false, false, true]);
});
