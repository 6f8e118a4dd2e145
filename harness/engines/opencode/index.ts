import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Program } from "../../tmux/script.ts";
import { bridged, brief } from "../bridge/engine.ts";
import type { Engine, Launch } from "../engine.ts";
import { option } from "../launch.ts";
import { parseJson } from "../lines.ts";
import { programOf } from "../program.ts";
import { needs, privatePaths } from "./confined.ts";
import { OPENCODE } from "./description.ts";

/** The most that OpenCode keeps free of the window. */
const RESERVE = 32_000;

export const engine: Engine = {
  ...bridged(OPENCODE, RESERVE),
  lacks: ["adopt", "consult", "quota", "tasks", "auto", "exit"],
  signIn: "type /connect",
  prepare,
  needs,
  privatePaths,
};

/** Settings in this variable are merged over the user's files, and the plugin adds the rest. */
function prepare(launch: Launch): Program {
  const { config, cwd, root, model } = launch;
  const program = programOf(OPENCODE, config, cwd);
  const env = brief(launch);
  const given = env.OPENCODE_CONFIG_CONTENT ?? process.env.OPENCODE_CONFIG_CONTENT ?? "";
  const theirs = parseJson<{ plugin?: unknown[] }>(given) ?? {};
  const plugin = [...(theirs.plugin ?? []), pathToFileURL(join(root, "harness/engines/opencode/plugin.ts")).href];
  // Its snapshots are git repositories, whose settings the user's own sessions would run.
  const confined = config.agent.sandbox && { snapshot: false };
  const settings = { ...theirs, ...(model && { model }), plugin, ...confined, autoupdate: false };
  return {
    argv: [
      program,
      ...launch.args,
      ...option("--model", model),
      ...option("--session", launch.resume ? launch.conversation : null),
    ],
    cwd,
    env: { ...env, OPENCODE_CONFIG_CONTENT: JSON.stringify(settings), RELAYGENT_OPENCODE_CONFIG: given },
    // It would turn our plugin off, and the permissions with it.
    unset: ["OPENCODE_PURE"],
  };
}
