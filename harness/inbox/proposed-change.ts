import { statSync } from "node:fs";
import { resolve } from "node:path";
import { createPatch } from "diff";
import type { Call } from "../engines/engine.ts";
import { readText } from "../lib/files.ts";
import type { QuestionDetails } from "./questions.ts";

const MAX_FILE_BYTES = 1 << 20;
const MAX_PATCH_CHARS = 200_000;
const ALIGN_MS = 200;

/** What a Write or an Edit would do to its file. Where that cannot be shown whole, the owner has the call's own text. */
export function proposedChange({ tool, input, file, edit }: Call, folder: string): QuestionDetails {
  if (!file) return {};
  const path = resolve(folder, file);
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if ((stats?.size ?? 0) > MAX_FILE_BYTES) return {};
    const before = readText(path) ?? "";
    const after =
      tool === "Write"
        ? input.content
        : edit?.before &&
          before.includes(edit.before) &&
          before[input.replace_all ? "replaceAll" : "replace"](edit.before, () => edit.after);
    const patch = typeof after === "string" && createPatch("file", before, after, "", "", { timeout: ALIGN_MS });
    return patch && patch.length <= MAX_PATCH_CHARS ? { change: { path, isNew: !stats, patch } } : {};
  } catch {
    return {};
  }
}
