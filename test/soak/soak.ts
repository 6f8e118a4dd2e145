import { join } from "node:path";
import type { ModelRequest, Reply } from "../../harness/demo/model.ts";
import { letterWanted } from "../../harness/demo/worker.ts";
import { isAlive, signal } from "../../harness/lib/processes.ts";
import { Database } from "../../harness/store/database.ts";
import { megabytes } from "../bench/kit.ts";
import { seeded } from "../support/random.ts";
import { bash, createRig, type Rig } from "../support/rig.ts";
import { delay, until } from "../support/wait.ts";

export interface Plan {
  seed: number;
  handoffs: number;
  /** One in five is a reminder. */
  messages: number;
  kills: number;
  /** The run is spread over this long, and fails if it takes three times as long. */
  seconds: number;
}

/** No request, rest or alert for this long is a silent stall. */
const STALL_MS = 20_000;
const FAULTS = [
  { status: 529, type: "overloaded_error" },
  { status: 500, type: "api_error" },
];

/** Hands off, sends and kills at random moments, and then checks the model's side against the relay's. */
export async function soak(plan: Plan, say: (line: string) => void = () => {}) {
  const [chance, timing] = [seeded(plan.seed), seeded(plan.seed + 1)];
  const counts = {
    handoffs: 0,
    messages: 0,
    reminders: 0,
    daemonKills: 0,
    sessionKills: 0,
    faults: 0,
    repeats: 0,
    unsureBatches: 0,
  };
  const problems: string[] = [];
  const steps = new Map<string, number>();
  let troubled = true;

  const script = (request: ModelRequest): Reply | undefined => {
    if (troubled && chance() < 0.01) return { error: FAULTS[counts.faults++ % FAULTS.length] };
    if (letterWanted(request) || !troubled) return undefined;
    if (request.news.includes("[end of message")) steps.set(request.session, 1 + Math.floor(chance() * 3));
    const left = steps.get(request.session) ?? 0;
    steps.set(request.session, left - 1);
    // Some sessions fill up by themselves before they are asked to hand off.
    const tokens = request.step > 3 && chance() < 0.02 ? 175_000 : undefined;
    return left > 0
      ? { ...bash(`echo ${request.at} >> work.txt`), delayMs: chance() * 100, ...(tokens && { tokens }) }
      : undefined;
  };
  const rig = await createRig({
    script,
    env: { CLAUDE_CODE_MAX_RETRIES: "0" },
    config: { guards: { idle_generations: 0 } },
  });
  try {
    rig.git(rig.project, "init");
    await rig.asleep();
    await until(async () => (await rig.processes()).length === 3);
    const deadline = Date.now() + plan.seconds * 3000;
    const patiently = (verb: string, input = {}) =>
      until(() => rig.api(verb, input).catch(() => undefined), `the daemon to take ${verb}`);
    const pause = (share: number) => delay((2 * timing() * plan.seconds * 1000) / share);
    const texts: string[] = [];

    const sending = async () => {
      for (let index = 0; index < plan.messages; await pause(plan.messages), index++) {
        const text = `soak-item-${index};`;
        if (index % 5) await patiently("send", { text, key: text });
        // A reminder has no key, so one whose reply was lost is looked for before it is set again.
        else await until(() => stored(rig, text) || rig.api("remind", { when: "in 1s", text }).catch(() => delay(300)));
        counts[index % 5 ? "messages" : "reminders"]++;
        texts.push(text);
      }
    };
    const handingOff = async () => {
      while (counts.handoffs < plan.handoffs && Date.now() < deadline) {
        await pause(plan.handoffs * 1.5);
        const { generation } = await patiently("handoff");
        await until(async () => (await rig.agent())?.generation > generation, "a handoff", 120_000);
        counts.handoffs = generation;
        if (generation % 20 === 0) say(JSON.stringify(counts));
      }
    };
    const killing = async () => {
      while (counts.daemonKills + counts.sessionKills < plan.kills && Date.now() < deadline) {
        await pause(plan.kills);
        const sessions = rig
          .tmux("list-panes", "-a", "-F", "#{pane_dead} #{session_name} #{pane_pid}")
          .split("\n")
          .filter((line) => line.startsWith("0 agent-"));
        const ofDaemon = timing() < 0.5;
        const pid = ofDaemon
          ? rig.daemon().pid
          : Number(sessions[Math.floor(timing() * sessions.length)]?.split(" ")[2]);
        if (pid && (await rig.processes()).includes(pid) && isAlive(pid) && signal(pid, "SIGKILL")) {
          counts[ofDaemon ? "daemonKills" : "sessionKills"]++;
        }
      }
    };
    let watching = true;
    const watch = (async () => {
      for (let lastGood = performance.now(); watching; await delay(250)) {
        const status = await rig.api("status").catch(() => undefined);
        const resting = status?.agents[0].state === "asleep" && !status.agents[0].unread;
        if (resting || status?.alerts.some(({ key }) => key.startsWith("agent:"))) lastGood = performance.now();
        lastGood = Math.max(lastGood, rig.model.requests.at(-1).at);
        if (performance.now() - lastGood < STALL_MS) continue;
        problems.push(
          await rig.explained(Promise.reject(new Error("stall without an alert"))).catch((error) => error.message),
        );
        lastGood = performance.now();
      }
    })();

    const report = (error: Error) => void problems.push(error.message);
    await Promise.all([sending(), handingOff(), killing()].map((work) => rig.explained(work).catch(report)));
    troubled = false;
    const unanswered = async () =>
      (await patiently("inbox", { limit: 100_000 })).filter(({ receipt }) => receipt !== "answered");
    const drained = async () =>
      !(await patiently("reminders")).length && !(await unanswered()).length && (await rig.agent())?.state === "asleep";
    await rig.explained(until(drained, "every message to be answered", 120_000)).catch(report);
    watching = false;
    await watch;

    if (counts.handoffs < plan.handoffs || counts.daemonKills + counts.sessionKills < plan.kills) {
      problems.push("the plan was not completed in time");
    }
    problems.push(...judge(rig, texts, counts), ...(await falseReceipts(rig)), ...rig.errors());
    if (counts.unsureBatches > plan.kills) {
      problems.push(`${counts.unsureBatches} batches of possible repeats for ${plan.kills} kills`);
    }
    await until(
      async () => (await rig.processes()).length === 3 && rig.panes().length === 2,
      "the process and pane counts of the start",
    ).catch(report);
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
    return {
      ...counts,
      handoffs: history.length - 1,
      lettersByHarness,
      requests: rig.model.requests.length,
      daemonMegabytes,
      problems,
    };
  } finally {
    await rig.dispose();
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

/** The scripted answer names its request, so the session that gave it can be checked to have had the message. */
async function falseReceipts(rig: Rig) {
  const { requests } = rig.model;
  return (await rig.api("inbox", { limit: 100_000 })).flatMap(({ id, answer }) => {
    const answering = requests[Number(/^Answer (\d+)\.$/.exec(answer)?.[1]) - 1];
    const hadIt = ({ session, news }: ModelRequest) =>
      session === answering.session && news.includes(`[end of message ${id} `);
    return !answering || requests.some(hadIt) ? [] : `message ${id} counts as answered by a session that never had it`;
  });
}

/** Judged by what the model was sent, and not by the relay's own receipts. */
function judge(rig: Rig, texts: string[], counts: { repeats: number; unsureBatches: number }) {
  const problems: string[] = [];
  const firstHeard = new Map<string, ModelRequest>();
  const seen = new Set<string>();
  const retired = new Set<string>();
  let acting: string;
  for (const request of rig.model.requests) {
    if (retired.has(request.session)) problems.push(`overlap: ${request.session} acted after its successor`);
    if (acting && acting !== request.session) retired.add(acting);
    acting = request.session;
    // Repeats that follow from a kill, as against those that a predecessor left unanswered.
    const unsure = request.news.match(/\[message \d+ [^\n]*possible repeat\]/)?.[0];
    if (unsure && !seen.has(unsure)) counts.unsureBatches++;
    seen.add(unsure);
    for (const [whole, heading, text] of request.news.matchAll(/(\[message \d+ [^\n]*\])\n[^\n]*(soak-item-\d+;)/g)) {
      // After a failed request, a session sends the same news again.
      const isEcho = seen.has(request.session + whole);
      seen.add(request.session + whole);
      if (!firstHeard.has(text)) firstHeard.set(text, request);
      else if (heading.includes("possible repeat")) counts.repeats += Number(!isEcho);
      else if (!isEcho) problems.push(`${text} was delivered as new twice`);
    }
  }
  return [...problems, ...texts.filter((text) => !firstHeard.has(text)).map((text) => `${text} was lost`)];
}
