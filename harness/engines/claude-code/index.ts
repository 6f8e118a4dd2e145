import { labelOf } from "../calls.ts";
import type { Engine } from "../engine.ts";
import { needs, privatePaths } from "./confined.ts";
import { consult } from "./consult.ts";
import { CLAUDE } from "./description.ts";
import { examine } from "./doctor.ts";
import { readFill, readFirstFill } from "./fill.ts";
import { formatReply, parseSignal } from "./hooks.ts";
import { prepare } from "./launch.ts";
import { look, post, presence } from "./presence.ts";
import { compactionPoint } from "./settings.ts";
import { findConversation, parseLine, subagentTranscripts } from "./transcript.ts";

export const engine: Engine = {
  name: CLAUDE.name,
  title: CLAUDE.title,
  lacks: [],
  replyLimit: 10_000,
  postDelayMs: 0,
  usesHttpHooks: true,
  signIn: "type /login",
  examine,
  prepare,
  needs,
  privatePaths,
  compactionPoint,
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
  findConversation,
  consult,
};
