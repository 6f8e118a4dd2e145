import { estimateTokens, oneLine } from "../lib/text.ts";
import type { Call, FinishedCall } from "./engine.ts";

const READERS = /^(Read|Grep|Glob|ToolSearch|WebFetch|WebSearch|Agent|TodoWrite|Task\w+|mcp__relaygent__\w+)$/;
const EDITORS = /^(Write|Edit|MultiEdit|NotebookEdit)$/;
const TO_PEERS = /^mcp__relaygent__(ask|ask_many|notify)$/;
const SUBJECTS = [
  "command",
  "file_path",
  "notebook_path",
  "pattern",
  "url",
  "query",
  "description",
  "reason",
  "summary",
  "question",
];
/** An engine cuts a longer result, or passes it on as a file. */
const MAX_RESULT_TOKENS = 25_000;

/** A shell command that holds one of these may discard uncommitted work. A star stands for any text. */
export const DISCARDING = [
  ...["checkout", "restore", "reset", "clean", "switch"].map((command) => `git *${command}`),
  "rm -",
  "rm * -",
  " -delete",
];

/** Claude Code's tools that other engines have in lower case. */
export const BASIC_TOOLS = { bash: "Bash", read: "Read", write: "Write", edit: "Edit", grep: "Grep" };

/** Every engine gives its tools the names and inputs of Claude Code's, so that rules and records hold across them. */
export function callOf(tool: string, given: unknown): Call {
  const input = (typeof given === "object" && given ? given : {}) as Record<string, unknown>;
  const subject = SUBJECTS.map((key) => input[key]).find((value) => typeof value === "string") ?? "";
  const { to = "a peer", text = "" } = input as { to?: string | string[]; text?: string };
  const letter = TO_PEERS.test(tool) && `${[to].flat().join(", ")}: ${text}`;
  const label = oneLine(`${tool.replace(/^mcp__relaygent__/, "")} ${letter || subject}`, 200);
  const { old_string: before, new_string: after } = input;
  const edit = typeof before === "string" && typeof after === "string" ? { before, after } : undefined;
  return { tool, input, label, edit, writes: !READERS.test(tool), file: EDITORS.test(tool) ? subject : undefined };
}

export function withResult(call: Call, id: string, result: string): FinishedCall {
  // An editor's record repeats the whole file, of which the model sees next to nothing.
  return { ...call, id, result, tokens: call.file ? 50 : Math.min(estimateTokens(result), MAX_RESULT_TOKENS) };
}

export function labelOf(tool: string, input: unknown): string {
  return callOf(tool, input).label;
}

/** A call of `apply_patch`, which may change many files. */
export function patchCall(patch: string, workdir?: string): Call {
  const headers = [...patch.matchAll(/^\s*\*\*\* (Add File|Update File|Delete File|Move to):(.+)$/gm)];
  const files = headers.map(([, , path = ""]) => path.trim());
  const onlyAdds = headers.every(([, action]) => action === "Add File");
  const call = callOf(onlyAdds ? "Write" : "Edit", { file_path: files[0], files, patch, workdir });
  return files.length === 1 ? call : { ...call, file: undefined };
}

/** The text in a string or in a list of content blocks. */
export function textOf(content: unknown): string {
  if (typeof content === "string") return content;
  if (!Array.isArray(content)) return "";
  const texts = (content as ({ text?: string } | string | null)[]).map((block) =>
    typeof block === "string" ? block : block?.text,
  );
  return texts.filter((text) => typeof text === "string").join("\n");
}
