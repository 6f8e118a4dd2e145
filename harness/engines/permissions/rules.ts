import { join } from "node:path";
import type { Config } from "../../config/schema.ts";
import { readText } from "../../lib/files.ts";
import { permissionsFor } from "../claude-code/permissions.ts";
import { configFolder, type Settings, userSettings } from "../claude-code/user-settings.ts";
import type { Finding, Launch } from "../engine.ts";
import { sessionFile } from "../launch.ts";

/** An agent's permissions, in Claude Code's notation, for the engines that do not know it. */
export interface Rules {
  mode: string;
  cwd: string;
  allow: string[];
  ask: string[];
  deny: string[];
  /** The owner has Claude Code run commands in a sandbox, so no rule lets one run outside any. */
  sandbox: boolean;
}

export function writeRules(launch: Launch): Rules {
  const { config, cwd, readOnly } = launch;
  const others = settingsFor(config, cwd);
  const { allow, deny, gated } = permissionsFor(launch, others);
  const theirs = (kind: "allow" | "deny" | "ask"): string[] => others.flatMap((each) => each.permissions?.[kind] ?? []);
  const rules: Rules = {
    mode: readOnly ? "dontAsk" : modeOf(config, others),
    cwd,
    allow: [...allow, ...(readOnly ? [] : theirs("allow"))],
    ask: [...gated, ...theirs("ask")],
    deny: [...deny, ...theirs("deny")],
    sandbox: others.some((each) => each.sandbox?.enabled),
  };
  sessionFile(launch, "rules.json", JSON.stringify(rules));
  return rules;
}

export function readRules(folder: string): Rules {
  return JSON.parse(readText(join(folder, "rules.json")) ?? "") as Rules;
}

/** The settings for a fallback from an engine that has no `auto` mode, so that the one which takes over gains none. */
export function withoutAuto(config: Config, cwd: string): Config {
  const mode = modeOf(config, settingsFor(config, cwd)) as Config["agent"]["permission_mode"];
  return { ...config, agent: { ...config.agent, permission_mode: mode === "auto" ? "acceptEdits" : mode } };
}

/** The line in `doctor`. An engine with a sandbox runs commands there in `auto` mode. */
export function examinePermissions(config: Config, cwd: string, hasSandbox: boolean): Finding {
  const mode = modeOf(config, settingsFor(config, cwd));
  const finding = (level: Finding["level"], text: string): Finding => ({ name: "Permissions", level, text });
  const waits = "waits for `relaygent approve`";
  if (mode === "bypassPermissions") return finding("ok", mode);
  if (mode === "auto" && hasSandbox) return finding("ok", `commands run in its sandbox; leaving it ${waits}`);
  const others = mode === "dontAsk" ? "is denied" : waits;
  return config.agent.allow.length
    ? finding("ok", `${mode}; what is not allowed ${others}`)
    : finding(
        "warn",
        `agent.allow is empty, so a command that does more than read ${others}. Add [Bash] or narrower rules.`,
      );
}

/** Claude Code asks before it trusts a project's own settings. Nobody asks here, so those can only take away. */
function settingsFor(config: Config, cwd: string): Settings[] {
  const files = userSettings(cwd).map(({ path, managed, settings = {} }): Settings => {
    const { deny, ask, defaultMode } = settings.permissions ?? {};
    const narrower = /^(plan|dontAsk|manual|default)$/.test(defaultMode ?? "") ? defaultMode : undefined;
    const isOwners = managed || path === join(configFolder(), "settings.json");
    return isOwners ? settings : { sandbox: settings.sandbox, permissions: { deny, ask, defaultMode: narrower } };
  });
  return [...files, config.agent.settings as Settings];
}

function modeOf({ agent }: Config, settings: Settings[]): string {
  const theirs = settings.findLast((each) => each.permissions?.defaultMode)?.permissions?.defaultMode;
  return agent.permission_mode ?? theirs ?? "auto";
}
