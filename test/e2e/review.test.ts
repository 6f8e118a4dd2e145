import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  accepts,
  answerTo,
  FINISH,
  FIX,
  findsUnmet,
  isAlive,
  type Reviewer,
  SENTENCE,
  shareRelay,
  TESTS,
} from "../support/goal.ts";
import { bash, call, type Rig } from "../support/rig.ts";
import { until } from "../support/wait.ts";

const begin = shareRelay({ config: { spawn: { max_agents: 1 } } });
const criteria = [TESTS, SENTENCE];
/** Takes as long as `hold.local` is there. */
const HOLD = "if [ -f hold.local ]; then echo $$ > held.local; exec sleep 600; fi";
const SLOW = `It is patient (check: \`${HOLD}\`)`;

/** The process that waits, once there is one. No other will. */
async function held({ project, read, explained }: Rig) {
  const file = join(project, "held.local");
  const pid = await explained(until(() => existsSync(file) && Number(read(file)), "a process that waits"));
  rmSync(join(project, "hold.local"));
  return pid;
}

const first =
  (move, then: Reviewer): Reviewer =>
  (task, step) =>
    step ? then(task, step - 1) : move;

describe("a reviewer", () => {
  test("gets the work but none of the builder's words, needs no free place, and leaves nothing", async () => {
    const goal = await begin({
      criteria,
      builder: [FIX, call("spawn", { name: "nova", prompt: "Wait." })],
      reviewer: (task, step) =>
        [
          call("search", { query: "private" }),
          bash(
            `cat ${/\S+\.diff/.exec(task)?.[0]}; echo spoilt > sum.js; rm test/zero.test.js; touch litter litter.local; git commit -qam Spoilt`,
          ),
        ][step] ?? accepts(task, step - 2),
    });
    const { rig } = goal;
    await goal.end();
    await rig.is("nova", "asleep");
    await rig.handOff();
    const note = (name: string) => `echo '- A private note on how it adds' >> ${join(rig.kb, name)}`;
    const memory = join(rig.env.CLAUDE_CONFIG_DIR, "projects", rig.project.replace(/\W/g, "-"), "memory/MEMORY.md");
    rig.write(memory, "- A private memory\n");
    goal.play(
      bash(["dead-ends.md", "handoff.md", "adding.md"].map(note).join(";")),
      call("finish", { summary: "A private claim." }),
    );
    await rig.api("send", { text: "Go on." });
    const end = await goal.end();
    expect(end).toMatchObject({ verdict: "verified", criteria: [{}, { review: { evidence: "I ran it." } }] });

    const [task, searched, changed] = rig.requestsOf(goal.reviewers()[0]);
    for (const part of [goal.title, "1. pass: The tests pass", `2. unknown: ${SENTENCE}`, "sum.js | 2 +-"]) {
      expect(task.news).toContain(part);
    }
    expect(task.news).not.toMatch(/private|Carry on as main|adding\.md/);
    expect(searched.news).toMatch(/No such tool available: mcp__relaygent__search/);
    expect(changed.news).toContain("+exports.add = (a, b) => a + b;");
    expect(rig.git(rig.project, "status", "--short")).toBe("M sum.js");
    expect(rig.read(join(rig.project, "sum.js"))).toContain("a + b");
    expect((await rig.api("list")).map(({ name }) => name)).toEqual(["main", "nova"]);
    await rig.api("kill", { agent: "nova" });
  });

  test("sends its findings back twice, and is not asked again about the same files", async () => {
    const goal = await begin({ criteria, builder: [FIX, FINISH], reviewer: findsUnmet });
    for (const moves of [[FINISH], [bash("echo // >> sum.js"), FINISH]]) {
      expect(await goal.end()).toMatchObject({ verdict: "open", states: ["pass", "fail"] });
      goal.play(...moves);
      await goal.rig.api("send", { text: "Go on." });
    }
    const end = await goal.end();
    expect([end.verdict, goal.reviewers().length]).toEqual(["unverified", 2]);
    expect(end.notes).toContain(`Not met: ${SENTENCE}: I ran it.`);
    expect(goal.told().match(/did not confirm the work\.\n.*\n- Not met: It adds/g)).toHaveLength(2);
  });

  test("that spends its budget verifies nothing, and its cost stands apart", async () => {
    const costly = { ...bash("true"), usage: { output_tokens: 3_000_000 } };
    const goal = await begin({ criteria, builder: [FIX, FINISH], reviewer: () => costly });
    const end = await goal.end();
    expect(end).toMatchObject({ verdict: "unverified", states: ["pass", "unknown"] });
    expect(end.notes).toMatch(/The review gave no answer: the budget of \$25(\.00)? is spent/);
    expect(goal.rig.read(join(goal.rig.home, "logs/daemon.log"))).not.toContain("alert raised: review-");
    expect(end.reviewCost).toBeGreaterThan(25);
    expect(end.cost).toBeGreaterThan(0);
    expect(end.cost).toBeLessThan(5);
  });

  test("that keeps crashing verifies nothing", async () => {
    const goal = await begin({
      criteria,
      builder: [FIX, FINISH],
      async reviewer() {
        process.kill((await goal.rig.find(goal.reviewers()[0])).pid, "SIGKILL");
        return bash("true");
      },
    });
    const end = await goal.end();
    expect(end).toMatchObject({ verdict: "unverified", states: ["pass", "unknown"] });
    expect(end.notes).toContain("The review gave no answer: it kept exiting.");
  });
});

