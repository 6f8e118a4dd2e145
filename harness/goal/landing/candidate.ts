import { existsSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { messageOf } from "../../lib/errors.ts";
import { statsOf } from "../../lib/files.ts";
import { git, gitEntries, gitPath, gitStatus, resolveRevision } from "../../lib/git.ts";
import { bullets, firstLines, plural } from "../../lib/text.ts";
import type { Runner } from "../../relay/runner.ts";
import { addCheckpoint } from "../../work/checkpoints.ts";
import { MAX_FILE_BYTES } from "../../work/trees.ts";
import { branchOf, type Worktree } from "../../work/worktrees.ts";
import type { Checker } from "../checker.ts";
import type { CheckOutcome } from "../results.ts";
import { type Gate, passGate } from "./gate.ts";
import { findLanding, type GateCheck, type Landing, type Passed, updateLanding } from "./records.ts";

const UNMERGED = /U|AA|DD/;

/** What the agent must put right. */
export interface Problem {
  problem: string;
}

/** Makes an agent's work into a commit that the target can move to, in the agent's own worktree, while the agent is still. */
export class Candidate {
  readonly #runner: Runner;
  readonly #checker: Checker;
  readonly #path: string;
  readonly #branch: string;
  readonly #id: number;
  /** Untracked files that the worktree's set-up or a check has made. They stay, and do not land. */
  #notWork: string[] = [];

  constructor(runner: Runner, checker: Checker, { path, branch }: Worktree, landing: number) {
    this.#branch = branch;
    this.#runner = runner;
    this.#checker = checker;
    this.#path = path;
    this.#id = landing;
  }

  /** `from` is the target's commit. */
  async make(from: string, gate: () => Promise<Gate>, cancel: AbortSignal): Promise<Passed | Problem> {
    const own = `refs/heads/${this.#branch}`;
    const [stranded, status] = await Promise.all([
      git(this.#path, ["rev-list", "--count", "--ignore-missing", own, "--not", "HEAD", from]),
      gitStatus(this.#path, ["--untracked-files=all"]),
    ]);
    if (stranded !== "0") return { problem: `Its worktree has left the commits of ${this.#branch}.\nCheck that out.` };
    const unfit = await this.#commitWork(from, status.changes);
    if (unfit) return unfit;
    const [head, counts] = await Promise.all([
      git(this.#path, ["rev-parse", "HEAD"]),
      git(this.#path, ["rev-list", "--left-right", "--count", `${from}...HEAD`]),
    ]);
    const [behind, ahead] = counts.split("\t").map(Number);
    const { passed } = this.#landing();
    if (passed?.commit === head && (passed.from === from || !ahead)) return passed;
    if (!ahead) return { from, commit: from, own: [], results: {}, checks: 0, commits: 0 };
    const conflict = behind ? await this.#merge(from) : undefined;
    if (conflict) return conflict;
    const [commit, commits, branch, checks] = await Promise.all([
      git(this.#path, ["rev-parse", "HEAD"]),
      git(this.#path, ["rev-list", "--count", "--no-merges", `${from}..HEAD`]),
      branchOf(this.#path),
      gate(),
    ]);
    if (checks.touched.length) {
      return { problem: `It changes protected files: ${firstLines(checks.touched, 30).join(", ")}.` };
    }
    const run = async (some: GateCheck[], at?: string): Promise<CheckOutcome[]> => {
      if (!some.length) return [];
      this.#update({ checking: { branch, commit, untracked: this.#notWork } });
      const outcomes: CheckOutcome[] = [];
      try {
        if (at) await git(this.#path, ["checkout", "--no-overwrite-ignore", "--detach", at]);
        for (const { criterion, within } of some) {
          outcomes.push(await this.#checker.runOne(criterion, join(this.#path, within), cancel));
        }
      } finally {
        await this.putBack();
      }
      return outcomes;
    };
    const { failures, ...seen } = await passGate(checks, { onMerge: run, onTarget: (some) => run(some, from) });
    if (!failures.length) return { from, commit, commits: Number(commits), own: checks.own, ...seen };
    const { target } = this.#landing();
    return {
      problem: `With ${target} merged in, ${plural(failures.length, "check")} did not hold.\n${bullets(failures)}`,
    };
  }

  /** After checks, or a kill during them. What they left would be committed as the agent's, so it goes to a checkpoint. */
  async putBack(): Promise<void> {
    const { checking } = this.#landing();
    if (!checking) return;
    const { timeline, agent, services } = this.#runner;
    const [{ branch, changes: all }, head] = await Promise.all([
      gitStatus(this.#path, ["--untracked-files=all"]),
      resolveRevision(this.#path, "HEAD"),
    ]);
    const earlier = new Set(checking.untracked);
    const changes = all.filter(({ path }) => !earlier.has(path));
    if (changes.length) {
      const before = await timeline.take(this.#path);
      await git(this.#path, ["reset", "--hard"]);
      for (const { status, path } of changes) {
        if (status === "??") rmSync(join(this.#path, path), { recursive: true, force: true });
      }
      const now = await timeline.take(this.#path);
      if (before && now) {
        const place = { member: timeline.member, generation: agent.generation, folder: this.#path, head: now.head };
        const files = changes.map(({ path }) => path);
        const leftovers = addCheckpoint(services.db, {
          kind: "discard",
          ...place,
          before: before.tree,
          after: now.tree,
          files,
        });
        this.#update({ leftovers });
      }
    }
    if (head !== checking.commit || (checking.branch && branch !== checking.branch)) {
      await git(this.#path, [
        "checkout",
        ...(checking.branch ? [checking.branch, "--"] : ["--detach", checking.commit]),
      ]);
    }
    this.#update({ checking: undefined });
  }

  /** Nobody is there to resolve the conflict that the merge left. */
  async abortMerge(): Promise<void> {
    await git(this.#path, ["merge", "--abort"]);
    this.#update({ conflicts: [] });
  }

  /** What an agent has left out of its commits may be a password as well as work, so only it can say. */
  async #commitWork(from: string, changes: { status: string; path: string }[]): Promise<Problem | undefined> {
    const folder = await gitPath(this.#path, ".");
    if (["rebase-merge", "rebase-apply"].some((name) => existsSync(join(folder, name)))) {
      return { problem: "A rebase is under way in its worktree.\nFinish or abort it." };
    }
    const unmerged = changes.filter(({ status }) => UNMERGED.test(status)).map(({ path }) => path);
    const marked = await this.#withMarkers(this.#landing().conflicts);
    if (unmerged.length || marked.length) return this.#conflictIn([...new Set([...unmerged, ...marked])]);
    const untracked = changes.filter(({ status }) => status === "??").map(({ path }) => path);
    const made = untracked.length ? await this.#madeByHarness() : new Set();
    this.#notWork = untracked.filter((path) => made.has(path));
    const added = untracked.filter((path) => !made.has(path));
    const isUnfit = (path: string): boolean =>
      path.endsWith("/") || (statsOf(join(this.#path, path))?.size ?? 0) > MAX_FILE_BYTES;
    if (
      added.some(isUnfit) ||
      (added.length && (await git(this.#path, ["rev-list", "--max-count=1", `${from}..HEAD`])))
    ) {
      return {
        problem: `These files are untracked: ${firstLines(added, 30).join(", ")}.\nCommit, ignore or remove each.`,
      };
    }
    const work = [...changes.flatMap(({ status, path }) => (status === "??" ? [] : path)), ...added];
    if (!work.length && !existsSync(join(folder, "MERGE_HEAD"))) return undefined;
    const { name, generation } = this.#runner.agent;
    const message = `Commit the work of ${name}\n\nRelaygent-Agent: ${name}\nRelaygent-Generation: ${generation}`;
    try {
      const input = added.map((path) => `${path}\0`).join("");
      if (input) await git(this.#path, ["update-index", "--verbose", "--add", "-z", "--stdin"], { input });
      await git(this.#path, ["commit", "--all", "--no-gpg-sign", "-m", message]);
    } catch (error) {
      return { problem: `Its uncommitted files could not be committed.\n${messageOf(error)}` };
    }
    this.#update({ committed: firstLines(work, 20) });
    return undefined;
  }

  async #madeByHarness(): Promise<Set<string>> {
    const { db, cwd } = this.#runner.services;
    const within = relative(this.#path, cwd);
    const ofChecks = (await this.#checker.filesMade()).map((path) => join(within, path));
    return new Set([...(db.recall("set-up-files", this.#path) ?? []), ...ofChecks]);
  }

  /** A conflict is left in place, so that what the target brings is not taken for the agent's own work. */
  async #merge(from: string): Promise<Problem | undefined> {
    const message = `Merge ${this.#landing().target} into the work of ${this.#runner.agent.name}`;
    const fixed = ["--ff", "--commit", "--no-squash", "--no-autostash", "--no-gpg-sign", "--no-verify-signatures"];
    try {
      await git(this.#path, ["merge", ...fixed, "--no-overwrite-ignore", "-m", message, from]);
      return undefined;
    } catch (error) {
      const { changes } = await gitStatus(this.#path, ["--untracked-files=no"]);
      const conflicts = changes.filter(({ status }) => UNMERGED.test(status)).map(({ path }) => path);
      if (!conflicts.length) {
        return { problem: `The target could not be merged into its worktree.\n${messageOf(error)}` };
      }
      this.#update({ conflicts });
      return this.#conflictIn(conflicts);
    }
  }

  #conflictIn(paths: string[]): Problem {
    return { problem: `It conflicts with ${this.#landing().target} in ${firstLines(paths, 30).join(", ")}.` };
  }

  #withMarkers(paths: string[]): Promise<string[]> | string[] {
    if (!paths.length) return [];
    const args = [
      "grep",
      "-z",
      "-l",
      "--no-color",
      "-E",
      "^(<{7}|>{7}) ",
      "--",
      ...paths.slice(0, 1000).map((path) => `:(literal)${path}`),
    ];
    return gitEntries(this.#path, args, { mayFindNothing: true });
  }

  #landing(): Landing {
    return findLanding(this.#runner.services.db, this.#id);
  }

  #update(fields: Partial<Landing>): void {
    updateLanding(this.#runner.services.db, this.#id, fields);
  }
}
