import { bullets } from "../lib/text.ts";
import { formatDollars } from "../lib/units.ts";
import { costOf } from "../relay/record/spending.ts";
import { keyOf } from "./criteria.ts";
import { CurrentGoal } from "./current-goal.ts";
import { historyOf } from "./results.ts";
import { goalDetailOf, workersOf } from "./status.ts";
import { lastGainOf, stateOf } from "./trend.ts";
import { criterionText, trendText } from "./wording.ts";

/** After this many generations in which no criterion improves, the agent is told; after more, the owner. */
const STAGNANT = { agent: 3, owner: 5 };

/** The generations since any of the owner's checks did better than ever, while one still fails. */
function stagnationOf(current: CurrentGoal): { generations: number; since: number } {
  const { goal, runner } = current;
  const checked = current.ownersCriteria().filter(({ kind }) => kind === "check" || kind === "measure");
  const histories = checked.map((criterion) => ({
    criterion,
    history: historyOf(runner.services.db, goal.id, keyOf(criterion)),
  }));
  const gains = histories.flatMap(({ criterion, history }) => lastGainOf(criterion, history) ?? []);
  const fails = histories.some(({ criterion, history }) =>
    history.slice(-1).some((last) => stateOf(criterion, last) !== "pass"),
  );
  const generations = goal.checkedThrough - Math.max(...gains.map(({ generation }) => generation));
  return { generations: fails ? generations : 0, since: Math.max(...gains.map(({ at }) => at)) };
}

export function adviceOnStagnation(current: CurrentGoal): string | undefined {
  const { generations } = stagnationOf(current);
  if (generations < STAGNANT.agent) return undefined;
  return `No criterion has improved in ${generations} generations. Change your approach; if the goal cannot be met, \`finish\` as given-up and say why.`;
}

export function alertOnStagnation(current: CurrentGoal): void {
  const { goal, runner } = current;
  const { db, alerts } = runner.services;
  const { generations, since } = stagnationOf(current);
  const text = (): string => {
    const spent = formatDollars(costOf(db, { since, agents: workersOf(db, goal) }));
    const failing = goalDetailOf(current, "owner").criteria.filter(
      ({ state, trend }) => state !== "pass" && trend.length,
    );
    const lines = failing.map((each) => `${criterionText(each)} ${trendText(each)}`.trim());
    return `No criterion of ${goal.agent} has improved in ${generations} generations, which cost ${spent}. Steer it with \`relaygent send\`, or pause it.\n${bullets(lines)}`;
  };
  alerts.set(`stagnant:${goal.agent}`, generations >= STAGNANT.owner && current.verdict === "open" && text());
}
