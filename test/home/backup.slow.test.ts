import { readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { loadConfig } from "../../harness/config/load.ts";
import { openContext } from "../../harness/daemon/context.ts";
import { backUp, restore } from "../../harness/home/backup.ts";
import { homeAt } from "../../harness/home/layout.ts";
import { newAgent } from "../../harness/relay/lifecycle/agent.ts";
import { gitIn } from "../support/git.ts";
import { ROOT } from "../support/rig.ts";
import { openHome, put, scratch } from "../support/setup.ts";

const CONFIG = `
memory: { remote: "https://me:in-the-address@127.0.0.1:9/notes.git" }
mail: { password: 31415926 }
irc: { tls_key: key.pem }
spawn: { env: { DEPLOY_KEY: in-a-variable, MAX_THINKING_TOKENS: "8000" } }
`;

test("a backup without secrets holds no credential however it is written, and loses nothing else", async () => {
  const { home, verb } = openHome({ "config.yaml": CONFIG, "outbox/1.eml": "A mail that waits for approval." });
  await verb("pin", { text: "Use me:in-the-address, 31415926 and in-a-variable, on port 8000." });
  const [file, copy] = [join(scratch(), "backup.tar.gz"), homeAt(scratch())];
  await backUp(home, file, false);
  await restore(file, copy, scratch(), false);

  const holders = async (pattern: string) =>
    (await execa("grep", ["-rlE", pattern, copy.root], { reject: false })).stdout;
  expect(await holders("in-the-address|31415926|in-a-variable")).toBe("");
  expect(await holders("on port 8000")).toBe(copy.database);
  expect(readFileSync(join(copy.outbox, "1.eml"), "utf8")).toContain("waits for approval");
  expect(loadConfig(copy.config)).toMatchObject({
    memory: { remote: "https://127.0.0.1:9/notes.git" },
    irc: { tls_key: "key.pem" },
    spawn: { env: { MAX_THINKING_TOKENS: "8000" } },
  });
});

test("a password in a remote's address is masked like any other", () => {
  expect(openHome({ "config.yaml": CONFIG }).secrets.mask("at me:in-the-address@host")).toBe(
    "at [secret:memory.remote]@host",
  );
});

async function backedUp(home) {
  const [file, copy] = [join(scratch(), "backup.tar.gz"), homeAt(scratch())];
  const said = (await backUp(home, file, false)).join("\n");
  await restore(file, copy, scratch(), false);
  return { copy, said };
}

test("secrets that are also JSON, settings or our own words leave a home that opens as it was", async () => {
  const config = "relay: { keep_going: true }\ndaemon: { port: 1234 }\nagent: { engine: codex }\n";
  const { home, db, secrets, verb, kb } = openHome({
    "config.yaml": config,
    "kb/data.json": '{"on": true, "a": "true"}',
  });
  const agent = { ...newAgent("main"), generation: 1234, stopped: true, pause: { by: "owner", reason: "" } };
  db.run("INSERT OR REPLACE INTO agents VALUES ('main', ?)", JSON.stringify(agent));
  db.remember("home-id", "ab1234cd");
  await verb("pin", { text: "The PIN is 1234." });
  await kb.commit("First");
  for (const [at, value] of [
    "true",
    "null",
    "main",
    "1234",
    '"',
    '":"',
    '","n',
    "owner",
    "codex",
    "name",
    "secret",
  ].entries()) {
    secrets.set(`S${at}`, value);
  }
  const { copy, said } = await backedUp(home);
  const restored = openContext(ROOT, copy);
  expect([restored.runners.get("main").agent, restored.db.recall("home-id")]).toEqual([agent, "ab1234cd"]);
  expect(restored.config).toMatchObject({
    relay: { keep_going: true },
    daemon: { port: 1234 },
    agent: { engine: "codex" },
  });
  expect(restored.db.value("SELECT text FROM pins")).toBe("The PIN is [secret:S3].");
  expect(JSON.parse(readFileSync(join(copy.kb, "data.json"), "utf8"))).toEqual({ on: true, a: "[secret:S0]" });
  expect(said).toMatch(/are not masked: S4, S5\.\n.*stay where they are one: .*S3/);
});

test("a value that was kept before it became a secret is nowhere in a backup, which says what it left out", async () => {
  const value = "Hunter2-é";
  const { home, secrets, kb, db, events } = openHome({
    "config.yaml": `# ${value}\nspawn: { env: { DB: "x ${value}" } }`,
    "kb/old.md": `It is ${value}.`,
    "kb/wide.md": Buffer.from(`\ufeffIt is ${value}.`, "utf16le"),
    "kb/keys.bin": `\0${value}`,
    [`kb/named ${value}.md`]: "Named.",
  });
  await kb.commit(`Note ${value}`);
  gitIn(home.kb)("tag", "-a", "-m", value, "v1");
  put(home.kb, { "old.md": "It is gone." });
  await kb.commit("Second");
  gitIn(home.kb)("checkout", "--detach");
  events.add({ agent: "main", generation: 1 }, "said", { text: value });
  db.run(
    "INSERT INTO questions (agent, kind, text, options, askedAt) VALUES ('main', 'ask', '?', ?, 0)",
    JSON.stringify([value]),
  );
  db.run(
    "INSERT INTO reminders (agent, origin, text, zone, task) VALUES ('main', 'task', ?, 'UTC', ?)",
    value,
    `${value.toLowerCase()} noon`,
  );
  const elsewhere = join(scratch(), "kb");
  renameSync(home.kb, elsewhere);
  symlinkSync(elsewhere, home.kb);
  secrets.set("DB", value);
  const { copy, said } = await backedUp(home);
  const git = gitIn(copy.kb);
  const files = (await execa("sh", ["-c", "find .; find . -type f -exec cat {} +"], { cwd: copy.root })).stdout;
  expect(`${files}${git("cat-file", "--batch-all-objects", "--batch")}`.replaceAll("\0", "")).not.toMatch(/hunter2/i);
  expect([git("log", "--format=%s"), git("show", "HEAD~:old.md")]).toEqual([
    "Second\nNote [secret:DB]",
    "It is [secret:DB].",
  ]);
  expect(readFileSync(join(copy.kb, "wide.md"), "utf16le")).toBe("\ufeffIt is [secret:DB].");
  expect(said).toMatch(/again: DB\..*kb\/keys\.bin.*history held secrets/s);
  expect(gitIn(home.kb)("show", "HEAD~:old.md")).toContain(value);
});

test("a history with no secret keeps its commits, and a broken secrets.json refuses the backup", async () => {
  const { home, kb } = openHome();
  await kb.commit("First");
  const { copy, said } = await backedUp(home);
  expect([gitIn(copy.kb)("rev-parse", "HEAD"), /history/.test(said)]).toEqual([
    gitIn(home.kb)("rev-parse", "HEAD"),
    false,
  ]);
  put(home.root, { "secrets.json": '{"A": "first-value",' });
  await expect(backedUp(home)).rejects.toThrow("is not a JSON object");
});
