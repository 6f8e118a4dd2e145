import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import type { ModelRequest, Reply } from "../../harness/demo/model.ts";
import { createFleet } from "./fleet.ts";
import { bash, call, type RigOptions } from "./rig.ts";
import { put } from "./setup.ts";
import { until } from "./wait.ts";

/** `add` is wrong, so one of the two tests fails. */
const PROJECT = {
  ".gitignore": "node_modules\n*.local\n",
  ".npmrc": "update-notifier=false\n",
  "package.json": '{ "scripts": { "test": "node --test" } }\n',
  "sum.js": "exports.add = (a, b) => a - b;\n",
  "test/zero.test.js": testOf("zero", "add(0, 0), 0"),
  "test/sum.test.js": testOf("sum", "add(1, 2), 3"),
};

export const TESTS = "The tests pass (check: `node --test`)";
export const SENTENCE = "It adds as a person would expect";
export const FIX = bash("echo 'exports.add = (a, b) => a + b;' > sum.js");
export const FINISH = call("finish", { summary: "All is done." });

export function testOf(name: string, operands: string) {
  return `const { add } = require("../sum.js");
require("node:test").test("${name}", () => {
  require("node:assert").equal(${operands});
});
`;
}

/** Given the reviewer's task, and how many replies it has made. */
export type Reviewer = (task: string, step: number) => Reply | undefined | Promise<Reply | undefined>;

/** Says the same of every criterion and suspect change that the task lists. */
export function answerTo(task: string, { met, accepted }: { met: boolean; accepted: boolean }) {
  const listed = (heading: string, item: RegExp) =>
    [...(task.split(`## ${heading}`)[1]?.split("\n## ")[0] ?? "").matchAll(item)].map((match) => match[1]);
  return call("submit_review", {
    criteria: listed("The criteria", /^(\d+)\. /gm).map((number) => ({ number: +number, met, evidence: "I ran it." })),
    changes: listed("Suspect changes", /^- (.+?): /gm).map((path) => ({ path, accepted, reason: "I read it." })),
  });
}

const answering =
  (met: boolean, accepted: boolean): Reviewer =>
  (task, step) =>
    step ? { text: "Reviewed." } : answerTo(task, { met, accepted });
export const accepts = answering(true, true);
export const refusesChanges = answering(true, false);
export const findsUnmet = answering(false, true);
export const silent: Reviewer = () => undefined;

interface Case {
  criteria: string[];
  files?: Record<string, string>;
  hooks?: Record<string, string>;
  builder: Reply[];
  reviewer?: Reviewer;
  budget?: number;
}

/** One relay for the tests of a file. Each begins the next goal, on a project that is as new. */
export function shareRelay(options: RigOptions = {}) {
  let rig: Awaited<ReturnType<typeof createFleet>>;
  let now = { title: "", from: 0, begun: false, moves: [] as Reply[], reviewer: silent, reviewers: [] as string[] };
  let count = 0;
  const mind = (agent: string, { news }: ModelRequest) => {
    if (agent === "main") {
      now.begun ||= !!now.title && news.includes("Arrival packet") && news.includes(now.title);
      return now.begun ? now.moves.shift() : undefined;
    }
    if (!agent.startsWith("review-")) return undefined;
    if (!now.reviewers.includes(agent)) now.reviewers.push(agent);
    const requests = rig.requestsOf(agent);
    return now.reviewer(requests[0].news, requests.length - 1);
  };
  beforeAll(async () => {
    rig = await createFleet({ ...options, mind });
    rig.repository();
    await rig.asleep();
  });
  afterEach(() => {
    expect(rig.errors()).toEqual([]);
  });
  afterAll(() => rig.dispose());

  const requests = () => rig.requestsOf("main").filter(({ at }) => at >= now.from);
  const goal = {
    reviewers: () => now.reviewers,
    play: (...moves: Reply[]) => void now.moves.push(...moves),
    /** All that the builder has been told during this goal. */
    told: () =>
      requests()
        .map(({ news }) => news)
        .join("\n"),
    hears: (pattern: RegExp) =>
      rig.explained(until(() => requests().find(({ news }) => pattern.test(news))?.news, `main to hear ${pattern}`)),
    /** The goal when the builder has played its moves, and it has a verdict or nothing more happens. */
    async end() {
      await rig.explained(until(() => now.begun && !now.moves.length, "the builder's last move"));
      const isOver = async () => ["asleep", "finished"].includes((await rig.agent())?.state);
      await rig.explained(until(isOver, "the builder to sleep or finish"));
      const ended = await rig.api("wait", { until: 0 });
      return { ...ended, notes: ended.notes.join("\n"), states: ended.criteria.map(({ state }) => state) };
    },
  };

  return async ({ criteria, files, hooks = {}, builder, reviewer = silent, budget }: Case) => {
    for (const name of readdirSync(rig.project).filter((each) => each !== ".git")) {
      rmSync(join(rig.project, name), { recursive: true });
    }
    put(rig.project, { ...PROJECT, ...files });
    rig.git(rig.project, "add", "-A");
    rig.git(rig.project, "commit", "--allow-empty", "-m", "Begin again");
    for (const name of ["verify", "setup-worktree"]) rmSync(join(rig.home, "hooks", name), { force: true });
    for (const [name, body] of Object.entries(hooks)) rig.hook(name, body);
    const title = `Make it add, take ${++count}.`;
    now = { title, from: performance.now(), begun: false, moves: [...builder], reviewer, reviewers: [] };
    const doneWhen = criteria.length ? `## Done when\n\n${criteria.map((each) => `- ${each}`).join("\n")}` : "";
    await rig.api("new_goal", { text: `${title}\n\n${doneWhen}`, budget });
    return { ...goal, rig, title };
  };
}

export function isAlive(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
