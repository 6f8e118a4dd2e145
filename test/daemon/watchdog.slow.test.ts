import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { probe } from "../../harness/daemon/probe.ts";
import { revive } from "../../harness/daemon/revive.ts";
import { mendAccess } from "../../harness/daemon/upkeep.ts";
import { startWatchdog } from "../../harness/daemon/watchdog.ts";
import { windDown } from "../../harness/daemon/wind-down.ts";
import { readDaemonInfo, writeDaemonInfo } from "../../harness/home/daemon-info.ts";
import { birthOf, isAlive } from "../../harness/lib/processes.ts";
import { ROOT } from "../support/rig.ts";
import { openHome, scratch } from "../support/setup.ts";
import { delay, until } from "../support/wait.ts";

/** A home whose daemon is a bare server. `answer` is the code that it runs for a request. */
async function homeWithDaemon(answer: string) {
  const context = openHome();
  const script = `const s = http.createServer((q, r) => { ${answer} }).listen(0, "127.0.0.1", () => console.log(s.address().port + ""))`;
  const child = spawn(process.execPath, ["-e", script], { env: {} });
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await context.tmux.shutDown();
  });
  const url = `http://127.0.0.1:${String((await once(child.stdout, "data"))[0]).trim()}`;
  const info = { pid: child.pid, birth: birthOf(child.pid), url, keeper: "terminal" } as const;
  writeDaemonInfo(context.home, info);
  return { context, child, info };
}

test("with nobody at the keyboard, tmux notices a frozen daemon and continues it", async () => {
  const { context, child, info } = await homeWithDaemon("r.end()");
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  child.kill("SIGSTOP");
  onTestFinished(startWatchdog({ ...context, root: ROOT }, 0.2));
  await until(async () => (await probe(info.url)) === "answers");
  expect(await context.tmux.panes()).toEqual([]);
});

test("the watchdog starts nothing while the daemon answers its calls", async () => {
  const context = openHome();
  const root = scratch({ "bin/relaygent": 'require("fs").writeFileSync(__dirname + "/ran", "")' });
  onTestFinished(() => context.tmux.shutDown());
  onTestFinished(startWatchdog({ ...context, root }, 0.5));
  await delay(2000);
  expect(existsSync(join(root, "bin/ran"))).toBe(false);
});

test("a daemon that stays silent is killed and replaced, but never a process that only has its pid", async () => {
  const { context, info } = await homeWithDaemon("");
  const root = scratch({
    "bin/relaygent": 'require("fs").writeFileSync(__dirname + "/ran", ""); setInterval(() => {}, 999)',
  });
  await expect(revive(root, context.home, { ...info, birth: "another" }, 0)).rejects.toThrow("does not answer");
  expect(isAlive(info.pid)).toBe(true);
  await revive(root, context.home, info, 0);
  await until(() => existsSync(join(root, "bin/ran")));
  expect([isAlive(info.pid), readFileSync(context.home.recovery, "utf8")]).toEqual([
    false,
    expect.stringContaining("stopped answering"),
  ]);
});

test("a stop ends although an agent's work, a part and the commit all hang", async () => {
  const context = openHome();
  const never = new Promise<void>(() => undefined);
  context.runners.get("main").inBackground(never);
  context.parts.irc.stop = () => never;
  const commit = vi.spyOn(context.kb, "commit").mockReturnValue(never as any);
  await windDown(context, { sessionsMs: 20, stepMs: 20 });
  expect(commit).toHaveBeenCalled();
});

test("a running daemon writes an emptied token and address again", () => {
  const { home } = openHome({ "run/lock": "", "run/daemon.json": "" });
  writeFileSync(home.token, "");
  const info = { pid: 1, url: "", keeper: "tmux" } as const;
  mendAccess(home, info, "the-token");
  expect([readDaemonInfo(home), readFileSync(home.token, "utf8")]).toEqual([info, "the-token\n"]);
});
