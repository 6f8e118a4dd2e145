import { labelOf } from "../calls.ts";
import type { Engine } from "../engine.ts";
import { examinePermissions } from "../permissions/rules.ts";
import { examineProgram } from "../program.ts";
import { needs, privatePaths } from "./confined.ts";
import { CODEX } from "./description.ts";
import { readFill, readFirstFill } from "./fill.ts";
import { formatReply, parseSignal } from "./hooks.ts";
import { prepare } from "./launch.ts";
import { look, post, presence } from "./presence.ts";
import { parseLine, subagentTranscripts } from "./transcript.ts";

export const engine: Engine = {
  name: CODEX.name,
  title: CODEX.title,
  lacks: ["adopt", "consult", "quota", "tasks", "prices", "auto", "halt", "exit"],
  replyLimit: 10_000,
  // A session looks at its queue every ten seconds.
  postDelayMs: 10_000,
  startsAtPrompt: true,
  signIn: "sign in there or with `codex login`",
  examine: async (config, cwd) => [await examineProgram(CODEX, config, cwd), examinePermissions(config, cwd, true)],
  prepare,
  needs,
  privatePaths,
  // It compacts at 90% of the model's window, and reports 95% of that window as its own.
  compactionPoint: (_, window) => Math.floor(window * 0.9),
  parseSignal,
  formatReply,
  readFill,
  readFirstFill,
  parseLine,
  labelOf,
  subagentTranscripts,
  presence,
  look,
  post,
};
