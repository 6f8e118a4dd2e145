import { dirname, join } from "node:path";
import { RelayError } from "../lib/errors.ts";
import { statsOf } from "../lib/files.ts";
import type { FileChange } from "../lib/git.ts";
import { bullets, firstLines } from "../lib/text.ts";
import type { FolderState } from "./timeline.ts";
import type { Edit, Trees } from "./trees.ts";
import { readFolder } from "./workspace.ts";

/** What taking `edits` back would make of the folder. Refuses if that cannot be done without a loss. */
export async function planUndo(
  trees: Trees,
  edits: Edit[],
  now: FolderState,
): Promise<Edit & { changes: FileChange[] }> {
  let after = now.tree;
  for (const edit of edits.toReversed()) {
    const reverted = await trees.revert(edit, after);
    if ("conflicts" in reverted) {
      throw refusal("later changes conflict with it", reverted.conflicts, "Undo those first, or ask the agent to.");
    }
    after = reverted.tree;
  }
  const changes = await trees.changes(now.tree, after, []);
  const known = new Set(changes.flatMap(({ path, before }) => (before ? path : [])));
  const added = changes.filter(({ before }) => !before).map(({ path }) => path);
  const inTheWay = (await Promise.all(added.map((path) => occupying(now.folder, path)))).flat();
  const unknown = inTheWay.filter((path) => !known.has(path));
  if (unknown.length) throw refusal("files that no checkpoint holds are in the way", unknown, "Move them away.");
  return { before: now.tree, after, changes };
}

/** The files that writing `path` would replace. Git would overwrite ignored ones without a word. */
async function occupying(folder: string, path: string): Promise<string[]> {
  for (let above = dirname(path); above !== "."; above = dirname(above)) {
    if (statsOf(join(folder, above))?.isDirectory() === false) return [above];
  }
  const stats = statsOf(join(folder, path));
  if (!stats?.isDirectory()) return stats ? [path] : [];
  return (await readFolder(join(folder, path), /^$/)).files.map((file) => `${path}/${file.path}`);
}

function refusal(why: string, paths: string[], remedy: string): RelayError {
  return new RelayError(`Nothing was changed, because ${why}:\n${bullets(firstLines(paths, 50))}\n${remedy}`);
}
