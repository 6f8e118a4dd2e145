import { existsSync } from "node:fs";
import { join } from "node:path";
import { credentialsOf, hideCredentials } from "../config/credentials.ts";
import { loadConfig, parseConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import type { Home } from "../home/layout.ts";
import { Alerts } from "../inbox/alerts.ts";
import { messageOf } from "../lib/errors.ts";
import { readText, writeAtomic } from "../lib/files.ts";
import { turns } from "../lib/turns.ts";
import type { Context } from "../verbs/verb.ts";

/** Has everything that runs follow the settings, now and after each change. No optional part waits for another. */
export function followSettings(context: Context): void {
  const { parts, alerts, runners, changes, log, kb, watches, router } = context;
  const queues = Object.entries(parts).map(([name, part]) => ({ key: `part:${name}` as const, part, inTurn: turns() }));
  let { remote } = context.config.memory;
  const follow = (): void => {
    for (const { key, part, inTurn } of queues) {
      inTurn(() => part.sync()).then(
        () => alerts.clear(key),
        (error: unknown) => alerts.raise(key, messageOf(error)),
      );
    }
    alerts.set("routing", router.warnings().join("\n"));
    watches.schedule();
  };
  changes.on("settings", () => {
    log.info("settings reloaded");
    if (remote !== context.config.memory.remote) void kb.commit("Update notes");
    remote = context.config.memory.remote;
    for (const runner of runners.values()) runner.dispatch({ type: "tick" });
    follow();
  });
  follow();
}

/** The settings in force. Their credentials are masked and kept from agents from here on. */
export function readSettings({ home, alerts, secrets }: Pick<Context, "home" | "alerts" | "secrets">): Config {
  const config = lastGoodSettings(home, alerts);
  secrets.protect(credentialsOf(config));
  hideCredentials(config);
  return config;
}

/** The file's settings; or, while it is broken, the last ones that were good, also across a restart. */
function lastGoodSettings(home: Home, alerts: Alerts): Config {
  const lastGood = join(home.run, "last-good-config.yaml");
  try {
    const config = loadConfig(home.config);
    const source = readText(home.config) ?? "";
    if (source !== readText(lastGood)) writeAtomic(lastGood, source);
    alerts.clear("config");
    return config;
  } catch (error) {
    if (!existsSync(lastGood)) throw error;
    alerts.raise("config", `${messageOf(error)}\nThe last good settings stay in force.`);
    return parseConfig(readText(lastGood) ?? "", lastGood, process.env);
  }
}
