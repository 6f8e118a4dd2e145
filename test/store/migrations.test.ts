import { createHash } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Database } from "../../harness/store/database.ts";
import { MIGRATIONS } from "../../harness/store/migrations/index.ts";
import { scratch } from "../support/setup.ts";

/** The SHA-256 of each migration as it was released. A release adds to this list, and never edits it. */
const RELEASED = ["32dac205d51648082f734da4fc86dc55ef3cb118eb022c00cedec73790fc492b"];

test("a released migration never changes", () => {
  const digests = MIGRATIONS.map((sql) => createHash("sha256").update(sql).digest("hex"));
  expect(digests.slice(0, RELEASED.length)).toEqual(RELEASED);
});

function upgraded(fill) {
  const file = join(scratch(), "state.db");
  const old = new Database(file, MIGRATIONS.slice(0, 1));
  fill(old);
  old.close();
  return new Database(file, MIGRATIONS);
}

test("the facts of format 1 get a kind and a subject", () => {
  const facts = {
    intent: ["intent", ""],
    "mail:cursor": ["mail-cursor", ""],
    "telemetry:salt": ["telemetry-salt", ""],
    "chat:slack:directs": ["chat-directs", "slack"],
    "chat:telegram:bot": ["chat-bot", "telegram"],
    "chatter:ada:main": ["chatter", "ada:main"],
    "github-limit:git.example:8443": ["github-limit", "git.example:8443"],
  };
  const db = upgraded((old) => {
    for (const key of Object.keys(facts)) old.run("INSERT INTO facts VALUES (?, ?)", key, JSON.stringify(key));
  });
  expect(Object.values(facts).map(([kind, subject]) => db.recall(kind, subject))).toEqual(Object.keys(facts));
  db.close();
});

test("the messages of format 1 get a kind and a subject, and another node still gets its receipt", () => {
  const uuid = "e06a957f-646f-4ae9-8a40-3213158f390d";
  const rows = [
    { key: "node:attic:2b2b2b2b:7", kind: "node", subject: "attic" },
    { key: `standing:main:pin 1:${uuid}`, kind: "packet-change", subject: "pin 1" },
    { key: "standing:packet:main-1-1", kind: "packet-change", subject: null },
    { key: "conflict:a:b/2026.md:1799173549643", kind: "conflict", subject: "a:b/2026.md" },
    { key: "reminder:12:1799173549643", kind: "reminder", subject: "12" },
    { key: "chat:slack:C1:1.5:9", kind: "chat", subject: null },
    { key: "answer:3", kind: "answer", subject: null },
    { key: "response:3", kind: "response", subject: null },
    { key: "member:3:ended", kind: "member", subject: null },
    { key: "send:chat:1", kind: null, subject: null },
    { key: uuid, kind: null, subject: null },
  ];
  const sql = "INSERT INTO messages (agent, key, sender, body, seal, storedAt) VALUES ('main', ?, 'owner', '', '', 1)";
  const db = upgraded((old) => rows.forEach(({ key }) => old.run(sql, key)));
  expect(db.all("SELECT key, kind, subject FROM messages ORDER BY id")).toEqual(rows);
  db.run("UPDATE messages SET deliveredAt = 2");
  expect(db.all("SELECT node, kind, message FROM node_outbox")).toEqual([
    { node: "attic", kind: "receipt", message: 1 },
  ]);
  db.close();
});

test("a quota that paused an agent in format 1 is known to that agent alone", () => {
  const db = upgraded((old) => {
    old.run(`INSERT INTO agents VALUES ('main', '{"generation":2}'), ('ada', '{"generation":1}')`);
    old.run(`INSERT INTO facts VALUES ('paused-by:main:weekly quota', '"2998622 90%"')`);
  });
  expect(db.all("SELECT state FROM agents ORDER BY name").map(({ state }) => JSON.parse(state).pausedIn)).toEqual([
    undefined,
    { weekly: "2998622 90%" },
  ]);
  db.close();
});

test("an agent of format 1 keeps its fallback and the finish that it returns to", () => {
  const finish = { kind: "finished", reason: "Done.", since: 1, steps: 2 };
  const db = upgraded((old) => {
    old.run("INSERT INTO agents VALUES ('ada', ?)", JSON.stringify({ interlude: null, detour: null }));
    old.run("INSERT INTO agents VALUES ('main', ?)", JSON.stringify({ interlude: finish, detour: "away" }));
  });
  expect(db.all("SELECT state FROM agents ORDER BY name").map(({ state }) => JSON.parse(state))).toEqual([
    { earlierFinish: null, fallbackStage: null },
    { earlierFinish: finish, fallbackStage: "away" },
  ]);
  db.close();
});
