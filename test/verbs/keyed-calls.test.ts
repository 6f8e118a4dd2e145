import { expect, test } from "vitest";
import { KeyedCalls } from "../../harness/verbs/keyed-calls.ts";
import { openHome } from "../support/setup.ts";

const OWNER = { role: "owner" } as const;

test("a call with a key is carried out once, also across a restart, and no secret is kept for it", async () => {
  const home = openHome();
  const [calls, afterRestart] = [new KeyedCalls(home), new KeyedCalls(home)];
  const say = (by: KeyedCalls, text: string, key: string) => by.call(OWNER, "say", { text }, key);
  const [first, second] = await Promise.all([say(calls, "One", "a"), say(calls, "One", "a")]);
  expect([second, await say(afterRestart, "One", "a")]).toEqual([first, first]);
  await say(calls, "Two", "a");
  await say(calls, "One", "b");
  expect((await home.verb("room")).lines.map(({ text }) => text)).toEqual(["One", "Two", "One"]);
  await expect(calls.call(OWNER, "secrets_get", { name: "A" }, "c")).rejects.toThrow(/takes no Idempotency-Key/);
});
