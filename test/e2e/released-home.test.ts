import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Database } from "../../harness/store/database.ts";
import { ROOT } from "../support/rig.ts";
import { setUp } from "../support/setup.ts";
import { until } from "../support/wait.ts";

/**
 * Release 0.1.0 made this home with Claude Code on the scripted model. The database is an SQL dump, in which `@ROOT@`
 * stands for the scratch folder, and the repositories are `git fast-export` streams. Never edit it to suit new code.
 */
const FIXTURE = join(ROOT, "test/fixtures/home-0.1.0");

async function releasedHome() {
  const rig = await setUp();
  cpSync(join(FIXTURE, "home"), rig.home, { recursive: true });
  rig.write(join(rig.home, "project"), `${rig.project}\n`);
  const db = new Database(join(rig.home, "state.db"), []);
  db.exec(rig.read(join(FIXTURE, "state.sql")).replaceAll("@ROOT@", rig.root));
  db.close();
  for (const [name, cwd] of Object.entries({ kb: rig.kb, project: rig.project })) {
    mkdirSync(cwd, { recursive: true });
    rig.git(cwd, "init", "-b", "main");
    execFileSync("git", ["fast-import", "--quiet"], {
      cwd,
      env: rig.env,
      input: readFileSync(join(FIXTURE, `${name}.fast-export`)),
    });
    rig.git(cwd, "reset", "--hard");
  }
  return rig;
}

test("a home of release 0.1.0 opens whole, and its agent goes on", async () => {
  const rig = await releasedHome();
  // Read before the start: Claude Code has no transcript to resume here, so the relay soon hands off.
  const history = await rig.json("history");
  expect(JSON.parse((await rig.run(["status", "--json"])).stdout).agents[0]).toMatchObject({
    generation: 3,
    unread: 1,
  });
  await rig.cli("start");
  expect(await rig.reach("paused")).toMatchObject({ reason: "paused by the owner" });
  expect(await rig.api("intent")).toMatchObject({ text: "# Intent\n\nBuild the boat.\n", held: null });
  expect(await rig.api("pins")).toMatchObject([{ id: 1, text: "Never use nails." }]);
  expect((await rig.api("inbox")).filter(({ sender }) => sender === "owner")).toMatchObject([
    { text: "How long is the mast?", receipt: "answered", answer: "Answer 5." },
    { text: "Paint it blue.", receipt: "stored" },
  ]);
  expect(await rig.api("reminders")).toMatchObject([
    { text: "Varnish the deck.", due: expect.stringContaining("2099") },
  ]);
  expect((await rig.api("secrets_get", { name: "harbour" })).value).toBe("open-sesame-42");
  expect((await rig.api("diff", { generation: 1 })).diff).toContain("+oak keel");
  expect(rig.git(rig.project, "for-each-ref", "refs/relaygent")).toBe("");
  rig.git(rig.project, "gc", "--prune=now");
  const { folder } = await rig.api("rewind", { generation: 1 });
  expect(rig.git(folder, "grep", "--untracked", "oak keel")).toContain("oak keel");

  expect(history.map(({ generation, author }) => [generation, author])).toEqual([
    [1, "agent"],
    [2, "agent"],
    [3, null],
  ]);
  expect(history[0]).toMatchObject({ note: "Mind the tide.", letter: expect.stringContaining("Carry on.") });
  expect(rig.read(history[1].letterPath)).toBe(history[1].letter);
  expect((await rig.api("generation", { generation: 2 })).packet).toContain("Mind the tide.");
  expect((await rig.api("usage", { since: "all" })).total).toMatchObject({
    messages: 17,
    cost: expect.closeTo(0.111, 3),
  });
  expect((await rig.api("list", { all: true }))[1]).toMatchObject({
    name: "nova",
    task: "Sew the sail.",
    reason: "ended by the owner",
  });
  expect(await rig.api("history", { agent: "nova" })).toHaveLength(1);
  expect((await rig.api("kb_log")).length).toBeGreaterThanOrEqual(3);
  for (const [query, kind] of Object.entries({ seasoned: "said", halyard: "note", mast: "message" })) {
    await until(async () => (await rig.api("search", { query })).hits.some((hit) => hit.kind === kind), query);
  }

  await rig.cli("resume");
  expect((await rig.heard("Paint it blue.")).news).toContain("Never use nails.");
});
