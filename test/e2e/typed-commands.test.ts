import { join } from "node:path";
import { expect, test } from "vitest";
import { bash } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { until } from "../support/wait.ts";

test("/btw is counted, /rewind, /branch and /resume are followed, and /cd and scheduled tasks are off", async () => {
  const rig = await setUp({ script: ({ news }) => (news.includes("by the way") ? { text: "Aside." } : undefined) });
  const overdue = { id: "abcd1234", cron: "* * * * *", prompt: "Scheduled.", createdAt: Date.now() - 200_000 };
  const tasks = JSON.stringify({ tasks: [{ ...overdue, recurring: true }] });
  rig.write(join(rig.project, ".claude/scheduled_tasks.json"), tasks);
  const shown = (text: string) => rig.explained(until(() => rig.screen().includes(text), text));
  const usage = async () => (await rig.api("usage")).total;
  const allCounted = () => rig.explained(until(async () => (await usage()).messages === rig.model.requests.length));
  const answeredIn = async (text: string) => {
    await rig.cli("send", "--wait", text);
    await allCounted();
    return rig.heard(text);
  };
  rig.play(bash("echo once-only"));
  const { sessionId: first } = await rig.asleep();
  await allCounted();

  const before = await usage();
  await rig.type("/btw by the way");
  await shown("Aside.");
  await allCounted();
  expect((await usage()).cacheRead - before.cacheRead).toBeGreaterThanOrEqual(20_000);
  rig.keys("Escape");
  await until(() => !rig.screen().includes("Aside."));

  await rig.type("/cd ..");
  await shown("/cd is turned off");

  await rig.type("/branch");
  await shown("Branched session");
  expect((await answeredIn("On the branch.")).session).not.toBe(first);
  expect((await rig.api("activity")).events.filter(({ kind }) => kind === "call")).toHaveLength(3);

  await rig.type(`/resume ${first}`);
  await until(async () => (await rig.agent()).sessionId === first);
  await until(() => !rig.screen().includes("Branched session"));
  await rig.type("/rewind");
  await shown("Rewind");
  rig.keys("Up", "Up", "Up", "Up", "Enter");
  await shown("Restore conversation");
  rig.keys("Enter");
  await until(() => !rig.screen().includes("Restore conversation"));
  expect(await answeredIn("From the start.")).toMatchObject({
    session: first,
    news: expect.stringContaining("Arrival packet"),
  });

  expect((await rig.handOff()).news).toMatch(/From the start\.[^]*On the branch\./);
  expect(rig.timesHeard("Scheduled.")).toBe(0);
});
