import { join } from "node:path";
import { isAlive, signal } from "../../harness/lib/processes.ts";
import { Database } from "../../harness/store/database.ts";
import type { Rig } from "../support/rig.ts";
import { delay, until } from "../support/wait.ts";
import { keepPace, patiently, type Run } from "./run.ts";

/** A wait whose mean fits `count` of them into the run. */
const pause = ({ plan }: Run, random: () => number, count: number) =>
  delay((2 * random() * plan.seconds * 1000) / count);

/** Adds each text to `texts` once the relay has taken it. */
export async function send(run: Run, random: () => number, texts: string[]) {
  const { rig, plan, counts } = run;
  for (let index = 0; index < plan.messages; await pause(run, random, plan.messages * 1.25), index++) {
    await keepPace(run, (0.9 * index) / plan.messages);
    const text = `soak-item-${index};`;
    if (index % 5) await patiently(rig, "send", { text, key: text });
    // A reminder has no key, so one whose reply was lost is looked for before it is set again.
    else await until(() => stored(rig, text) || rig.api("remind", { when: "in 1s", text }).catch(() => delay(300)));
    counts[index % 5 ? "messages" : "reminders"]++;
    texts.push(text);
  }
}

export async function handOff(run: Run, random: () => number, say: (line: string) => void) {
  const { rig, plan, counts } = run;
  while (counts.handoffs < plan.handoffs && Date.now() < run.deadline) {
    await pause(run, random, plan.handoffs * 3);
    const { generation } = await patiently(rig, "handoff");
    await until(async () => (await rig.agent())?.generation > generation, "a handoff", 120_000);
    counts.handoffs = generation;
    // A session's life is counted in requests, so that on a slow machine it still gets to work and to loop.
    const [made, share] = [rig.model.requests.length, random()];
    const life = () => Math.floor(share * (run.agent.loop || run.agent.errand ? 24 : 4));
    const hasLived = async () =>
      rig.model.requests.length >= made + life() || ["asleep", "paused"].includes((await rig.agent())?.state);
    await until(hasLived, "the successor to work");
    if (generation % 20 === 0) say(JSON.stringify(counts));
  }
}

export async function kill(run: Run, random: () => number) {
  const { rig, plan, counts, bill } = run;
  while (counts.daemonKills + counts.sessionKills < plan.kills && Date.now() < run.deadline) {
    await keepPace(run, (0.9 * (counts.daemonKills + counts.sessionKills)) / plan.kills);
    await pause(run, random, plan.kills * 2);
    await until(() => !run.killsWait, "a fault to allow kills", 300_000);
    const ours = await rig.processes();
    const sessions = rig
      .tmux("list-panes", "-a", "-F", "#{pane_dead} #{session_name} #{pane_pid}")
      .split("\n")
      .filter((line) => line.startsWith("0 agent-"));
    const ofDaemon = random() < 0.5;
    const pid = ofDaemon ? rig.daemon().pid : Number(sessions[Math.floor(random() * sessions.length)]?.split(" ")[2]);
    if (run.killsWait || !ours.includes(pid) || !isAlive(pid) || !signal(pid, "SIGKILL")) continue;
    counts[ofDaemon ? "daemonKills" : "sessionKills"]++;
    if (!ofDaemon) {
      bill.sessionKills.push(performance.now());
      continue;
    }
    const outage = { from: performance.now(), to: Infinity };
    bill.outages.push(outage);
    void patiently(rig, "status")
      .catch((error: Error) => run.problems.push(error.message))
      .then(() => (outage.to = performance.now()));
  }
}

function stored(rig: Rig, text: string) {
  const db = new Database(join(rig.home, "state.db"), []);
  try {
    return db.value("SELECT 1 FROM reminders WHERE text = ?1 UNION SELECT 1 FROM messages WHERE instr(body, ?1)", text);
  } finally {
    db.close();
  }
}
