import { join, relative } from "node:path";
import type { Confined } from "../relay/confinement/confinement.ts";
import type { Services } from "../relay/services.ts";
import type { Database } from "../store/database.ts";
import { addWorktree, discardWorktree, prepareWorktree, type Worktree, worktreeOf } from "./worktrees.ts";

/** Where `main` works: in `folder`, or at the same place in its own worktree. */
export function folderOfMain(db: Database, folder: string): string {
  const own = db.recall("main-worktree") && worktreeOf(db, 0);
  return own?.source ? join(own.path, relative(own.source, folder)) : folder;
}

/** Gives `main` a worktree, which it keeps until that is pruned. No daemon may be running. */
export async function giveMainWorktree(services: Confined & Pick<Services, "db" | "secrets">): Promise<Worktree> {
  const { db, cwd } = services;
  const own = db.recall("main-worktree") && worktreeOf(db, 0);
  if (own) return own;
  db.remember("main-worktree", undefined);
  // An earlier try may have been cut short.
  await discardWorktree(db, 0);
  try {
    const made = await addWorktree(services, { id: 0, name: "main", cwd });
    await prepareWorktree(services, made);
    db.durably(() => db.remember("main-worktree", true));
    return made;
  } catch (error) {
    await discardWorktree(db, 0);
    throw error;
  }
}
