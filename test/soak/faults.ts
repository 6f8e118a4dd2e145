import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { signal, withVariable } from "../../harness/lib/processes.ts";
import { seeded } from "../support/random.ts";
import { bash, call } from "../support/rig.ts";
import { delay, until } from "../support/wait.ts";
import type { Agent } from "./agent.ts";
import { DEAR_DOLLARS } from "./bill.ts";
import { keepPace, patiently, type Run } from "./run.ts";

/** The dear requests that each budget pays for. */
const LEAST_GRANT = 6;
/** This far past a budget, nothing is going to stop the loop. */
const RUNAWAY = 60;
/** The watchdog needs two rounds of 15 seconds at most. */
const THAW_MS = 45_000;

type Fault = (run: Run, random: () => number, round: number) => Promise<unknown>;

/** The owner gives the agent a few more dollars than `usage` says it has spent. */
export async function raiseBudget({ rig, bill }: Run, requests = LEAST_GRANT) {
  const [{ spent }] = (await patiently(rig, "usage")).budgets;
  const dollars = spent + (requests - 0.5) * DEAR_DOLLARS;
  bill.grant(requests);
  await until(async () => !(await rig.run(["config", "set", "budget.daily", String(dollars)])).failed, "a new budget");
  await until(async () => (await patiently(rig, "usage")).budgets[0].dollars === dollars, "the budget to be in force");
}

/** Keeps the agent awake until `isDone`. */
async function prodUntil({ rig }: Run, isDone: () => unknown, what: string) {
  await until(async () => {
    if (await isDone()) return true;
    const agent = await rig.agent();
    if (agent?.state === "asleep" && !agent.unread) await rig.api("send", { text: "Go on." }).catch(() => undefined);
    await delay(100);
  }, what);
}

async function loopUntilPaused(run: Run, loop: Agent["loop"], random: () => number, meanwhile?: () => Promise<void>) {
  const { rig, agent, bill } = run;
  const isStopped = async () => {
    const now = await rig.agent();
    if (now?.state !== "paused") return bill.excess() > RUNAWAY;
    // The repeat guard was first, and the owner lets the loop go on to the budget.
    if (now.reason.includes("in a row")) await rig.api("resume").catch(() => undefined);
    return now.reason.includes("budget");
  };
  agent.loop = loop;
  try {
    await meanwhile?.();
    await prodUntil(run, isStopped, `the budget to stop a loop (${loop})`);
    // Messages, handoffs and kills keep coming, and none of them may set it going.
    await delay(1000 + random() * 1000);
  } finally {
    agent.loop = undefined;
    await raiseBudget(run, LEAST_GRANT + Math.floor(random() * 20));
  }
}

const loopingAgent: Fault = (run, random, round) => loopUntilPaused(run, round % 2 ? "agent" : "stubborn", random);

const loopingSubagent: Fault = (run, random) => loopUntilPaused(run, "subagent", random);

/** The disk fills under a looping agent, whose spending then cannot be recorded. */
const fullDisk: Fault = (run, random) =>
  loopUntilPaused(run, "agent", random, async () => {
    const from = Date.now();
    // The limit is the process's own, and would go with it.
    await withoutKills(run, async () => {
      await run.rig.fillDisk();
      await delay(2000 + random() * 2000);
      await run.rig.freeDisk();
    });
    await until(async () => (await patiently(run.rig, "status")).alerts.every(({ key }) => key !== "storage"));
    run.fullDisks.push({ from, to: Date.now() });
  });

/** The filter of a git that has met it hangs on, until the relay ends it. */
const hungGit: Fault = async (run, random) => {
  const hang = join(run.rig.env.HOME, "hang");
  const hung = () => withVariable(`HUNG=${run.rig.root}`);
  const earlier = await hung();
  run.rig.write(hang, "");
  try {
    const hasHung = async () => {
      if (!run.handingOff) await patiently(run.rig, "handoff");
      return (await hung()).some((pid) => !earlier.includes(pid));
    };
    await prodUntil(run, hasHung, "git to hang");
    await delay(random() * 2000);
  } finally {
    rmSync(hang);
  }
};

