import { expect, test, vi } from "vitest";
import { openHousehold } from "../support/household.ts";

test("all agents are paused and resumed without a guard's pause being lost or a budget waived", async () => {
  const home = openHousehold({ looping: {}, broke: {}, mover: {} });
  home.daemon = {} as never;
  const agents = Object.fromEntries([...home.runners].map(([name, runner]) => [name, runner.agent]));
  agents.looping.pause = { by: "guard", reason: "it makes no progress" };
  agents.broke.pause = { by: "guard", reason: "the budget is spent", budget: "day", until: Date.now() + 60_000 };
  home.db.remember("move", {}, "mover");
  const told: string[] = [];
  for (const [name, runner] of home.runners) {
    vi.spyOn(runner, "dispatch").mockImplementation((event: any) => {
      told.push(`${event.type} ${name}`);
      runner.agent.pause = event.pause ?? null;
      return undefined as never;
    });
  }
  expect(await home.verb("resume_all")).toMatchObject([{}, {}, { why: "stays paused: the budget is spent" }, {}]);
  await home.verb("pause_all");
  expect((await home.verb("resume_all")).map(({ outcome }) => outcome)).toEqual(["done", "left", "done", "failed"]);
  expect(told).toEqual(["pause main", "pause broke", "pause mover", "resume main", "resume broke"]);
});
