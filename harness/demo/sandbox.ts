import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface Sandbox {
  root: string;
  project: string;
  /** Relaygent's home. */
  home: string;
  claudeConfig: string;
  /** Built from nothing, so that no real account, key or setting can reach the agent. */
  env: Record<string, string>;
  remove(): void;
}

export interface SandboxOptions {
  modelUrl: string;
  claude: string;
  /** The scratch folder's name starts with this. */
  prefix?: string;
  trusted?: boolean;
}

/** A scratch user with a scratch project, whose Claude Code talks to the scripted model. */
export function createSandbox({ modelUrl, claude, prefix = "relaygent-", trusted = true }: SandboxOptions): Sandbox {
  const root = realpathSync(mkdtempSync(join(tmpdir(), prefix)));
  const [project, user, bin] = [join(root, "project"), join(root, "user"), join(root, "bin")];
  const claudeConfig = join(user, ".claude");
  const home = join(root, "home");
  for (const folder of [project, claudeConfig, bin, home]) mkdirSync(folder, { recursive: true });
  symlinkSync(claude, join(bin, "claude"));
  const key = "sk-ant-scripted-model-no-account";
  const state = {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: [key.slice(-20)], rejected: [] },
    projects: trusted ? { [project]: { hasTrustDialogAccepted: true } } : {},
  };
  writeFileSync(join(claudeConfig, ".claude.json"), JSON.stringify(state));
  const env = {
    PATH: `${bin}:${process.env.PATH}`,
    HOME: user,
    LANG: "C.UTF-8",
    SHELL: "/bin/bash",
    TERM: "xterm-256color",
    RELAYGENT_HOME: home,
    CLAUDE_CONFIG_DIR: claudeConfig,
    ANTHROPIC_API_KEY: key,
    ANTHROPIC_BASE_URL: modelUrl,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
  };
  const remove = (): void => rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  return { root, project, home, claudeConfig, env, remove };
}