/** tmux continues a stopped pane at once, so the daemon is first handed to a stand-in for the service manager. */
const frozenDaemon: Fault = (run, random, round) =>
  withoutKills(run, async () => {
    const { rig } = run;
    const manager = `#!/bin/sh\ncase " $* " in *" start "*|*" restart "*|*" bootstrap "*) sh ${rig.home}/run/service.sh >/dev/null 2>&1 </dev/null & ;; esac\n`;
    for (const name of ["systemctl", "launchctl", "loginctl"]) rig.write(join(rig.root, "bin", name), manager, 0o755);
    const outage = { from: performance.now(), to: Infinity };
    run.bill.outages.push(outage);
    await rig.cli("service", "install");
    await delay(random() * 1000);
    run.frozen = signal(rig.daemon().pid, "SIGSTOP");
    const frozenAt = performance.now();
    // Every other time nobody is at the keyboard.
    await Promise.race([round % 2 ? rig.api("status") : rig.cli("inbox"), delay(THAW_MS, undefined, { ref: false })]);
    if (performance.now() - frozenAt >= THAW_MS) run.problems.push("a frozen daemon was not recovered");
    signal(rig.daemon().pid, "SIGCONT");
    run.frozen = false;
    await rig.cli("service", "uninstall");
    outage.to = performance.now();
  });

/** The agent loops in a worktree, so the budget holds only if the relay has followed the transcript. */
const movedTranscript: Fault = async (run, random, round) => {
  const { agent } = run;
  let [tries, entered] = [0, ""];
  agent.errand = ({ news, session }) => {
    if (!/Created worktree/.test(news)) return call("EnterWorktree", { name: `side-${round}-${tries++}` });
    [entered, agent.errand, agent.loop] = [session, undefined, "agent"];
    return bash("echo made > there.txt");
  };
  await prodUntil(run, () => entered, "the agent to enter a worktree");
  await loopUntilPaused(run, "agent", random);
  agent.errand = ({ session }) => {
    agent.errand = undefined;
    return session === entered ? call("ExitWorktree", { action: "keep" }) : undefined;
  };
};

/** The agent starts a tmux server, and the owner adds a session to it. */
const sharedServer: Fault = (run, _, round) =>
  withoutKills(run, async () => {
    const socket = join(run.rig.root, `server-${round}`);
    const [ready, joined] = [`${socket}.ready`, `${socket}.joined`];
    const start = `tmux -f /dev/null -S ${socket} new-session -d 'exec sleep 100000' && touch ${ready}`;
    run.agent.errand = () => bash(`${start}; until [ -e ${joined} ]; do sleep 0.1; done`);
    try {
      await prodUntil(run, () => existsSync(ready), "the agent's tmux server");
      run.belongings.joinServer(socket);
    } finally {
      run.agent.errand = undefined;
      run.rig.write(joined, "");
    }
  });

async function withoutKills(run: Run, work: () => Promise<void>) {
  run.killsWait = true;
  try {
    await until(() => run.bill.outages.every(({ to }) => to < Infinity), "the daemon to be back");
    await work();
  } finally {
    run.killsWait = false;
  }
}

/** These come first in a round: a hung git has a minute, and a shared server must meet a handoff. */
const EARLY = { sharedServer, hungGit };
const SHUFFLED = {
  loopingAgent,
  loopingSubagent,
  movedTranscript,
  frozenDaemon,
  ...(process.platform === "linux" && { fullDisk }),
};
export const FAULTS = Object.keys({ ...EARLY, ...SHUFFLED });

/** Brings on each fault once a round, in a seeded order, and counts those that took place in `done`. */
export async function bringFaults(run: Run, done: Record<string, number>, say: (line: string) => void) {
  const { seed, rounds, seconds } = run.plan;
  const random = seeded(seed + 2);
  for (let round = 0; round < rounds; round++) {
    await keepPace(run, round / rounds);
    const shuffled = Object.entries(SHUFFLED)
      .map((fault) => ({ fault, order: random() }))
      .sort((a, b) => a.order - b.order);
    for (const [name, fault] of [...Object.entries(EARLY), ...shuffled.map(({ fault }) => fault)]) {
      // A server in a sandbox is out of the owner's reach.
      if (run.plan.sandbox && fault === sharedServer) continue;
      await delay((random() * seconds * 600) / rounds / FAULTS.length);
      const began = Date.now();
      await fault(run, random, round);
      done[name] = (done[name] ?? 0) + 1;
      say(`${name}: ${Date.now() - began} ms`);
    }
  }
}
