import { join } from "node:path";
import type { Program } from "../../tmux/script.ts";
import { bridged, brief } from "../bridge/engine.ts";
import type { Engine, Launch } from "../engine.ts";
import { option } from "../launch.ts";
import { programOf } from "../program.ts";
import { needs, privatePaths } from "./confined.ts";
import { PI } from "./description.ts";

/** What pi keeps free of the window, unless the user has set another amount. */
const RESERVE = 16_384;

export const engine: Engine = {
  ...bridged(PI, RESERVE),
  lacks: ["adopt", "consult", "quota", "auto", "exit"],
  signIn: "type /login",
  prepare,
  needs,
  privatePaths,
};

function prepare(launch: Launch): Program {
  const { config, cwd, root, resume, conversation, fork } = launch;
  const argv = [
    programOf(PI, config, cwd),
    ...launch.args,
    ...option("--session", resume ? conversation : null),
    ...option("--fork", fork?.conversation),
    ...option("--model", launch.model),
    ...option("--extension", join(root, "harness/engines/pi/extension.ts")),
  ];
  return { argv, cwd, env: brief(launch) };
}
