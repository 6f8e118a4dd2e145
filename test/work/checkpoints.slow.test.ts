import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, readFileSync, renameSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { callOf } from "../../harness/engines/calls.ts";
import { backUp, restore } from "../../harness/home/backup.ts";
import { homeAt } from "../../harness/home/layout.ts";
import { isAlive } from "../../harness/lib/processes.ts";
import { updateGeneration } from "../../harness/relay/record/generations.ts";
import { lastWorkOf } from "../../harness/work/checkpoints.ts";
import { mayDiscard } from "../../harness/work/discards.ts";
import { asUser, gitIn, script } from "../support/git.ts";
import { put, scratch } from "../support/setup.ts";
import { delay, until } from "../support/wait.ts";
import { filesOf, openProject } from "../support/work.ts";

const numbered = (changed = {}) => Array.from({ length: 30 }, (_, at) => `${changed[at] ?? `line ${at}`}\n`).join("");

describe("diff", () => {
  test("a generation's is the agent's own work, and the goal's is everyone's", async () => {
    const { main, cwd, lines, verb } = openProject({ "a.txt": numbered() });
    await main.acts(1, { "a.txt": numbered({ 0: "first" }), "new.txt": "new\n" });
    put(cwd, { "a.txt": numbered({ 0: "first", 10: "owners" }), "owner.txt": "mine\n" });
    await main.acts(1, { "a.txt": numbered({ 0: "first", 10: "owners", 20: "second" }) });
    put(cwd, { "new.txt": "reworded\n" });
    await main.acts(2, { "new.txt": "third\n" });
    expect(await lines({ generation: 1 })).toEqual(["-line 0", "+first", "-line 20", "+second", "+new"]);
    expect(await lines({ generation: 2 })).toEqual(["-reworded", "+third"]);
    expect((await lines({ generation: 1, through: 2 })).join(" ")).toBe(
      "-line 0 +first +new -line 20 +second -reworded +third",
    );
    expect(await lines({})).toEqual(expect.arrayContaining(["+first", "+owners", "+mine", "+third"]));
    await expect(verb("diff", { generation: 3 })).rejects.toThrow("main is at 2");
    await expect(verb("diff", { generation: 2, through: 1 })).rejects.toThrow("backwards");
  });

  test("it follows the agent into a worktree, whatever the user's settings", async () => {
    asUser({ ".gitconfig": "[color]\nui=always\n[diff]\nnoprefix=true\nexternal=false\n[core]\nautocrlf=true" });
    const { main, git, cwd, db, verb } = openProject();
    const folder = join(cwd, ".claude/worktrees/x");
    put(cwd, { "owner.txt": "mine\n" });
    await main.acts(1, async () => {
      git("worktree", "add", "-b", "x", folder);
      updateGeneration(db, { agent: "main", generation: 1 }, { folder });
      await main.runner.timeline.afterStep(true, false);
      put(folder, { "né w.txt": "new\n" });
    });
    expect((await verb("diff", { generation: 1 })).diff).toMatch(/^diff --git a\/né w.txt b\/né w.txt\n.*\n\+new$/s);
  });
});

