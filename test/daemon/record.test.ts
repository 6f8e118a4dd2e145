import { readFileSync, renameSync, truncateSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { openContext } from "../../harness/daemon/context.ts";
import { planSpawn } from "../../harness/fleet/plan.ts";
import { readDaemonInfo } from "../../harness/home/daemon-info.ts";
import { assertBelongs } from "../../harness/home/layout.ts";
import { callVerb } from "../../harness/verbs/index.ts";
import { ROOT } from "../support/rig.ts";
import { openHome, put } from "../support/setup.ts";

function homeThatRan() {
  const { home, db } = openHome();
  db.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  db.close();
  put(home.root, {
    "run/daemon.json": '{"pid":null,"url":"","keeper":"tmux"}',
    "kb/letters/main/9.md": "The ninth.",
    "kb/letters/main/10.md": "The tenth.",
    "kb/letters/nova/3.md": "Nova's third.",
  });
  return home;
}

test.each([0, 1, 100, 4096, 20_000])("a database cut to %i bytes is refused, and left as it is", (size) => {
  const home = homeThatRan();
  truncateSync(home.database, size);
  expect(() => openContext(ROOT, home)).toThrow(/state\.db is damaged.*relaygent restore.*move the file away/);
  expect(readFileSync(home.database).length).toBe(size);
});

test("without its database a home goes on after the last letters, and says what is lost", async () => {
  const home = homeThatRan();
  renameSync(home.database, `${home.database}.old`);
  const context = openContext(ROOT, home);
  onTestFinished(() => context.indexer.stop());
  const status: any = await callVerb(context, { role: "owner" }, "status", {}, new AbortController().signal);
  expect(status).toMatchObject({
    agents: [{ generation: 11 }],
    alerts: [{ text: expect.stringContaining("state.db was missing") }],
  });
  expect((await context.runners.get("main").arrivals.preview()).packet.text).toContain("The tenth.");
  expect(planSpawn(context, undefined, { name: "nova", prompt: "Again." }).firstGeneration).toBe(4);
});

test("an emptied claim is refused, and a garbled daemon.json stops nothing", () => {
  const home = homeThatRan();
  writeFileSync(home.daemonInfo, '{"pid":');
  expect(readDaemonInfo(home)).toBeUndefined();
  writeFileSync(home.claim, "");
  for (const attempt of [() => openContext(ROOT, home), () => assertBelongs(home, "/somewhere")]) {
    expect(attempt).toThrow(/project is empty or missing.*Write the project's path/);
  }
});
