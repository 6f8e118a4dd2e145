import { join } from "node:path";
import { execa } from "execa";
import { Database } from "../../harness/store/database.ts";
import { megabytes } from "../bench/kit.ts";
import { until } from "../support/wait.ts";
import type { Run } from "./run.ts";

/** tmux, the daemon and the session. A handoff that meets a sleeping agent leaves it without one. */
export async function isAtRest({ rig, belongings, plan }: Run) {
  const sessions = (await rig.agent())?.pid ? 1 : 0;
  const ours = (await rig.processes()).filter((pid) => !belongings.processes.has(pid));
  // A sandbox adds its two sides, two of bubblewrap and three of socat.
  return ours.length === 2 + sessions * (plan.sandbox ? 8 : 1) && rig.panes().length === 1 + sessions;
}

/** Stops the relay, and checks what the run has left: processes, memory, errors, letters and stores. */
export async function judgeRemains(run: Run) {
  const { rig, fullDisks } = run;
  const problems = rig.errors().filter((line) => {
    const time = new Date(JSON.parse(line).time).getTime();
    return !fullDisks.some(({ from, to }) => from <= time && time <= to);
  });
  await until(() => isAtRest(run)).catch(async () => {
    const { stdout } = await execa("ps", ["-o", "pid,etime,args", "-p", (await rig.processes()).join()]);
    problems.push(`processes or panes were left behind:\n${stdout.replace(/(.{150}).*/g, "$1")}`);
  });
  const daemonMegabytes = Math.round(megabytes(rig.daemon().pid));
  if (daemonMegabytes > 120) problems.push(`the daemon holds ${daemonMegabytes} MB`);
  const history = await rig.api("history", { limit: 100_000 });
  for (const { generation, letter } of history.slice(0, -1)) {
    if (!letter) problems.push(`generation ${generation} has no letter`);
  }
  await rig.cli("stop");
  const db = new Database(join(rig.home, "state.db"), []);
  if (db.value("PRAGMA integrity_check") !== "ok") problems.push("the database is damaged");
  db.close();
  for (const repository of [rig.kb, rig.project]) rig.git(repository, "fsck", "--full");
  if (rig.git(rig.kb, "status", "--porcelain")) problems.push("the knowledge base is not committed");
  const lettersByHarness = history.filter(({ author }) => author === "harness").length;
  return { figures: { handoffs: history.length - 1, lettersByHarness, daemonMegabytes }, problems };
}