describe("the store", () => {
  test("leaves the repository as it was, outlives its history, and names what is too large", async () => {
    const { main, git, cwd, verb, lines, alertTexts } = openProject();
    const untouched = () => [git("for-each-ref"), git("count-objects"), git("ls-files", "--stage")];
    const before = untouched();
    await main.acts(1, () => {
      put(cwd, { ".env": "PASSWORD=hunter2\n", "a.txt": "two\n", "data.bin": "" });
      truncateSync(join(cwd, "data.bin"), 21 << 20);
    });
    const { folder } = await verb("rewind", { generation: 1, to: join(scratch(), "then") });
    expect(untouched()).toEqual(before);
    expect(gitIn(folder)("status", "--porcelain")).toBe("M a.txt\n?? .env");
    expect(alertTexts()).toMatch(/over 20 MB.*data\.bin/);

    git("worktree", "remove", "--force", folder);
    git("checkout", "--orphan", "anew");
    git("commit", "-am", "Anew");
    git("branch", "-D", "main");
    git("reflog", "expire", "--expire=now", "--all");
    git("gc", "--prune=now");
    expect(await lines({ generation: 1 })).toEqual(["+PASSWORD=hunter2", "-one", "+two"]);
    const start = await verb("rewind", { generation: 0, to: join(scratch(), "start") });
    expect(filesOf(start.folder)).toEqual({ "a.txt": "0 one\n" });
  });

  test("keeps every generation up to its size, and then drops the oldest and says so", async () => {
    const { main, archive, alerts, lines, verb } = openProject();
    for (let generation = 1; generation <= 8; generation++) {
      await main.acts(generation, { data: randomBytes(100_000), "a.txt": `number${generation}\n` });
    }
    await archive.thinIfFull(1_000_000);
    expect([alerts.history(1), await lines({ generation: 2 })]).toEqual([[], ["-number1", "+number2"]]);
    await archive.thinIfFull(700_000);
    expect(alerts.history(1)[0].text).toMatch(/oldest \d generations? are gone/);
    await expect(verb("diff", { generation: 1, through: 2 })).rejects.toThrow("generation 2 were dropped");
    expect(await lines({ generation: 7 })).toEqual(["-number6", "+number7"]);
    expect(await lines({})).toEqual(["-one", "+number8"]);
  });

  test("is in a backup only with the secrets, and a restore keeps the one that is there", async () => {
    const { main, home, cwd } = openProject();
    await main.acts(1, { ".env": "PASSWORD=hunter2\n" });
    const [plain, whole, other] = [
      join(scratch(), "plain.tgz"),
      join(scratch(), "whole.tgz"),
      homeAt(join(scratch(), "home")),
    ];
    expect(await backUp(home, plain, false)).toContainEqual(expect.stringContaining("checkpoints are left out"));
    await backUp(home, whole, true);
    const kept = [];
    for (const file of [plain, whole, plain]) {
      await restore(file, other, cwd, true);
      kept.push(existsSync(other.trees));
    }
    expect(kept).toEqual([false, true, true]);
  });

  test("a hung git holds the agent up once, ends in an alert, and the work is kept when it answers again", async () => {
    const { main, git, cwd, lines, alertTexts } = openProject();
    await main.wake();
    const pid = join(scratch(), "pid");
    git(
      "config",
      "core.fsmonitor",
      script(cwd, ".git/hang", `echo $$ > ${pid}.new; mv ${pid}.new ${pid}; exec sleep 1000`),
    );
    put(cwd, { "b.txt": "kept\n" });
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"], shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    const resting = main.rest();
    await until(() => existsSync(pid));
    vi.advanceTimersByTime(20_000);
    await resting;
    await main.runner.timeline.catchUp();
    expect(alertTexts()).toMatch(/git is slow/);
    vi.advanceTimersByTime(45_000);
    await until(() => /did not end within 60 s.*No checkpoint of main/s.test(alertTexts()));
    expect(isAlive(Number(readFileSync(pid, "utf8")))).toBe(false);
    git("config", "--unset", "core.fsmonitor");
    await main.acts(2, {});
    expect([await lines({ generation: 1 }), alertTexts()]).toEqual([["+kept"], ""]);
  });
});

