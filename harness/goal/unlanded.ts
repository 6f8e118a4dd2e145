import { memberWithId } from "../fleet/members.ts";
import type { Services } from "../relay/services.ts";
import { listWorktrees } from "../work/worktrees.ts";

export interface Unlanded {
  agent: string;
  branch: string;
  note: string;
}

/** The branches of agents whose worktrees have not been pruned, oldest first. */
export function unlandedWork({ db }: Pick<Services, "db">): Unlanded[] {
  return listWorktrees(db).map(({ member, branch }) => {
    const { name = "main", endedAt } = memberWithId(db, member) ?? {};
    return { agent: name, branch, note: endedAt ? "ended" : "not ended" };
  });
}
