import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathsIn } from "../../lib/files.ts";
import { callOf, textOf } from "../calls.ts";
import type { Entry, Todo } from "../engine.ts";
import { findFirst, parseJson, timeOf } from "../lines.ts";
import { errorOf } from "./errors.ts";
import { type Block, fillOf, parseRow, type Row, spendOf, usageOf } from "./rows.ts";
import { configFolder } from "./user-settings.ts";

/** What our step's hook leaves when it fails: Claude Code's words for the HTTP form, and those of `hooks/post-tool-use`. */
const UNANSWERED = /^\[http:\S+\/hook\]: .*onFailure|^Relaygent: the daemon did not answer/s;

export function parseLine(line: string): Entry[] {
  // These rows repeat whole requests, and are most of the file.
  const row = line.startsWith('{"type":"api-request') ? undefined : parseRow(line);
  if (!row) return [];
  const at = timeOf(row);
  if (row.attachment?.type === "hook_additional_context") {
    return [{ at, kind: "context", text: textOf(row.attachment.content) }];
  }
  if (row.attachment?.type === "hook_stopped_continuation") {
    return UNANSWERED.test(String(row.attachment.message)) ? [{ at, kind: "unanswered" }] : [];
  }
  // A prompt typed while the session was busy is an attachment; peers and task notices have another origin.
  if ((row.attachment ?? row).origin?.kind === "human") {
    const text = textOf(row.attachment?.prompt ?? row.message?.content);
    return text && !/^<(command|local-command|bash)-/.test(text) ? [{ at, kind: "typed", text }] : [];
  }
  if (typeof row.relocatedCwd === "string") return [{ at, kind: "moved", folder: row.relocatedCwd }];
  if (row.isApiErrorMessage) return [{ at, kind: "error", error: errorOf(row) }];
  const blocks = Array.isArray(row.message?.content) ? (row.message.content as (Block | null)[]) : [];
  if (row.type === "user") return blocks.flatMap((block) => (block ? fromUser(block, row, at) : []));
  const usage = usageOf(row);
  if (!usage) return [];
  const spend = spendOf(String(row.message?.id), String(row.message?.model), usage);
  const said = blocks.flatMap((block) => (block ? fromAssistant(block, at) : []));
  return [{ at, kind: "reply", spend, fill: fillOf(usage) }, ...said];
}

export function subagentTranscripts(transcript: string): string[] {
  const folder = join(transcript.replace(/\.jsonl$/, ""), "subagents");
  return pathsIn(folder, true).filter((path) => path.endsWith(".jsonl"));
}

export function findConversation(id: string): { transcript: string; cwd: string } | undefined {
  const projects = pathsIn(join(configFolder(), "projects"));
  const transcript = projects.map((folder) => join(folder, `${id}.jsonl`)).find((path) => existsSync(path));
  const cwd = transcript && findFirst(transcript, (line) => parseJson<{ cwd?: string }>(line)?.cwd);
  return transcript && cwd ? { transcript, cwd } : undefined;
}

function fromAssistant({ type, text, id, name, input }: Block, at: number): Entry[] {
  if (type === "text" && typeof text === "string") return [{ at, kind: "said", text }];
  if (type !== "tool_use") return [];
  const call = callOf(String(name), input);
  const entries: Entry[] = [{ at, kind: "call", id: String(id), call }];
  const { todos, taskId, status } = call.input as { todos?: unknown; taskId?: string; status?: string };
  if (name === "TodoWrite" && Array.isArray(todos)) {
    const list = (todos as ({ content?: string; status?: string } | null)[]).map(
      (todo, index): Todo => ({ id: String(index), text: todo?.content, open: todo?.status !== "completed" }),
    );
    entries.push({ at, kind: "todos", todos: list, replace: true });
  }
  if (name === "TaskUpdate" && status) {
    const open = status !== "completed" && status !== "deleted";
    entries.push({ at, kind: "todos", todos: [{ id: String(taskId), open }], replace: false });
  }
  return entries;
}

function fromUser(block: Block, row: Row, at: number): Entry[] {
  if (textOf([block]).startsWith("[Request interrupted by user")) return [{ at, kind: "interrupted" }];
  if (block.type !== "tool_result") return [];
  const text = textOf(block.content);
  const [id, failed] = [String(block.tool_use_id), !!block.is_error];
  const result: Entry = { at, kind: "result", id, text, failed, patch: overwritten(row) };
  const task = text.startsWith("Task #") ? row.toolUseResult?.task : undefined;
  if (!task) return [result];
  return [
    result,
    { at, kind: "todos", todos: [{ id: String(task.id), text: task.subject, open: true }], replace: false },
  ];
}

/** What a Write changed in a file that was there. */
function overwritten({ toolUseResult: record }: Row): string | undefined {
  if (record?.type !== "update" || !Array.isArray(record.structuredPatch)) return undefined;
  const hunks = record.structuredPatch.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]);
  return hunks.join("\n") || undefined;
}
