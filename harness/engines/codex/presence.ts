import { existsSync } from "node:fs";
import { execa } from "execa";
import type { Screen } from "../../tmux/tmux.ts";
import type { Engine } from "../engine.ts";
import { findLast } from "../lines.ts";
import { asSession, programOf } from "../program.ts";
import { CODEX } from "./description.ts";
import { type Row, rowWith } from "./rows.ts";

/** Only a turn that ended well is certain: Codex does not say when it waits at a dialog. */
export const presence: Engine["presence"] = (_, session) => {
  if (!session?.transcript || !existsSync(session.transcript)) return undefined;
  const last = findLast(session.transcript, turnEventIn).found;
  return last?.type === "task_complete" && !last.error ? "idle" : undefined;
};

export function look({ text }: Screen): ReturnType<Engine["look"]> {
  const lines = text.split("\n");
  const cursor = lines.findLastIndex((line) => /^\s*[›>] /.test(line));
  const rest = lines.slice(Math.max(cursor, 0)).join("\n");
  if (/^\s*[›>] \d+\. |enter to (confirm|continue|select)/im.test(rest)) return "dialog";
  if (!lines[cursor]?.startsWith("›")) return "other";
  return rest.includes("? for shortcuts") ? "empty-prompt" : "draft";
}

export const post: Engine["post"] = async (_, line, { config, cwd, conversation }) => {
  const options = { cwd, ...asSession(config), stdin: "ignore", timeout: 10_000 } as const;
  await execa(programOf(CODEX, config, cwd), ["queue", "--thread", conversation, "--message", line], options);
};

/** The newest row that says whether a turn is under way. */
function turnEventIn(line: Buffer): Row["payload"] {
  const row = rowWith('"event_msg"', line);
  return /^(task_|turn_aborted|token_count)/.test(row?.payload?.type ?? "") ? row?.payload : undefined;
}
