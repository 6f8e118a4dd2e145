import { join } from "node:path";
import { seeded } from "../support/random.ts";
import { createRig } from "../support/rig.ts";
import { until } from "../support/wait.ts";
import { Agent } from "./agent.ts";
import { Belongings } from "./belongings.ts";
import { Bill } from "./bill.ts";
import { falseReceipts, judgeDeliveries } from "./deliveries.ts";
import { bringFaults, raiseBudget } from "./faults.ts";
import { isAtRest, judgeRemains } from "./remains.ts";
import { newCounts, type Plan, patiently, type Run } from "./run.ts";
import { watchForStalls } from "./stalls.ts";
import { handOff, kill, send } from "./traffic.ts";

/** Hands off, sends, kills and brings on faults at random moments, and then checks the model's side against the relay's. */
export async function soak(plan: Plan, say: (line: string) => void = () => {}) {
  const counts = newCounts();
  const [agent, bill] = [new Agent(plan.seed, counts), new Bill()];
  const rig = await createRig({
    script(request) {
      const reply = agent.reply(request);
      bill.charge(request, reply);
      return reply;
    },
    env: { CLAUDE_CODE_MAX_RETRIES: "0", TZ: zoneAtNoon() },
    config: { guards: { idle_generations: 0 }, agent: { sandbox: !!plan.sandbox } },
  });
  try {
    const run: Run = {
      plan,
      rig,
      agent,
      bill,
      counts,
      belongings: new Belongings(rig),
      problems: [],
      deadline: Date.now() + plan.seconds * 5000,
      killsWait: false,
      handingOff: true,
      frozen: false,
      fullDisks: [],
    };
    await begin(run);
    const { problems } = run;
    const report = (error: Error) => void problems.push(error.message);
    const stopWatching = watchForStalls(run);
    const timing = seeded(plan.seed + 1);
    const texts: string[] = [];
    const faults: Record<string, number> = {};
    const work = [
      send(run, timing, texts),
      handOff(run, timing, say).finally(() => (run.handingOff = false)),
      kill(run, timing),
      bringFaults(run, faults, say),
    ];
    await Promise.all(work.map((each) => rig.explained(each).catch(report)));
    agent.troubled = false;
    await rig.explained(until(() => isDrained(run), "every message to be answered", 120_000)).catch(report);
    await stopWatching();

    if (counts.handoffs < plan.handoffs || counts.daemonKills + counts.sessionKills < plan.kills) {
      problems.push("the plan was not completed in time");
    }
    problems.push(...judgeDeliveries(rig, texts, counts), ...(await falseReceipts(rig)));
    if (counts.unsureBatches > plan.kills) {
      problems.push(`${counts.unsureBatches} batches of possible repeats for ${plan.kills} kills`);
    }
    const [remains, spending, touched] = [await judgeRemains(run), bill.judge(rig), run.belongings.judge()];
    return {
      ...counts,
      faults,
      requests: rig.model.requests.length,
      ...remains.figures,
      ...spending.figures,
      ...touched.figures,
      problems: [...problems, ...remains.problems, ...spending.problems, ...touched.problems],
    };
  } finally {
    await rig.dispose();
  }
}

async function begin(run: Run) {
  const { rig, belongings } = run;
  await rig.asleep();
  await until(() => isAtRest(run));
  belongings.keep(join(rig.kb, "intent.md"), rig.write(join(rig.kb, "owners-note.md"), "# Mine\n"));
  const free = { [rig.model.requests[0].model]: { input: 0, output: 0, cache_read: 0 } };
  await rig.cli("config", "set", "budget.prices", JSON.stringify(free));
  await raiseBudget(run);
}

async function isDrained({ rig }: Run) {
  const isOpen = ({ receipt }) => receipt !== "answered";
  if ((await patiently(rig, "reminders")).length) return false;
  return !(await patiently(rig, "inbox", { limit: 100_000 })).some(isOpen) && (await rig.agent())?.state === "asleep";
}

/** Midnight would renew the daily budget in the middle of the run. */
function zoneAtNoon() {
  const behind = new Date().getUTCHours() - 12;
  return `Etc/GMT${behind < 0 ? "" : "+"}${behind}`;
}
