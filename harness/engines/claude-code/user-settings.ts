import { homedir } from "node:os";
import { join } from "node:path";
import type { Config } from "../../config/schema.ts";
import { readText } from "../../lib/files.ts";

/** The part of Claude Code's settings that matters to the relay. */
export interface Settings {
  env?: Record<string, string>;
  statusLine?: { command?: string };
  permissions?: { allow?: string[]; deny?: string[]; ask?: string[]; defaultMode?: string };
  disableAllHooks?: boolean;
  allowManagedHooksOnly?: boolean;
  allowedHttpHookUrls?: string[];
  apiKeyHelper?: string;
  sandbox?: { enabled?: boolean };
}

interface SettingsFile {
  path: string;
  managed: boolean;
  /** Undefined when the file is not valid JSON. */
  settings: Settings | undefined;
}

/** What Claude Code keeps of its login and its dialogs. */
export interface State {
  hasCompletedOnboarding?: boolean;
  oauthAccount?: unknown;
  primaryApiKey?: unknown;
  customApiKeyResponses?: { approved?: string[] };
  projects?: Record<string, { hasTrustDialogAccepted?: boolean }>;
}

export function readState(): State {
  return readJson<State>(join(process.env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json")) ?? {};
}

export function configFolder(): string {
  return process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude");
}

/** The settings files that exist, weakest first. We only ever read them. */
export function userSettings(cwd: string): SettingsFile[] {
  const system = process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";
  const managed = join(system, "managed-settings.json");
  const paths = [
    join(configFolder(), "settings.json"),
    join(cwd, ".claude/settings.json"),
    join(cwd, ".claude/settings.local.json"),
    managed,
  ];
  return paths.flatMap((path) => {
    const settings = readJson<Settings>(path);
    return settings === null ? [] : [{ path, managed: path === managed, settings }];
  });
}

/** All that the user wrote, weakest first: their files, then `agent.settings`. */
export function settingsOf(config: Config, cwd: string): Settings[] {
  return [...userSettings(cwd).map(({ settings }) => settings ?? {}), config.agent.settings as Settings];
}

/** Why no HTTP hook would reach the daemon, if that can be told from these settings, weakest first. */
export function barToHttpHooks(settings: Settings[]): string | undefined {
  if (settings.findLast(({ sandbox }) => sandbox?.enabled !== undefined)?.sandbox?.enabled) return "The sandbox";
  const lists = settings.flatMap(({ allowedHttpHookUrls: urls }) => (urls ? [urls] : []));
  const admitsUs = (url: string): boolean => /^(\*|http:\/\/(\*|127\.0\.0\.1:\*))/.test(url);
  return lists.some((urls) => !urls.some(admitsUs)) ? "allowedHttpHookUrls" : undefined;
}

/** Null when there is no such file, undefined when it cannot be read. */
export function readJson<Shape>(path: string): Shape | null | undefined {
  try {
    return JSON.parse(readText(path) ?? "null") as Shape | null;
  } catch {
    return undefined;
  }
}
