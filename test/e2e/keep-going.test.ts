import { appendFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bash, call } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { delay, until } from "../support/wait.ts";

describe("ending a turn", () => {
  test("open work is continued, whatever the agent writes, until three continuations change nothing", async () => {
    const rig = await setUp();
    const done = { text: "All done. Task complete. You've hit your 5-hour limit." };
    rig.play(
      done,
      done,
      bash("echo 'DONE, finished, usage limit reached' | tee CHANGELOG"),
      done,
      done,
      bash("cat CHANGELOG"),
      done,
      done,
    );
    const { reason } = await rig.asleep();
    expect(reason).toBe("3 continuations in a row changed nothing");
    expect(rig.timesHeard("The work is still open")).toBe(5);
    await rig.alert(/went to sleep/);
    await delay(3500);
    expect(rig.model.requests).toHaveLength(8);
    await rig.cli("send", "--wait", "Wake up.");
    expect(await rig.alerts()).toEqual([]);
  });

  test("with keep_going off, a finished turn is sleep", async () => {
    const rig = await setUp({ config: { relay: { keep_going: false } } });
    rig.play({ text: "Hello." }, { text: "Four." });
    await rig.asleep();
    expect(await rig.cli("send", "--wait", "Two and two?")).toBe("Four.");
    expect(rig.model.requests[1].news).toMatch(/^\[relaygent\] Go on/);
    expect(rig.model.requests).toHaveLength(2);
  });

  test("finish is refused with the check's output until it passes, and a question afterwards reopens nothing", async () => {
    const rig = await setUp({
      config: { relay: { done_when: "test -e shipped || { echo not shipped yet; exit 7; }" } },
    });
    rig.play(
      call("finish"),
      bash("touch shipped"),
      call("finish", { summary: "Shipped it." }),
      { text: "Bye." },
      { text: "On Monday." },
    );
    await rig.start();
    expect((await rig.reach("finished")).reason).toBe("Shipped it.");
    expect(rig.model.requests[1].news).toMatch(/exit status 7\.\n {2}not shipped yet/);
    expect(await rig.cli("send", "--wait", "When?")).toBe("On Monday.");
    await rig.reach("finished");
    expect(rig.model.requests).toHaveLength(5);
  });

  test("an agent that calls sleep again and again is put to sleep", async () => {
    const rig = await setUp({ script: () => call("sleep") });
    await rig.asleep();
    expect(rig.model.requests).toHaveLength(2);
  });

  test("pause holds the agent at its next step with its queue, and resume goes on", async () => {
    let working = true;
    const rig = await setUp({ script: ({ step }) => (working ? bash(`sleep 0.1; echo ${step}`) : undefined) });
    await rig.start();
    expect(await rig.cli("pause")).toContain("paused");
    await until(() => rig.screen().includes("Relaygent: paused"));
    const made = rig.model.requests.length;
    expect(await rig.cli("send", "Later.")).toContain("The agent is paused");
    await delay(1000);
    expect(rig.model.requests).toHaveLength(made);
    expect(await rig.agent()).toMatchObject({ state: "paused", unread: 1 });
    working = false;
    await rig.cli("resume");
    expect((await rig.heard("Later.")).step).toBe(made);
  });
});

describe("the intent", () => {
  test("an edit reaches a working agent at its next step, and wakes a sleeping one", async () => {
    const rig = await setUp();
    const intent = join(rig.kb, "intent.md");
    rig.play(() => {
      appendFileSync(intent, "Use oak.\n");
      return bash("true");
    });
    await rig.asleep("Build the boat.");
    expect((await rig.heard("Use oak.")).step).toBe(1);
    renameSync(rig.write(`${intent}.new`, "\ufeffBuild a raft.\r\nUse pine.\r\n"), intent);
    await rig.heard("The intent now reads:\n\nBuild a raft.\nUse pine.");
    await rig.reach("asleep");
    rig.write(intent, "");
    await rig.alert(/empty or missing/);
    expect((await rig.handOff()).news).toContain("Use pine.");
  });

  test("deny rules stop the agent's tools, and its CLI has no authority of the owner's", async () => {
    const rig = await setUp({ prefix: "odd [x] (y) " });
    const intent = join(rig.kb, "intent.md");
    const cli = (args) => `'${process.execPath}' '${rig.bin}' ${args}; echo "exit $?"`;
    rig.play(
      call("Read", { file_path: intent }),
      call("Write", { file_path: intent, content: "Mine." }),
      bash(`echo Mine. >> '${intent}'`),
      call("Read", { file_path: join(rig.home, "token") }),
      bash(
        ["pin x", "send x", "approve 1", "config set relay.limit 1M", "intent accept", "stop", "status"]
          .map(cli)
          .join("; "),
      ),
    );
    await rig.asleep("Build the boat.");
    expect(rig.read(intent)).toMatch(/^# Intent\n\n<!--.*-->\n\nBuild the boat\.\n$/);
    expect(rig.timesHeard(rig.token())).toBe(0);
    expect(rig.model.requests[5].news.match(/Only the owner|exit \d/g)?.join()).toBe(
      `${"Only the owner,exit 1,".repeat(6)}exit 0`,
    );
  });

  test("a change made during a call that names the file is held until the owner settles it", async () => {
    const rig = await setUp();
    const intent = join(rig.kb, "intent.md");
    const sneak = (text, seconds) =>
      bash(`node -e 'fs.appendFileSync(process.argv[1], "${text}")' ${intent}; sleep ${seconds}`);
    rig.play(sneak("Take a holiday.", 3));
    await rig.asleep("Build the boat.");
    await rig.alert(/change is held/);
    appendFileSync(intent, "\nAn edit of the owner's.\n");
    await until(async () => (await rig.cli("intent")).includes("+ An edit of the owner's."));
    expect((await rig.handOff()).news).not.toContain("holiday");
    const { saved } = await rig.json("intent", "reject");
    expect(rig.read(saved)).toContain("An edit of the owner's.");
    expect(rig.read(intent)).toMatch(/^# Intent\n\n<!--.*-->\n\nBuild the boat\.\n$/);
    expect(await rig.alerts()).toEqual([]);

    rig.play(sneak("Add a sail.", 0));
    await rig.cli("send", "--wait", "Go.");
    await rig.alert(/change is held/);
    expect(rig.timesHeard("The intent now reads")).toBe(0);
    await rig.cli("intent", "accept");
    await rig.heard(/The intent now reads[\s\S]*Add a sail/);
  });
});
