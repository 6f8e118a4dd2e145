import type { Program } from "../../tmux/script.ts";
import type { Launch } from "../engine.ts";
import { environmentOf, option, sessionFile, toolTimeoutMs, writeCurlConfig } from "../launch.ts";
import { writePlanningRules } from "../planning.ts";
import { programOf } from "../program.ts";
import { CLAUDE } from "./description.ts";
import { planningRules } from "./plan-mode.ts";
import { launchSettings } from "./settings.ts";

/** Set by a Claude Code that started us. Inherited, they make a session think it is a child, and write no transcript. */
export const SESSION_MARKERS = [
  "CLAUDECODE",
  "CLAUDE_PID",
  "CLAUDE_PROJECT_DIR",
  "CLAUDE_ENV_FILE",
  "CLAUDE_CODE_CHILD_SESSION",
  "CLAUDE_CODE_ENTRYPOINT",
  "CLAUDE_CODE_SESSION_ID",
  "CLAUDE_CODE_SESSION_KIND",
  "CLAUDE_CODE_SESSION_ATTENDED",
  "CLAUDE_CODE_MESSAGING_SOCKET",
  "CLAUDE_CODE_MESSAGING_TOKEN",
  "CLAUDE_CODE_SSE_PORT",
];

export function prepare(launch: Launch): Program {
  const { config, cwd, url, token } = launch;
  const file = (name: string, content: string): string => sessionFile(launch, name, content);
  const authorization = `Bearer ${token}`;
  writeCurlConfig(launch);
  writePlanningRules(launch, planningRules(launch));
  const server = { type: "http", url: `${url}/mcp`, headers: { authorization }, timeout: toolTimeoutMs(launch) };
  const argv = [
    programOf(CLAUDE, config, cwd),
    ...launch.args,
    ...(launch.fork ? ["--resume", launch.fork.transcript, "--fork-session"] : []),
    ...(launch.readOnly ? ["--strict-mcp-config"] : []),
    ...option(launch.resume ? "--resume" : "--session-id", launch.conversation),
    ...option("--name", launch.name),
    ...option("--model", launch.model),
    ...option("--permission-mode", launch.readOnly ? "dontAsk" : config.agent.permission_mode),
    ...option("--settings", file("settings.json", JSON.stringify(launchSettings(launch)))),
    ...option("--append-system-prompt-file", file("system.md", launch.systemPrompt)),
    ...option("--mcp-config", file("mcp.json", JSON.stringify({ mcpServers: { relaygent: server } }))),
    ...option("--", launch.prompt),
  ];
  return { argv, cwd, env: environmentOf(launch), unset: SESSION_MARKERS };
}
