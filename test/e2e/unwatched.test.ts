import { renameSync, symlinkSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { until } from "../support/wait.ts";

const busy = ({ step }) => ({ ...bash(`echo ${step}`), delayMs: 100 });
const quiet = (rig) => until(() => performance.now() - rig.model.requests.at(-1).at > 1500, "the requests to stop");

test("in a worktree of its own making, a session is still measured, recorded once, resumed and checkpointed", async () => {
  const rig = await setUp();
  rig.git(rig.project, "init");
  rig.git(rig.project, "commit", "--allow-empty", "-m", "Begin");
  rig.play(bash("echo before"), call("EnterWorktree", { name: "side" }), bash("echo made > there.txt"));
  const { pid } = await rig.asleep();
  process.kill(pid, "SIGKILL");
  await until(async () => ![pid, null].includes((await rig.agent()).pid));
  rig.play({ ...bash("sleep 0.3"), tokens: 175_000 });
  await rig.cli("send", "Go on.");
  const { news } = await rig.firstRequestOf(2);
  expect(news).toContain(`predecessor worked in ${rig.project}/.claude/worktrees/side`);
  expect(await rig.json("history")).toMatchObject([{ reason: "context", author: "agent" }, {}]);
  await until(async () => (await rig.run(["diff", "1"])).stdout.includes("+made"));
  const { events } = await rig.api("activity", { limit: 100 });
  expect(events.filter(({ data }) => data.label === "Bash echo before")).toHaveLength(1);
});

test("an agent is paused while its project is away, and then goes on", async () => {
  const rig = await setUp({ script: busy });
  await rig.start();
  renameSync(rig.project, `${rig.project}-moved`);
  await rig.alert(/is paused: its folder .* was moved or deleted/);
  await quiet(rig);
  renameSync(`${rig.project}-moved`, rig.project);
  const made = rig.model.requests.length;
  await until(() => rig.model.requests.length > made + 2);
});

test.runIf(process.platform === "linux")(
  "an agent is paused while the disk is full, and then all its requests count",
  async () => {
    const rig = await setUp({ script: busy, errorsExpected: true });
    await rig.start();
    await rig.fillDisk();
    await rig.alert(/is paused: its work cannot be recorded/);
    await quiet(rig);
    await rig.freeDisk();
    await rig.reach("working");
    await rig.cli("pause");
    await quiet(rig);
    await until(
      async () => (await rig.api("usage")).total.messages === rig.model.requests.length,
      "each request to be counted",
    );
  },
);

test("a relay whose home is deleted tells the owner, and leaves nothing running", async () => {
  const rig = await setUp({ script: busy });
  rig.write(join(rig.root, "bin/told"), `#!/bin/sh\necho "$*" >> ${rig.root}/desktop\n`, 0o755);
  for (const name of ["notify-send", "osascript"]) symlinkSync("told", join(rig.root, "bin", name));
  await rig.start();
  await rig.cli("job", "sleep 600");
  // The daemon may add a file to a folder that is being emptied.
  await until(() =>
    rm(rig.home, { recursive: true, force: true }).then(
      () => true,
      () => false,
    ),
  );
  const made = rig.model.requests.length;
  await until(async () => !(await rig.processes()).length, "every process to end");
  expect(rig.model.requests.length).toBeLessThanOrEqual(made + 1);
  expect(rig.read(join(rig.root, "desktop"))).toContain("was deleted or moved");
});

test("a session whose transcript shows no requests is paused", async () => {
  const rig = await setUp({ script: busy, config: { spawn: { commands: { "claude-code": "silent" } } } });
  rig.write(join(rig.root, "bin/silent"), '#!/bin/sh\nCLAUDE_CODE_SKIP_PROMPT_HISTORY=1 exec claude "$@"\n', 0o755);
  await rig.start();
  await rig.alert(/is paused: .*cannot be measured/);
  await quiet(rig);
});
