import { existsSync } from "node:fs";
import { membersWithBranch } from "../fleet/members.ts";
import type { Services } from "../relay/services.ts";

export interface Unlanded {
  agent: string;
  branch: string;
  note: string;
}

/** The branches of agents whose worktrees have not been pruned, oldest first. */
export function unlandedWork({ db }: Pick<Services, "db">): Unlanded[] {
  return membersWithBranch(db).flatMap(({ name, branch, worktree, endedAt }) =>
    branch && worktree && existsSync(worktree) ? { agent: name, branch, note: endedAt ? "ended" : "not ended" } : [],
  );
}
