import { existsSync, statfsSync, statSync } from "node:fs";
import { join } from "node:path";
import { loadConfig, parseConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { checkRelease } from "../daemon/releases.ts";
import type { Finding } from "../engines/engine.ts";
import { type Home, realFolder } from "../home/layout.ts";
import { isExecutable } from "../lib/environment.ts";
import { messageOf } from "../lib/errors.ts";
import { readText } from "../lib/files.ts";
import { git } from "../lib/git.ts";
import { isLoopback } from "../lib/network.ts";
import { OWNER_HOOKS } from "../relay/owner-hooks.ts";
import { openState } from "../store/state.ts";
import { Tmux } from "../tmux/tmux.ts";
import { fallbacks, prerequisites, sandbox } from "./checks.ts";
import { Client } from "./client.ts";
import type { Kit } from "./kit.ts";
import { projectHome } from "./locate.ts";
import { paint, table } from "./output.ts";
import { checkService } from "./service-login.ts";

const LOW_DISK_BYTES = 500 << 20;
const MARKS = { ok: ["green", "ok"], warn: ["yellow", "warn"], fail: ["red", "FAIL"] } as const;

export async function doctor(kit: Kit): Promise<void> {
  const { home, project } = projectHome(kit.options.project);
  let config = parseConfig("", home.config, {});
  let cwd = project;
  const settings = await attempt("Config", () => {
    config = loadConfig(home.config);
    cwd = realFolder(config.agent.cwd ?? ".", project);
    return existsSync(home.config) ? home.config : "defaults";
  });
  const checks = [
    { name: "Node.js", level: "ok", text: process.versions.node } as Finding,
    ...(await prerequisites(config, cwd)),
    ...(await fallbacks(config, cwd)),
    ...(await sandbox(kit.root, home, config)),
    settings,
    ...cautions(config, home),
    ...(await checkRelease(kit.root, config)),
    ...(await checkService(home)),
    ...(existsSync(home.database) ? await stored(new Client(kit.root, home)) : []),
  ];
  const ok = checks.every(({ level }) => level !== "fail");
  await kit.print({ ok, checks }, () =>
    table(checks.map(({ name, level, text }) => [paint(MARKS[level][0], MARKS[level][1]), name, text])),
  );
  if (!ok) process.exitCode = 1;
}

function cautions(config: Config, home: Home): Finding[] {
  const hooks = OWNER_HOOKS.map((name) => join(home.hooks, name)).filter(
    (file) => existsSync(file) && !isExecutable(file),
  );
  const exposed = !isLoopback(config.daemon.host);
  const warnings = [
    ...(exposed
      ? [["Config", `daemon.host is ${config.daemon.host}, so the token crosses the network unencrypted.`]]
      : []),
    ...hooks.map((file) => ["Hooks", `${file} is skipped. Run \`chmod +x\` on it.`]),
  ];
  return warnings.map(([name = "", text = ""]) => ({ name, level: "warn", text }));
}

async function stored(client: Client): Promise<Finding[]> {
  const { home } = client;
  const { bavail, bsize } = statfsSync(home.root);
  let failure = readText(home.failure);
  const reply = await client.ask("status", {}).catch((error: unknown) => void (failure = messageOf(error)));
  const status = reply?.result;
  const upgraded = status && (await new Tmux(home).versionProblem().catch(messageOf));
  const down = {
    level: failure ? "fail" : "warn",
    text: failure ?? "It is not running. Run `relaygent start`.",
  } as const;
  return [
    await attempt("Home", () => {
      if (statSync(home.root).mode & 0o077) throw new Error(`Others can read ${home.root}. Run \`chmod 700\` on it.`);
      return home.root;
    }),
    {
      name: "Disk",
      level: bavail * bsize < LOW_DISK_BYTES ? "warn" : "ok",
      text: `${((bavail * bsize) / 2 ** 30).toFixed(1)} GB free`,
    },
    await attempt("Database", () => {
      if (!existsSync(home.database)) return "none yet; `relaygent start` makes one";
      const db = openState(home);
      const verdict = db.value<string>("PRAGMA quick_check(1)");
      db.close();
      if (verdict !== "ok") throw new Error(`${home.database} is damaged (${verdict}). Use \`relaygent restore\`.`);
      return "intact";
    }),
    await attempt("Knowledge base", async () => {
      const check = ["fsck", "--connectivity-only", "--no-dangling"];
      if (existsSync(join(home.kb, ".git"))) await git(home.kb, check, { scope: "own" });
      return home.kb;
    }),
    { name: "Daemon", ...(status ? { level: "ok", text: status.daemon?.url ?? "" } : down) },
    ...(upgraded ? [{ name: "tmux", level: "warn", text: upgraded } as const] : []),
    ...(status?.parts ?? []).filter(({ name }) => name !== "Release"),
    ...(status?.alerts ?? []).map(
      ({ text }): Finding => ({ name: "Alert", level: "warn", text: text.split("\n")[0] ?? "" }),
    ),
  ];
}

async function attempt(name: string, check: () => string | Promise<string>): Promise<Finding> {
  try {
    return { name, level: "ok", text: await check() };
  } catch (error) {
    return { name, level: "fail", text: messageOf(error) };
  }
}
