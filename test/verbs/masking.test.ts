import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { openHome, put } from "../support/setup.ts";

test("a value that became a secret after it was recorded is masked in results and errors", async () => {
  const value = "hunter2-tr0ub4dor";
  const home = openHome({ "kb/access.md": `The password is ${value}\n` });
  await home.verb("pin", { text: `Use ${value}` });
  await home.verb("remind", { when: "in 2h", text: `Change ${value}` });
  await home.kb.commit("Add a note");
  const commit = execFileSync("git", ["-C", home.home.kb, "rev-parse", "HEAD"], { encoding: "utf8" }).trim();
  await home.verb("secrets_set", { name: "db", value });

  expect((await home.verb("kb_change", { path: "access.md", commit })).diff).toContain("+The password is [secret:db]");
  expect(await home.verb("pins")).toMatchObject([{ text: "Use [secret:db]" }]);
  expect(await home.verb("reminders")).toMatchObject([{ text: "Change [secret:db]" }]);
  await expect(home.verb("kb_show", { name: value })).rejects.toThrow("There is no note [secret:db].");
  expect(await home.verb("secrets_get", { name: "db" })).toEqual({ name: "db", value });
});

test("a secret that is an ordinary word leaves names, states and what is saved back as they are", async () => {
  const home = openHome({ "kb/intent.md": "Keep main green.\n" });
  put(home.home.kb, { "main/plan.md": "On main.\n" });
  for (const value of ["main", "true", "stopped", "stored"]) {
    await home.verb("secrets_set", { name: `a_${value}`, value });
  }

  expect((await home.verb("status")).agents).toMatchObject([{ name: "main", state: "stopped" }]);
  expect(await home.verb("send", { text: "main" })).toMatchObject({
    agent: "main",
    receipt: "stored",
    text: "[secret:a_main]",
  });
  expect(await home.verb("secrets_list")).toContain("a_main");
  const note = await home.verb("kb_show", { name: "plan" });
  expect(note).toMatchObject({ path: "main/plan.md", masked: true });
  await expect(home.verb("kb_save", { path: note.path, base: note.text, text: "x" })).rejects.toThrow("holds a secret");
  const { saved, text } = await home.verb("intent");
  expect(text).toBe("Keep [secret:a_main] green.\n");
  await home.verb("kb_save", { path: "intent.md", base: saved, text: `${saved}And fast.\n` });
  expect(home.intent.text()).toBe("Keep main green.\nAnd fast.\n");
});
