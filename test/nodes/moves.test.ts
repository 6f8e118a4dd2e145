import { execFileSync } from "node:child_process";
import { EventEmitter } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { Moves } from "../../harness/nodes/moves.ts";
import { openHome } from "../support/setup.ts";

test("a move whose handoff never ends is given up, and the agent goes on here", async () => {
  const home = openHome();
  for (const args of ["init", "-c user.name=T -c user.email=t@example.com commit --allow-empty -m First"]) {
    execFileSync("git", args.split(" "), { cwd: home.cwd, stdio: "pipe" });
  }
  onTestFinished(() => void vi.useRealTimers());
  const agent: any = { name: "main", generation: 1 };
  const dispatch = ({ type, pause }) => {
    if (type !== "handoff") return void (agent.pause = pause);
    agent.handoff = {};
    vi.useFakeTimers({ toFake: ["setTimeout"] });
    setImmediate(() => vi.advanceTimersByTime(3_600_000));
  };
  const { policy } = home.runners.get("main");
  const runner: any = Object.assign(new EventEmitter(), { agent, policy, services: home, dispatch });
  const moves = new Moves(home, home.fleet, async () => ({ name: "main-desk", tips: [] }));
  await expect(moves.move(runner, "lab")).rejects.toThrow(/did not end in time, so it stays/);
  expect([agent.pause, home.db.recall("move", "main")]).toEqual([undefined, undefined]);
}, 30_000);
