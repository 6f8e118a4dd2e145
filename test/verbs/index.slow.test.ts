import { expect, test } from "vitest";
import { verbsFor } from "../../harness/verbs/index.ts";
import { openHousehold } from "../support/household.ts";

test("a verb that is carried out on another node has the input that names the node", () => {
  const keys = { agent: "agent", room: "room", question: "id" };
  const travelling = [...verbsFor("owner")].filter(([, { at }]) => at);
  expect(travelling.length).toBeGreaterThan(0);
  expect(travelling.filter(([, { at, input }]) => !(keys[at] in input.shape)).map(([name]) => name)).toEqual([]);
});

test("the record of an agent that has ended can be read, and nothing else can be done with it", async () => {
  const home = openHousehold({ nova: {} });
  await home.verb("send", { to: "nova", text: "Hello." });
  await home.fleet.endAgent(home.runners.get("nova"), "it was not needed");
  expect(await home.verb("inbox", { agent: "nova" })).toMatchObject([{ text: "Hello.", receipt: "withdrawn" }]);
  await expect(home.verb("send", { to: "nova", text: "Again." })).rejects.toThrow("nova is no more: it was not needed");
});