describe("the owner's message does not wait", () => {
  test("for a check", async () => {
    const goal = await begin({ criteria: [SLOW], builder: [bash("touch hold.local"), FINISH, { text: "Here." }] });
    const pid = await held(goal.rig);
    expect(await goal.rig.cli("send", "--wait", "Are you there?")).toBe("Here.");
    await goal.hears(/a message from the owner came first/);
    expect([isAlive(pid), (await goal.end()).verdict]).toEqual([false, "open"]);
  });

  test("for a review, which begins anew after the answer", async () => {
    const goal = await begin({
      criteria,
      builder: [FIX, bash("touch hold.local"), FINISH],
      reviewer: first(bash(`echo spoilt > sum.js; ${HOLD}`), accepts),
    });
    const pid = await held(goal.rig);
    goal.play(bash("cat sum.js"), { text: "Here." });
    expect(await goal.rig.cli("send", "--wait", "Are you there?")).toBe("Here.");
    await goal.hears(/^exports.add = \(a, b\) => a \+ b;/m);
    expect(isAlive(pid)).toBe(false);
    expect([(await goal.end()).verdict, goal.reviewers().length]).toEqual(["verified", 2]);
  });
});

describe("a daemon that is killed", () => {
  async function kill(rig: Rig) {
    const { pid } = rig.daemon();
    process.kill(pid, "SIGKILL");
    await until(async () => (await rig.agent()) && rig.daemon().pid !== pid, "the next daemon");
  }

  test("during a check leaves no process and no verdict, and the next `finish` is judged", async () => {
    const goal = await begin({ criteria: [SLOW, TESTS], builder: [bash("touch hold.local"), FINISH] });
    const pid = await held(goal.rig);
    await kill(goal.rig);
    await until(() => !isAlive(pid), "the check to be ended");
    expect(await goal.end()).toMatchObject({ verdict: "open", states: ["pass", "fail"] });
    goal.play(FIX, FINISH);
    await goal.rig.api("send", { text: "Go on." });
    expect((await goal.end()).verdict).toBe("verified");
  });

  test("during the checks of the verdict runs them again", async () => {
    const goal = await begin({
      criteria: [SLOW, TESTS],
      builder: [FIX, FINISH, bash("touch hold.local; echo 'exports.add = () => 0;' > sum.js"), { text: "Done." }],
    });
    const pid = await held(goal.rig);
    await kill(goal.rig);
    await goal.hears(/so it was checked again\. These criteria fail/);
    expect([isAlive(pid), (await goal.end()).verdict]).toEqual([false, "open"]);
  });

  test("during a review takes the same reviewer's answer", async () => {
    const goal = await begin({
      criteria,
      builder: [FIX, bash("touch hold.local"), FINISH],
      reviewer: (task, step) =>
        [bash(`echo spoilt > sum.js; ${HOLD}`), answerTo(task, { met: true, accepted: true })][step],
    });
    const { rig } = goal;
    const pid = await held(rig);
    await kill(rig);
    expect((await rig.api("goal")).verdict).toBe("open");
    process.kill(pid, "SIGTERM");
    expect([(await goal.end()).verdict, goal.reviewers().length]).toEqual(["verified", 1]);
    expect(rig.read(join(rig.project, "sum.js"))).toContain("a + b");
    await until(async () => (await rig.processes()).length === 2, "only tmux and the daemon to be left");
  });
});
