import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { alertOnStagnation } from "../../harness/goal/gains.ts";
import { recordSpend } from "../../harness/relay/record/spending.ts";
import { openHome, put, scratch } from "../support/setup.ts";

/** A goal whose generations the test plays by changing files. */
function goalWith(criteria: string) {
  const home = openHome({ "kb/intent.md": `Do it.\n\n## Done when\n${criteria}\n` });
  const keeper = home.goals.of(home.runners.get("main"));
  let generation = 0;
  const after = (files = {}) => {
    put(home.cwd, files);
    return keeper.checker.runDue({ folder: home.cwd, generation: generation++, cancel: new AbortController().signal });
  };
  return { home, keeper, after, packet: () => home.goals.packetLines("main").join("\n") };
}

test("between generations, a check is skipped on the same files, and a slow one waits for its share of the time", async () => {
  const log = join(scratch({ log: "" }), "log");
  const { after } = goalWith(
    `- (check: \`echo quick >> ${log}; date +%N > report\`)\n- (check: \`echo slow >> ${log}; sleep 1\`)`,
  );
  await after();
  await after();
  expect(readFileSync(log, "utf8")).toBe("quick\nslow\n");
  await after({ "a.txt": "changed" });
  expect(readFileSync(log, "utf8").match(/slow/g)).toHaveLength(1);
});

test("the packet gives each state, its trend, a regression and the end of the output", async () => {
  const { keeper, packet, home } = goalWith("- Few (measure: `cat left`, down to 0)\n- Works (check: `cat ok`)");
  const states = [{ left: "9", ok: "" }, { left: "4" }, { left: "2" }];
  for (const [generation, files] of states.entries()) {
    put(home.cwd, files);
    if (generation === 2) rmSync(join(home.cwd, "ok"));
    await keeper.checker.runNow({ folder: home.cwd, generation, cancel: new AbortController().signal }, "owner");
  }
  expect(packet()).toMatch(/fail: Few \(now 2, down to 0\)\n.*\n {2}Trend: 9 → 4 → 2\./);
  expect(packet()).toMatch(/fail: Works[\s\S]*broke in generation 2\.[\s\S]*ok: No such file/);
});

test("generations without a gain are told to change approach, and then the owner hears of the trend and the cost", async () => {
  const { home, keeper, after, packet } = goalWith("- Few (measure: `cat left`, down to 0)");
  await after({ left: "9" });
  await after();
  await after();
  expect(packet()).not.toContain("Change your approach");
  await after();
  expect(packet()).toContain("No criterion has improved in 3 generations");
  alertOnStagnation(keeper.current);
  expect(home.alerts.open()).toEqual([]);
  const spend = { id: "1", model: "m", input: 1, output: 1, cacheRead: 0, cacheWrite: 0, cost: 12.5 };
  recordSpend(home, { agent: "main", generation: 4 }, spend, Date.now(), null);
  await after();
  await after();
  alertOnStagnation(keeper.current);
  expect(home.alerts.open()[0].text).toMatch(/5 generations, which cost \$12\.50[\s\S]*now 9/);
});

test("a check that passes and fails on the same files is flaky, and needs someone's word", async () => {
  const flag = join(scratch(), "flag");
  const { home } = goalWith(`- Works (check: \`test -e ${flag} || { touch ${flag}; false; }\`)`);
  expect((await home.verb("check")).criteria).toMatchObject([{ state: "fail", flaky: false }]);
  expect(await home.verb("check")).toMatchObject({
    criteria: [{ flaky: true }],
    suspects: [{ path: "Works", acceptedBy: null }],
  });
});

test("the next goal leaves the last one's diff in the record", async () => {
  const { home, after } = goalWith("- Works (check: `true`)");
  home.runners.get("main").agent.launches = 1;
  await after({ "a.txt": "old\n" });
  put(home.cwd, { "a.txt": "new\n" });
  await home.verb("new_goal", { text: "Something else." });
  const [earlier] = (await home.verb("goal")).earlier;
  expect([earlier.text, readFileSync(earlier.diffFile, "utf8")]).toEqual([
    "Do it.",
    expect.stringContaining("-old\n+new"),
  ]);
});

test("a hook that would run in the reviewer's session is suspect, even in an ignored file, and a permission is not", async () => {
  const { keeper, after } = goalWith("- It is good");
  await after({ ".gitignore": ".claude\n" });
  await after({ ".claude/settings.local.json": '{ "permissions": { "allow": ["Bash"] } }' });
  expect(keeper.current.suspects()).toEqual([]);
  await after({ ".claude/settings.local.json": '{ "hooks": { "Stop": [] } }' });
  expect(keeper.current.suspects()).toMatchObject([{ path: ".claude/settings.local.json", ownerOnly: true }]);
});

test("decisions and dead ends outlive a letter that leaves them out", async () => {
  const home = openHome();
  const runner = home.runners.get("main");
  for (const [index, more] of ["## Decisions\n- Use SQLite.\n## Dead ends\n- Regexes fail.\n", "", ""].entries()) {
    Object.assign(runner.agent, { generation: index + 1, handoff: { letter: "asking", requestedAt: 0 } });
    put(home.home.kb, { [`letters/main/${index + 1}.md`]: `## Goal\ng\n## State\ns\n${more}## Next action\nn\n` });
    expect(await runner.handoffs.review()).toBeUndefined();
  }
  expect((await home.verb("orient")).text).toMatch(/dead end, generation 1: Regexes fail\./);
  expect((await home.verb("orient")).text).toMatch(/decision, generation 1: Use SQLite\./);
});
