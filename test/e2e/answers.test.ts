import { expect, test } from "vitest";
import { letterWanted, writeLetter } from "../../harness/demo/worker.ts";
import { bash, call } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { delay, until } from "../support/wait.ts";

test("a finished agent that reads to answer is finished again, a pin leaves it alone, and a change reopens the work", async () => {
  const rig = await setUp();
  rig.play(call("finish", { summary: "Shipped." }), { text: "Bye." });
  await rig.start();
  await rig.reach("finished");
  await rig.cli("pin", "Be brief.");
  rig.write(`${rig.project}/owners.txt`, "An edit of the owner's.");
  await delay(500);
  expect(rig.model.requests).toHaveLength(2);
  rig.play(bash("cat owners.txt"), { text: "It says so." });
  expect(await rig.cli("send", "--wait", "What does it say?")).toBe("It says so.");
  await rig.reach("finished");
  expect([rig.model.requests.length, rig.timesHeard("Be brief.")]).toEqual([4, 1]);
  expect(await rig.alerts()).toEqual([expect.stringContaining("has finished")]);
  rig.play(bash("echo more > new.txt"), { text: "Added." });
  await rig.cli("send", "--wait", "Add a file.");
  await rig.heard("The work is still open");
});

test("an answer given as a session's last words reaches the sender, and a mere farewell answers nothing", async () => {
  const rig = await setUp();
  await rig.asleep();
  const askDuringHandoff = (question, lastWords) => {
    rig.play(
      () => rig.api("handoff").then(() => bash("true")),
      (request) => ({ tools: [writeLetter(letterWanted(request), "Carry on.")] }),
      { text: lastWords },
    );
    return rig.cli("send", "--wait", question);
  };
  expect(await askDuringHandoff("Which port?", "It listens on 4312. The letter is written.")).toContain("4312");
  expect((await rig.firstRequestOf(2)).news).toMatch(/Which port\?[\s\S]*last words go back as the answer/);
  await rig.reach("asleep", 2);
  expect(await askDuringHandoff("Which host?", "Letter written.")).toMatch(/^Answer \d+\.$/);
  expect((await rig.firstRequestOf(3)).news).toMatch(/Unanswered messages[\s\S]*Which host\?/);
});

test("a model chosen at the terminal holds across handoffs, over agent.model", async () => {
  const rig = await setUp({ config: { agent: { model: "opus" } } });
  await rig.asleep();
  await rig.type("/model haiku");
  await until(() => /Set model to|Yes, switch/i.test(rig.screen()));
  if (/Yes, switch/i.test(rig.screen())) rig.keys("Enter");
  await until(() => /Set model to/.test(rig.screen()));
  await delay(300);
  expect((await rig.handOff()).model).toContain("haiku");
});
