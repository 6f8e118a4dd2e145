import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Config } from "../../config/schema.ts";
import type { Finding } from "../engine.ts";
import { examineProgram } from "../program.ts";
import { CLAUDE } from "./description.ts";
import { defaultMode } from "./plan-mode.ts";
import { barToHttpHooks, configFolder, readState, type State, settingsOf, userSettings } from "./user-settings.ts";

const SWITCHES = {
  CLAUDE_CODE_SIMPLE: ["fail", "turns off the hooks that the relay needs"],
  CLAUDE_CODE_SAFE_MODE: ["fail", "turns off the hooks that the relay needs"],
  CLAUDE_CODE_SKIP_PROMPT_HISTORY: ["fail", "turns off the transcript that the meter reads"],
  DISABLE_COMPACT: ["warn", "turns off compaction, the last net below the hard stop"],
} as const;

/** Whether Claude Code can be run here as the relay needs. It changes nothing. */
export async function examine(config: Config, cwd: string): Promise<Finding[]> {
  const files = userSettings(cwd);
  const settings = settingsOf(config, cwd);
  const env: NodeJS.ProcessEnv = Object.assign({}, process.env, config.spawn.env, ...settings.map((each) => each.env));
  const state = readState();
  const hasCredential = Object.keys(env).some(
    (name) => env[name] && /^(ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_(OAUTH_TOKEN|USE_\w+))$/.test(name),
  );
  const stored = state.oauthAccount || state.primaryApiKey || existsSync(join(configFolder(), ".credentials.json"));
  const signedIn =
    state.hasCompletedOnboarding && (hasCredential || stored || settings.some((each) => each.apiKeyHelper));
  const atTerminal = "Run `relaygent start` in a terminal, and Claude Code will ask.";

  const obstacles = files.flatMap(({ path, managed, settings: given }): Finding[] => {
    const finding = (level: Finding["level"], text: string): Finding[] => [
      { name: "Claude Code settings", level, text: `${path} ${text}` },
    ];
    if (!given) return finding("warn", "is not valid JSON, so Claude Code will stop at a dialog. Correct it.");
    const exempt = given.env?.no_proxy ?? given.env?.NO_PROXY;
    if (managed && exempt !== undefined && !/^\*$|127\.0\.0\.1/.test(exempt)) {
      return finding("warn", "sets NO_PROXY without 127.0.0.1, so a proxy may get our calls. Ask its administrator.");
    }
    const forbidsHooks = managed && (given.disableAllHooks || given.allowManagedHooksOnly);
    return forbidsHooks ? finding("fail", "forbids our hooks. Ask its administrator.") : [];
  });
  const bar = barToHttpHooks(settings);
  if (bar) {
    obstacles.push({
      name: "Claude Code settings",
      level: "ok",
      text: `${bar} keeps HTTP hooks out, so shell scripts are used`,
    });
  }
  for (const [variable, [level, effect]] of Object.entries(SWITCHES)) {
    if (/^(1|true|yes|on)$/i.test(env[variable] ?? "")) {
      obstacles.push({ name: "Claude Code settings", level, text: `${variable} ${effect}. Unset it.` });
    }
  }
  const mode = config.agent.permission_mode ?? defaultMode(settings);
  return [
    await examineProgram(CLAUDE, config, cwd),
    {
      name: "Login",
      ...(signedIn ? { level: "ok", text: "found" } : { level: "warn", text: `None was found. ${atTerminal}` }),
    },
    {
      name: "Folder trust",
      ...(isTrusted(state, cwd)
        ? { level: "ok", text: cwd }
        : { level: "warn", text: `${cwd} is not trusted yet. ${atTerminal}` }),
    },
    { name: "Permissions", ...permissions(mode, config, env) },
    ...(obstacles.length
      ? obstacles
      : [{ name: "Claude Code settings", level: "ok", text: "nothing is in the relay's way" } as const]),
  ];
}

/** Trust reaches down from a parent, but not into a repository. */
function isTrusted(state: State, folder: string): boolean {
  if (state.projects?.[folder]?.hasTrustDialogAccepted) return true;
  return folder !== dirname(folder) && !existsSync(join(folder, ".git")) && isTrusted(state, dirname(folder));
}

function permissions(mode: string, { agent }: Config, env: NodeJS.ProcessEnv): Omit<Finding, "name"> {
  if (mode === "bypassPermissions" && process.getuid?.() === 0 && !env.IS_SANDBOX) {
    return {
      level: "fail",
      text: "Claude Code refuses bypassPermissions as root. Run as another user, or set agent.permission_mode to dontAsk with agent.allow.",
    };
  }
  if (mode === "dontAsk" && !agent.allow.length) {
    return { level: "warn", text: "dontAsk denies all that is not allowed, and agent.allow is empty." };
  }
  const asks = ["manual", "default", "acceptEdits", "plan"].includes(mode);
  return { level: "ok", text: asks ? `${mode}; what is not allowed waits for \`relaygent approve\`` : mode };
}