describe("undo", () => {
  test("takes back exactly one generation, with bytes, modes, renames and odd names, and can be undone", async () => {
    const odd = '-a "b"\n*é [x].txt';
    const start = { "a.txt": numbered(), "run.sh": "ls\n", "old.txt": "moved\n", [odd]: "odd\n", "dir/gone": "x\r\n" };
    const { main, git, cwd, verb } = openProject(start);
    put(cwd, { "image.bin": Buffer.from([0, 255, 1]) });
    const original = filesOf(cwd);
    await main.acts(1, () => {
      put(cwd, { "a.txt": numbered({ 1: "bad" }), "image.bin": Buffer.from([0, 254]), [odd]: "even\n", "made/x": "x" });
      chmodSync(join(cwd, "run.sh"), 0o755);
      renameSync(join(cwd, "old.txt"), join(cwd, "new.txt"));
      rmSync(join(cwd, "dir"), { recursive: true });
      main.commit({ dir: "now a file\n" });
    });
    await main.acts(2, () => {
      rmSync(join(cwd, "a.txt"));
      put(cwd, { "b.txt": numbered({ 1: "bad", 20: "good" }) });
    });
    const [worked, history] = [filesOf(cwd), git("reflog") + git("ls-files", "--stage")];
    const planned = await verb("undo", { generation: 1, dryRun: true });
    expect([planned.files.length, planned.checkpoint, filesOf(cwd)]).toEqual([9, null, worked]);

    const { checkpoint, files } = await verb("undo", { generation: 1, note: "Wrong way." });
    const { "a.txt": _, ...rest } = original;
    expect([filesOf(cwd), files]).toEqual([{ ...rest, "b.txt": `0 ${numbered({ 20: "good" })}` }, planned.files]);
    expect([git("reflog") + git("ls-files", "--stage"), existsSync(join(cwd, "made"))]).toEqual([history, false]);
    expect(main.reads()).toMatch(/undid the work of main's generation 1.*Wrong way\./s);
    expect((await verb("orient")).text).toMatch(/Taken back by the owner.*generation 1.*Wrong way\./s);
    await expect(verb("undo", { generation: 1 })).rejects.toThrow(`undo @${checkpoint}`);

    await verb("undo", { checkpoint });
    expect(filesOf(cwd)).toEqual(worked);
    expect((await verb("orient")).text).not.toContain("- The owner undid the work");
  });

  test("changes nothing on a conflict, or where it would replace a file that no checkpoint holds", async () => {
    const { main, git, cwd, verb } = openProject({ "a.txt": "one\n", "local.txt": "old\n" });
    await main.acts(1, { "a.txt": "two\n", "b.txt": "b\n" });
    await main.acts(2, { "a.txt": "three\n" });
    await main.acts(3, () => git("rm", "local.txt"));
    put(cwd, { ".git/info/exclude": "local.txt\n", "local.txt": "the owner's\n" });
    const before = filesOf(cwd);
    await expect(verb("undo", { generation: 1 })).rejects.toThrow(/conflict.*- a\.txt\n/s);
    await expect(verb("undo", { generation: 3 })).rejects.toThrow(/in the way.*- local\.txt\n/s);
    expect([filesOf(cwd), main.reads()]).toEqual([before, ""]);
  });

  test("waits for the end of a step, and is no part of the agent's work", async () => {
    const project = openProject();
    const { main, verb, read, lines } = project;
    project.daemon = {} as never;
    await main.acts(1, { "a.txt": "two\n" });
    await main.wake(2);
    const undone = verb("undo", { generation: 1 });
    await delay(500);
    expect(read("a.txt")).toBe("two\n");
    await until(async () => (await main.runner.holds.pass(), read("a.txt") === "one\n"));
    await undone;
    await main.acts(2, { "b.txt": "later\n" });
    expect(await lines({ generation: 2 })).toEqual(["+later"]);
  });
});

describe("a command that discards work", () => {
  test.each([
    ["git checkout -- .", true],
    ["cd x && git -C y reset --hard", true],
    ["git clean -fd", true],
    ["/bin/rm -rf notes", true],
    ["rm notes -r", true],
    ["git status", false],
    ["npm run clean", false],
  ])("%s: %s", (command, expected) => {
    expect(mayDiscard(command)).toBe(expected);
  });

  test("is told of only for edits that the agent did not make, which one command brings back", async () => {
    const project = openProject({ "a.txt": "one\n", "b.txt": "one\n", "c.txt": "one\n" });
    const { main, git, cwd, verb, events, alerts, alertTexts } = project;
    const origin = { agent: "main", generation: 1 };
    const runs = async (command: string, work: () => unknown) => {
      await main.runner.discards.before(callOf("Bash", { command }));
      events.add(origin, "call", { id: command, tool: "Bash", label: "", text: command });
      work();
      events.add(origin, "result", { id: command, text: "", failed: false });
      await main.runner.discards.after(async () => {});
      await delay(50);
    };
    put(cwd, { "a.txt": "owner\n" });
    await delay(50);
    await main.wake();
    await until(() => lastWorkOf(project.db, 0).others.length);
    await runs("edit", () => put(cwd, { "a.txt": "owner\nagent\n", "b.txt": "agent\n", "tmp/x": "agent\n" }));
    await runs("rm -r tmp", () => rmSync(join(cwd, "tmp"), { recursive: true }));
    expect(alertTexts()).toBe("");
    put(cwd, { "notes/mine.txt": "between two steps\n" });
    await delay(50);
    await runs("git reset --hard; git clean -fd", () => (git("reset", "--hard"), git("clean", "-fd")));
    await main.rest();
    const [, checkpoint] = /in a\.txt, notes\/mine\.txt\. `relaygent undo @(\d+)`/.exec(alertTexts());
    await verb("undo", { checkpoint: Number(checkpoint) });
    expect([filesOf(cwd), alerts.open()]).toEqual([
      {
        "a.txt": "0 owner\nagent\n",
        "b.txt": "0 one\n",
        "c.txt": "0 one\n",
        "notes/mine.txt": "0 between two steps\n",
      },
      [],
    ]);
  });
});
