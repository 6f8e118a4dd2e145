import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { MemoryKills } from "../../harness/relay/memory-kills.ts";
import { perform } from "../../harness/relay/perform.ts";
import { openHome, put } from "../support/setup.ts";
import { until } from "../support/wait.ts";

test("a predecessor that exits while a new daemon adopts it does not hold up the handoff", async () => {
  const home = openHome({});
  const runner = home.runners.get("main");
  const adopt = async (name: string, script: string) => {
    const child = spawn("/bin/sh", ["-c", `${script}; echo; read line`], { env: {} });
    onTestFinished(() => void child.kill("SIGKILL"));
    await once(child.stdout, "data");
    const sql = `INSERT INTO sessions (id, agent, generation, token, url, conversation, startedAt)
      VALUES (?, 'main', 1, ?, ?, ?, 0)`;
    home.db.run(sql, name, `${home.home.root} ${name}`, home.url, name);
    return {
      child,
      pane: { id: "%0", pid: child.pid, tty: "", group: "agent-main", name, dead: false, attached: false },
    };
  };
  const predecessor = await adopt("main-2", "true");
  // The new daemon waits for this one to end.
  const stray = await adopt("main-1", "trap '' TERM");
  // Paused, so that no successor is launched.
  Object.assign(runner.agent, {
    pause: { by: "owner", reason: "" },
    current: { id: "main-2", engine: "claude-code", stage: "ending", released: true, tasks: [] },
    handoff: { reason: "owner", letter: "stored", model: null, note: "" },
  });

  const booted = runner.boot([predecessor.pane, stray.pane]);
  predecessor.child.kill();
  await once(predecessor.child, "exit");
  const dispatch = vi.spyOn(runner, "dispatch");
  runner.checkSessions();
  await until(() => dispatch.mock.calls.length);
  stray.child.kill("SIGKILL");
  await booted;
  await runner.idle();
  expect(runner.agent).toMatchObject({ generation: 2, handoff: null, current: null });
});

test("a session that dies just after a kill for memory is told so, and otherwise is not", async () => {
  const home = openHome({ vmstat: "pgfault 9\noom_kill 3\n" });
  const runner = home.runners.get("main");
  runner.memoryKills = new MemoryKills(join(home.home.root, "vmstat"));
  const die = async (id: string) => {
    const sql =
      "INSERT INTO sessions (id, agent, generation, token, url, conversation, startedAt) VALUES (?1, 'main', 1, ?2, '', ?1, 0)";
    home.db.run(sql, id, `${home.home.root} ${id}`);
    runner.agent.current = { id, engine: "claude-code", stage: "busy", tasks: [] } as any;
    await runner.close(runner.sessions.adopt([])[0]);
    return home.inbox.list("main", 10).map(({ body }) => body);
  };
  runner.checkSessions();
  expect(await die("main-1")).toEqual([]);
  put(home.home.root, { vmstat: "pgfault 9\noom_kill 4\n" });
  expect(await die("main-2")).toEqual([expect.stringContaining("ran out of memory")]);
});

test("a release that fails, as on a full disk, is not stored as done, and a new process is tried", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const runner = {
    sessions: { get: (id) => ({ id }) },
    arrivals: { release: () => Promise.reject(new Error("No space left")) },
    dispatch: vi.fn(),
  };
  await expect(perform(runner as any, { type: "release", session: "main-1" }, [])).rejects.toThrow("No space left");
  vi.runAllTimers();
  expect(runner.dispatch.mock.calls).toEqual([[{ type: "found", session: "main-1", fact: "no-packet" }]]);
});

test("a transcript's path that could not be stored is stored when the start hook asks again", async () => {
  const home = openHome({});
  const { sessions, signals } = home.runners.get("main");
  home.db.run(`INSERT INTO sessions (id, agent, generation, token, url, conversation, startedAt)
    VALUES ('main-1', 'main', 1, 'token', '', 'talk', 0)`);
  const [live] = sessions.adopt([]);
  live.closing = Promise.resolve();
  live.parts.open(["Packet."]);
  const start = { kind: "start", source: "launch", part: 0, conversation: "talk", transcript: "/talk.jsonl" } as any;
  home.db.run("PRAGMA query_only = 1");
  await expect(signals.handle(live, start)).rejects.toThrow(/readonly|Cannot write/);
  home.db.run("PRAGMA query_only = 0");
  expect(await signals.handle(live, start)).toEqual({ context: "Packet." });
  expect(home.db.value("SELECT transcript FROM sessions")).toBe("/talk.jsonl");
});
