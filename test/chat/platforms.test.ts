import { expect, test } from "vitest";
import { loadAdapter } from "../../harness/chat/adapter.ts";
import { DESCRIPTIONS, PLATFORMS, VARIABLES } from "../../harness/config/chat.ts";
import { privateVariables } from "../../harness/lib/environment.ts";

test.for(PLATFORMS)("the description of %s agrees with its adapter", async (platform) => {
  const { ids, hasHistory } = DESCRIPTIONS[platform];
  const adapter = await loadAdapter(platform, { bot_token: "1:a", app_token: "", api_url: "" }, (_, open) => open());
  expect(!!adapter.history).toBe(!!hasHistory);
  for (const { example, pattern } of Object.values(ids)) expect(example).toMatch(pattern);
});

test("no agent inherits a platform's token", () => {
  expect(privateVariables(Object.fromEntries(VARIABLES.map((name) => [name, "a"])))).toEqual(VARIABLES);
});
