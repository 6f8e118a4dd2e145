import { join } from "node:path";
import { expect, test } from "vitest";
import { openHousehold } from "../support/household.ts";
import { put } from "../support/setup.ts";

test("a second reply adds to the first and reaches a peer too, and a repeated one adds nothing", async () => {
  const home = openHousehold({ ada: {} });
  const { id } = await home.as("ada", "notify", { to: "main", text: "Look." });
  home.take("main");
  for (const text of ["One.", "Two.", "Two."]) home.inbox.answer({ agent: "main", generation: 1 }, id, text);
  expect((await home.verb("conversation")).remarks.at(-1).text).toBe("One.\n\nTwo.");
  expect(home.bodies("ada").map((body) => body.split("\n")[1])).toEqual(["One.", "Two."]);
});

test("each settled approval keeps a line", async () => {
  const home = openHousehold({});
  const outcomes = ["approved", "denied", "expired"] as const;
  for (const outcome of outcomes) {
    home.questions.close(home.questions.ask({ agent: "main", kind: "approval", text: outcome }).id, outcome);
  }
  const { remarks } = await home.verb("conversation");
  expect(remarks.map(({ question }) => question.outcome).sort()).toEqual(outcomes);
});

test("no file is handed out that is private, or holds a secret", async () => {
  const home = openHousehold({});
  await home.verb("secrets_set", { name: "KEY", value: "a-long-secret-value" });
  put(home.cwd, { "open.txt": "Open.", "leak.txt": "a-long-secret-value", ".env": "A=1" });
  const fetch = (name: string) => home.verb("file", { path: join(home.cwd, name) });
  expect(atob((await fetch("open.txt")).base64)).toBe("Open.");
  await expect(fetch("leak.txt")).rejects.toThrow(/holds a secret/);
  await expect(fetch(".env")).rejects.toThrow(/may not leave/);
  await expect(home.verb("file", { path: "../config.yaml" })).rejects.toThrow(/may not leave/);
});
