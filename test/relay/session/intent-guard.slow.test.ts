import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test, vi } from "vitest";
import { setGoal } from "../../../harness/cli/goal.ts";
import { reportView } from "../../../harness/cli/views/report.ts";
import { callOf, withResult } from "../../../harness/engines/calls.ts";
import { memberNamed } from "../../../harness/fleet/members.ts";
import { homeAt } from "../../../harness/home/layout.ts";
import { mayReachIntent } from "../../../harness/memory/intent-reach.ts";
import { openHousehold } from "../../support/household.ts";
import { openHome, scratch } from "../../support/setup.ts";
import { delay } from "../../support/wait.ts";

test("a command reaches the intent if it names the home or the knowledge base, however it spells them", () => {
  const root = scratch({ "my home/kb/intent.md": "", "my home/worktrees/nova/a": "", "project/src/a": "" });
  const [home, project] = [homeAt(join(root, "my home")), join(root, "project")];
  symlinkSync(home.kb, join(project, "notes"));
  const reaching = [
    `grep -rl RED "${home.kb}" | xargs perl -pi -e s/RED/BLUE/`,
    `cd ${home.root.replace(" ", "\\ ")} && make`,
    'sed -i s/a/b/ "$RELAYGENT_HOME"/kb/*.md',
    "sed -i s/a/b/ ../my*/kb/*.md",
    "cd src; find ../.. -name '*.md' -delete",
    "perl -pi -e s/a/b/ notes/*",
    `python -c "rewrite(['${home.kb}'])"`,
    "cd $RELAYGENT_HOME/files && rm ../kb/*",
  ];
  const harmless = [
    "sleep 5",
    "grep -rl RED . | xargs perl -pi -e s/RED/BLUE/",
    "echo $((4 / 2)) > src/*.txt",
    `tail -f "${home.files}/jobs/1.log"`,
    `ls "${home.root}-2"`,
  ];
  expect([...reaching, ...harmless].filter((command) => mayReachIntent(home, command, project))).toEqual(reaching);
  expect([home.kb, join(home.root, "worktrees/nova")].map((cwd) => mayReachIntent(home, "make", cwd))).toEqual([
    true,
    false,
  ]);
  const usual = homeAt(join(homedir(), ".relaygent/boat"));
  for (const path of ["~/.relaygent/boat/kb", "$HOME/.relaygent", relative(project, usual.kb)]) {
    expect([path, mayReachIntent(usual, `replace ${path}`, project)]).toEqual([path, true]);
  }
});

/** Changes the intent during one call, and says whether the change is held. */
function changeDuring(home, tool: string, input: object) {
  home.intent.review();
  const since = Date.now();
  writeFileSync(home.home.intent, `${home.intent.text()}Paint it blue.\n`);
  home.runners.get("main").intentGuard.sawStep([withResult(callOf(tool, input), "call", "")], since);
  home.intent.review();
  return home.intent.held() !== undefined;
}

test("a change is held during a call that could reach the file, and comes into force during any other", () => {
  const outcomes = [
    (home) => changeDuring(home, "Bash", { command: `cd ${home.home.kb}; grep -rl RED . | xargs perl -pi -e s/a/b/` }),
    (home) => {
      vi.spyOn(home.runners.get("main").sessions, "get").mockReturnValue({ cwd: home.home.kb });
      return changeDuring(home, "Bash", { command: "make" });
    },
    (home) => {
      home.db.run("INSERT INTO jobs (agent, command, cwd, startedAt) VALUES ('main', 'make', ?, 1)", home.home.kb);
      return changeDuring(home, "Read", {});
    },
    (home) => changeDuring(home, "Bash", { command: "npm test", description: "Check what intent.md asks" }),
    (home) => changeDuring(home, "Write", { file_path: join(home.home.kb, "plan.md"), content: "See intent.md" }),
  ].map((attempt) => attempt(openHome()));
  expect(outcomes).toEqual([true, true, true, false, false]);
});

test("a command that went into the background is still suspected many steps later", async () => {
  const home = openHome();
  const { intentGuard } = home.runners.get("main");
  const step = (command: string) =>
    intentGuard.sawStep([withResult(callOf("Bash", { command }), command, "")], Date.now());
  step(`(sleep 9; sed -i s/a/b/ ${home.home.kb}/*) &`);
  for (let count = 0; count < 200; count++) step(`echo ${count}`);
  await delay(30);
  expect(changeDuring(home, "Read", {})).toBe(true);
});

test("the report lists every change of the intent, and a goal waits for a held one", async () => {
  const home = openHome();
  changeDuring(home, "Bash", { command: `touch ${home.home.kb}/*` });
  await expect(home.verb("add_goal", { goal: "Add a sail." })).rejects.toThrow("a change of the intent is held");
  await home.verb("reject_intent");
  await home.verb("add_goal", { goal: "Add a sail." });
  await home.verb("add_goal", { goal: "Add a sail." });
  const report = await home.verb("report");
  expect(report.intentChanges).toMatchObject([
    { outcome: "held", text: "+ Paint it blue." },
    { outcome: "rejected", text: "+ Paint it blue." },
    { outcome: "accepted", text: expect.stringMatching(/^\+ ## The goal from .*\n\+ Add a sail\.$/) },
  ]);
  expect(reportView(report, true)).toMatch(/## Changes of the intent\n\n.*accepted.*sail.*\n.*rejected.*\n.*held/);
});

test("a goal is added to an intent that was saved as UTF-16", async () => {
  const home = homeAt(scratch());
  mkdirSync(home.kb);
  writeFileSync(home.intent, "\ufeffBäume.\r\n", "utf16le");
  await setGoal({ home } as any, { goal: "Add a sail." });
  expect(readFileSync(home.intent, "utf8")).toMatch(/^Bäume\.\n+## The goal from .*\n\nAdd a sail\.\n$/);
});

test("nothing keeps an agent that has ended in memory, nor what was made to read its record", async () => {
  const home = openHousehold({ nova: {} });
  const ended = new WeakRef(home.runners.get("nova"));
  await home.fleet.endAgent(ended.deref(), "done");
  const former = new WeakRef(home.fleet.former(memberNamed(home.db, "nova")));
  await delay(0);
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  expect([!!ended.deref(), !!former.deref()]).toEqual([false, false]);
});
