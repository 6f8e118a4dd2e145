import { copyFileSync, existsSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { readText, statsOf } from "../lib/files.ts";
import { findRepository, git, gitPath, resolveRevision } from "../lib/git.ts";
import { Trees } from "../work/trees.ts";

/**
 * Makes `target` a checkout that holds the files of `tree` and nothing that is ignored. In a repository it is a
 * worktree, so that git answers there as it does in `folder`. Returns the folder within it that stands for `folder`.
 */
export async function checkOut(trees: Trees, tree: string, folder: string, target: string): Promise<string> {
  await removeCheckout(target);
  const top = await findRepository(folder);
  const within = join(target, top ? relative(top, folder) : "");
  if (top && (await resolveRevision(top, "HEAD"))) {
    await git(top, ["worktree", "add", "--force", "--detach", "--no-checkout", target, "HEAD"]);
    const index = await gitPath(top, "index");
    if (existsSync(index)) copyFileSync(index, await gitPath(target, "index"));
    if (within !== target) {
      await git(target, ["checkout-index", "--all"], { timeoutMs: 600_000 });
      rmSync(within, { recursive: true, force: true });
    }
  }
  await trees.writeOut(tree, within);
  return within;
}

export async function removeCheckout(target: string): Promise<void> {
  const link = join(target, ".git");
  const entry = statsOf(link)?.isFile()
    ? /^gitdir: (.+\/worktrees\/[^/\n]+)$/m.exec(readText(link) ?? "")?.[1]
    : undefined;
  // Only the entry that points back here is ours to remove.
  if (entry && readText(join(entry, "gitdir"))?.trim() === link) await rm(entry, { recursive: true, force: true });
  await rm(target, { recursive: true, force: true, maxRetries: 3 });
}
