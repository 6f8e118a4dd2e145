import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import fc from "fast-check";
import { expect, test } from "vitest";
import { runCommand } from "../../harness/lib/command.ts";
import { isAlive, signal } from "../../harness/lib/processes.ts";
import { writeLaunchScript } from "../../harness/tmux/script.ts";
import { openHome, scratch } from "../support/setup.ts";
import { until } from "../support/wait.ts";

test("a time limit ends a command with its children, and only the end of its output is kept", async () => {
  const cwd = scratch();
  const { timedOut, output } = await runCommand(["sh", "-c", "seq 200000; sleep 600 & echo $! > child; wait"], {
    cwd,
    timeoutMs: 1500,
  });
  expect([timedOut, output.endsWith("\n200000"), output.length < 4100]).toEqual([true, true, true]);
  await until(() => !isAlive(Number(readFileSync(join(cwd, "child"), "utf8"))));
});

test("a child left in the background does not hold up the verdict", async () => {
  const { exitCode, output } = await runCommand(["sh", "-c", "sleep 600 & echo $!; exit 4"], {
    cwd: scratch(),
    timeoutMs: 600_000,
  });
  signal(Number(output), "SIGKILL");
  expect(exitCode).toBe(4);
});

test("any words reach the program as they are", async () => {
  const cwd = scratch();
  const words = fc.sample(fc.string({ unit: fc.constantFrom(..."'\"\\$`;#(){} \n*!é日".split("")) }), 200);
  writeLaunchScript(join(cwd, "run"), { argv: ["printf", "%s\\0", ...words], cwd, env: {} });
  expect((await execa("sh", [join(cwd, "run")])).stdout.split("\0").slice(0, -1)).toEqual(words);
});

test("a pane that is gone is not mistaken for another, and a paste into a dead one harms nothing", async () => {
  const { tmux } = openHome();
  const scripts = scratch({ stay: "echo staying; exec sleep 600", leave: "exit" });
  try {
    await tmux.open("group", "stay", join(scripts, "stay"));
    const { id } = await tmux.open("group", "leave", join(scripts, "leave"));
    await until(async () => (await tmux.panes()).some(({ dead }) => dead));
    await tmux.submitIf(id, "text", () => true);
    await tmux.close(id);
    expect(await tmux.submitIf(id, "text", () => true)).toEqual({ submitted: false });
    expect([await tmux.screen(id), (await tmux.panes()).map(({ name }) => name)]).toEqual([undefined, ["stay"]]);
  } finally {
    await tmux.shutDown();
  }
});
