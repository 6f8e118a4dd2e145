import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import { RelayError } from "../lib/errors.ts";
import { git, requireRepository, resolveRevision } from "../lib/git.ts";
import type { Trees } from "./trees.ts";

/**
 * Makes `target` a worktree at the commit that `folder` was at, with the files of `tree` on top. Those that were
 * uncommitted then are uncommitted there, so none of them enters the repository.
 */
export async function rewindTo(
  trees: Trees,
  { tree, head }: { tree: string; head: string | null },
  folder: string,
  target: string,
): Promise<void> {
  const top = await requireRepository(folder, "it has no checkpoints");
  if (existsSync(target)) throw new RelayError(`${target} already exists.`, "Name a new folder with --to.");
  // A rewritten history may have lost that commit.
  const commit = (head && (await resolveRevision(top, `${head}^{commit}`))) || (await resolveRevision(top, "HEAD"));
  const within = join(target, relative(top, folder));
  if (!commit) return trees.writeOut(tree, within);
  await git(top, ["worktree", "add", "--detach", target, commit]);
  mkdirSync(within, { recursive: true });
  const name = `rewind-${randomUUID()}`;
  try {
    await trees.apply(name, within, { before: (await trees.take(name, within)).tree, after: tree });
  } finally {
    trees.forget(name);
  }
}
