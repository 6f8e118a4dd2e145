import { existsSync } from "node:fs";
import { memberWithId } from "../fleet/members.ts";
import { messageOf } from "../lib/errors.ts";
import { git, gitStatus } from "../lib/git.ts";
import { oneLine } from "../lib/text.ts";
import type { Services } from "../relay/services.ts";
import { hasChangedSince } from "../work/checkpoints.ts";
import { listWorktrees, type Worktree } from "../work/worktrees.ts";
import { lastLandingOf } from "./landing/records.ts";

export interface Unlanded {
  agent: string;
  branch: string;
  note: string;
}

/** The worktrees that hold work which their target lacks, oldest first. */
export async function unlandedWork({ db }: Pick<Services, "db">): Promise<Unlanded[]> {
  const lists = new Map<string, Promise<string>>();
  // One call answers for all the branches of a target.
  const isAhead = async ({ repository, target, branch }: Worktree): Promise<boolean> => {
    const unmerged = `--no-merged=${target ? `refs/heads/${target}` : "HEAD"}`;
    const list =
      lists.get(repository + unmerged) ??
      git(repository, ["for-each-ref", "--format=%(refname:lstrip=2)", unmerged, "refs/heads/relaygent"]);
    lists.set(repository + unmerged, list);
    return (await list).split("\n").includes(branch);
  };
  const noteOn = async (worktree: Worktree): Promise<string | undefined> => {
    const { member, path } = worktree;
    const last = lastLandingOf(db, member);
    const problem = oneLine(last?.problem?.split("\n", 1)[0] ?? "", 200);
    if (last?.state === "queued") return "queued";
    if (last?.state === "returned") return `sent back: ${problem}`;
    if (await isAhead(worktree)) return problem || "has commits to land";
    const mayBeDirty = existsSync(path) && hasChangedSince(db, member, last?.state === "landed" ? last.changedAt : 0);
    return mayBeDirty && (await gitStatus(path, [])).changes.length ? "has uncommitted changes" : undefined;
  };
  const found = listWorktrees(db).map(async (worktree) => {
    const note = await noteOn(worktree).catch((error: unknown) => `not known: ${oneLine(messageOf(error), 200)}`);
    return note ? [{ agent: memberWithId(db, worktree.member)?.name ?? "main", branch: worktree.branch, note }] : [];
  });
  return (await Promise.all(found)).flat();
}
