import type { Program } from "../../tmux/script.ts";
import type { Launch } from "../engine.ts";
import { environmentOf, option, sessionFile, toolTimeoutMs, writeCurlConfig } from "../launch.ts";
import { writePlanningRules } from "../planning.ts";
import { programOf } from "../program.ts";
import { planningRules } from "./plan-mode.ts";
import { CLAUDE, SESSION_MARKERS } from "./program.ts";
import { launchSettings } from "./settings.ts";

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
