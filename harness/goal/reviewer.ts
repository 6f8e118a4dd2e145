import type { Member } from "../fleet/members.ts";
import { memberOf } from "../fleet/members.ts";
import { misuse } from "../lib/errors.ts";
import { bullets, clip, paragraphs, tail } from "../lib/text.ts";
import { Runner } from "../relay/runner.ts";
import instructions from "./prompts/review.md?raw";
import type { Answer, Review, Suspect } from "./records.ts";
import type { GoalDetail } from "./status.ts";
import { describeCriterion } from "./wording.ts";

const LIMITS = { ms: 2 * 3_600_000, dollars: 25 };
const STAT_CHARS = 6000;

/** The reviewer's task. It holds nothing that the builder said or wrote in a letter. */
export function briefOf(
  goal: string,
  detail: GoalDetail,
  suspects: Suspect[],
  diff: { file: string; stat: string },
): string {
  const criteria = detail.criteria.filter(({ own }) => !own);
  const numbered = criteria.map((each, index) =>
    describeCriterion({ ...each, review: null }).replace("-", `${index + 1}.`),
  );
  return paragraphs(
    instructions.trim(),
    `## The goal\n\n${goal}`,
    `## The criteria, as the harness saw them\n\n${numbered.join("\n")}`,
    suspects.length > 0 && `## Suspect changes\n\n${bullets(suspects.map(({ path, why }) => `${path}: ${why}`))}`,
    `## The diff\n\nAll of it is in ${diff.file}\n\n${tail(diff.stat, STAT_CHARS)}`,
  );
}

/** It runs as the builder does, on the same engine and permissions, in a circle that nobody else is in. */
export function planReviewer(builder: Runner, name: string, task: string, cwd: string): Omit<Member, "id"> {
  const own = memberOf(builder);
  const { agent, services, engine } = builder;
  const usual = services.config.agent;
  const spawnedAt = Date.now();
  return {
    name,
    task,
    cwd,
    spawnedAt,
    reviews: agent.name,
    parent: null,
    circle: `${name}!`,
    service: true,
    depth: 0,
    engine: engine.name,
    model:
      (engine.name === (agent.engine ?? usual.engine) && agent.model) ||
      (engine.name === usual.engine && usual.model) ||
      null,
    args: engine.name === usual.engine ? (own?.args ?? []) : [],
    // Claude Code keeps one memory for a repository, which the builder has written.
    env: { ...own?.env, CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1" },
    profile: own?.profile ?? null,
    readOnly: !!own?.readOnly,
    budget: LIMITS.dollars,
    deadline: spawnedAt + LIMITS.ms,
    fork: null,
    firstGeneration: 1,
    worktree: null,
    branch: null,
    ready: false,
    endedAt: null,
    outcome: null,
  };
}

/** Why no answer will come from a reviewer, if none will. The owner's own pause is waited out. */
export function troubleOf(reviewer: Runner | undefined): string | undefined {
  if (!reviewer) return "it was ended, or ran out of time";
  const { rest, pause, block, current } = reviewer.agent;
  if (pause?.by === "guard" && !pause.unwatched) return pause.reason;
  if (block?.cause === "start") return "it kept exiting";
  return rest && rest.kind !== "person" && current?.stage !== "busy" ? "it stopped without an answer" : undefined;
}

/** Refuses an answer that leaves something out. */
export function checkAnswer({ criteria, suspects }: Review, answer: Answer): void {
  const answersTo = (index: number): number => answer.criteria.filter(({ number }) => number === index + 1).length;
  const missing = [
    ...criteria.flatMap((_, index) => (answersTo(index) === 1 ? [] : `criterion ${index + 1}`)),
    ...suspects.flatMap(({ path }) => (answer.changes.filter((each) => each.path === path).length === 1 ? [] : path)),
  ];
  if (missing.length) {
    throw misuse(`Give exactly one answer for each of these: ${clip(missing.join(", "), 3000)}.`);
  }
}

/** What a review holds against the work, but for the changes that have been accepted since. */
export function findingsOf({ answer, criteria }: Review, unaccepted: Suspect[]): string[] {
  const unmet = answer?.criteria.filter(({ met }) => !met) ?? [];
  const refused =
    answer?.changes.filter(({ path, accepted }) => !accepted && unaccepted.some((each) => each.path === path)) ?? [];
  return [
    ...unmet.map(({ number, evidence }) => `Not met: ${criteria[number - 1]?.text}: ${evidence}`),
    ...refused.map(({ path, reason }) => `Not accepted: ${path}: ${reason}`),
  ];
}
