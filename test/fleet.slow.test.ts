import { expect, test } from "vitest";
import { memberOf } from "../harness/fleet/members.ts";
import { carryOut } from "../harness/tools/browser/commands.ts";
import { savedTabs } from "../harness/tools/browser/protocol.ts";
import { Tabs } from "../harness/tools/browser/tabs.ts";
import { openHousehold, spawnIdle } from "./support/household.ts";
import { scratch } from "./support/setup.ts";

test("an agent that takes an ended one's name gets none of its asks, traces or answers", async () => {
  const home = openHousehold({ ant: {} });
  const { id } = await home.as("ant", "ask", { to: "main", text: "What is the private plan?" });
  expect(await home.as("ant", "trace", { id })).toMatchObject({ from: "ant" });
  await home.fleet.endAgent(home.runners.get("ant"), "it was done");
  await spawnIdle(home, { name: "ant", circle: "outside", prompt: "Be another." });

  await expect(home.as("ant", "trace", { id })).rejects.toThrow(/neither from you nor to you/);
  expect([await home.as("ant", "asks"), home.exchange.agenda("ant")]).toEqual([[], []]);
  home.take("main");
  await home.as("main", "respond", { ask: id, text: "The plan is this." });
  expect(home.take("ant")).toEqual([]);
});

test("an agent reaches no other's ask, watch or room, and ends only its own descendants", async () => {
  const home = openHousehold({ ant: {}, bee: {}, grub: { reportsTo: "bee" } });
  home.daemon = {} as any;
  const { id } = await home.as("main", "ask", { to: "bee", text: "Ready?" });
  home.take("bee");
  await expect(home.as("ant", "respond", { ask: id, text: "Yes." })).rejects.toThrow(/no open ask/);
  await expect(home.as("ant", "trace", { id })).rejects.toThrow(/neither from you nor to you/);
  expect(await home.as("ant", "asks")).toEqual([]);

  const url = "https://github.com/acme/tool/pull/7";
  home.db.run("INSERT INTO watches (agent, url, green, checkedAt) VALUES ('bee', ?, 0, 0)", url);
  await expect(home.as("ant", "unwatch", { url, agent: "bee" })).rejects.toThrow(/You cannot do this for bee/);
  expect([await home.as("ant", "watches"), home.watches.list("bee").length]).toEqual([[], 1]);

  home.rooms.kick(home.rooms.open("plans"), "ant", "owner");
  await expect(home.as("ant", "room", { room: "plans", join: true })).rejects.toThrow(/in no room/);
  await expect(home.as("ant", "say", { room: "plans", text: "Hello." })).rejects.toThrow(/in no room/);

  for (const agent of ["bee", "grub", "main"]) {
    await expect(home.as("ant", "kill", { agent })).rejects.toThrow(/only those that it spawned/);
  }
  const grub = memberOf(home.runners.get("grub"));
  await home.as("bee", "kill", { agent: "grub" });
  expect(grub.outcome).toBe("ended by bee");
});

test("an agent can neither select nor close another's tab", async () => {
  const folder = scratch();
  const tabs = new Tabs(folder, {} as any);
  const { id } = tabs.add("bee");
  for (const command of [{ select: id }, { close: id }]) {
    await expect(carryOut(tabs, "ant", { kind: "tabs", ...command })).rejects.toThrow(/You have no tab/);
  }
  expect(savedTabs(folder)).toMatchObject([{ id, agent: "bee" }]);
});
