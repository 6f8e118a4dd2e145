import { writeFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { openHome } from "../support/setup.ts";

vi.mock("../../harness/chat/core.ts", () => {
  throw new Error("It was loaded.");
});

test("nothing of the bridges is loaded until one is configured", async () => {
  const context = openHome();
  await context.parts.chat.sync();
  expect((await context.verb("status")).parts.map(({ name }) => name)).not.toContain("Telegram");
  writeFileSync(context.home.config, "telegram: { bot_token: a-token, api_url: 'http://127.0.0.1:1' }");
  context.reloadSettings();
  await expect(context.parts.chat.sync()).rejects.toMatchObject({ cause: { message: "It was loaded." } });
});
