import { isGroup } from "../../config/normalize.ts";
import type { Program } from "../../tmux/script.ts";
import { callOf } from "../calls.ts";
import type { Launch } from "../engine.ts";
import { environmentOf, FOREVER_SECONDS, option, toolTimeoutMs, writeCurlConfig } from "../launch.ts";
import { judge } from "../permissions/judge.ts";
import { writeRules } from "../permissions/rules.ts";
import { programOf } from "../program.ts";
import { CODEX } from "./description.ts";
import { HOOK_SERVER, hookSettings } from "./settings.ts";

/** All of ours goes on the command line, so the user's `config.toml` and login stay as they are. */
export function prepare(launch: Launch): Program {
  const { config, cwd, url, home, fork } = launch;
  const program = programOf(CODEX, config, cwd);
  writeCurlConfig(launch);
  const maySearch = judge(writeRules(launch), callOf("WebSearch", {})) === "allow";
  const server = { bearer_token_env_var: "RELAYGENT_TOKEN", required: true };
  const settings = {
    hooks: hookSettings(launch),
    "features.hooks": true,
    // A model would take Codex's own `sleep` for ours, and a goal of its own would go on past ours.
    "features.sleep_tool": false,
    "features.goals": false,
    // Otherwise an outage never ends the turn, and nobody hears of it.
    "features.unbounded_connection_retries": false,
    // Codex lowers this to its usual point, which the user's own value could have moved before our threshold.
    model_auto_compact_token_limit: 100_000_000,
    // A search runs at the vendor, where no hook sees it.
    ...(!maySearch && { web_search: "disabled" }),
    check_for_update_on_startup: false,
    "mcp_servers.relaygent": {
      ...server,
      url: `${url}/mcp`,
      // The hook before each call has decided already.
      default_tools_approval_mode: "approve",
      tool_timeout_sec: toolTimeoutMs(launch) / 1000,
    },
    [`mcp_servers.${HOOK_SERVER}`]: { ...server, url: `${url}/hook/mcp`, tool_timeout_sec: FOREVER_SECONDS },
  };
  const earlier = launch.resume ? ["resume", launch.conversation] : fork ? ["fork", fork.conversation] : [];
  const argv = [
    program,
    ...earlier,
    ...launch.args,
    // The shared server would outlive the session, and know nothing of these settings.
    "--no-daemon",
    ...option("--cd", cwd),
    ...option("--add-dir", home.kb),
    // Its sandbox cannot start within ours.
    ...option("--sandbox", config.agent.sandbox ? "danger-full-access" : "workspace-write"),
    ...option("--ask-for-approval", "on-request"),
    ...option("--model", launch.model),
    ...Object.entries(settings).flatMap(([key, value]) => ["--config", `${key}=${toml(value)}`]),
    ...option("--", launch.prompt),
  ];
  return { argv, cwd, env: environmentOf(launch) };
}

function toml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(toml).join()}]`;
  if (!isGroup(value)) return JSON.stringify(value);
  const pairs = Object.entries(value).map(([key, each]) => `${JSON.stringify(key)}=${toml(each)}`);
  return `{${pairs.join()}}`;
}
