import { type GitHub, Refusal } from "./gh.ts";

const PASSED = ["success", "neutral", "skipped"];
/** A run that ended so has judged nothing, and a later run of its workflow takes its place. */
const UNJUDGED = ["cancelled", "stale", "action_required", "startup_failure"];

export interface Check {
  key: string;
  name: string;
  /** Undefined while it runs. */
  result: string | undefined;
  link: string | null;
  detail?: string | null;
}

interface WorkflowRun {
  id: number;
  workflow_id: number;
  check_suite_id?: number;
  run_attempt?: number;
  name: string | null;
  path: string;
  status: string;
  conclusion: string | null;
  html_url: string;
}

interface CheckRun {
  id: number;
  name: string;
  conclusion: string | null;
  html_url: string;
  check_suite?: { id: number } | null;
  output?: { title: string | null; summary: string | null };
}

interface CommitStatus {
  id: number;
  context: string;
  state: string;
  description: string | null;
  target_url: string | null;
}

export function hasPassed({ result }: Pick<Check, "result">): boolean {
  return PASSED.includes(result ?? "");
}

/** All that judges a commit, and the kinds of it that the token may not read. */
export async function readChecks(
  github: GitHub,
  repository: string,
  sha: string,
): Promise<{ checks: Check[]; refused: string[] }> {
  const refused: string[] = [];
  const list = <Item>(what: string, path: string, field: string): Promise<Item[]> =>
    github.all<Item>(`${repository}/${path}`, field).catch((error: unknown) => {
      // A server that has no Actions has no such address.
      const isAbsent = error instanceof Refusal && error.status === 404 && field === "workflow_runs";
      if (error instanceof Refusal && error.status === 403) refused.push(what);
      else if (!isAbsent) throw error;
      return [];
    });
  // These come first, so that the jobs of a run that has ended are seen to have ended too.
  const workflows = await list<WorkflowRun>("Actions runs", `actions/runs?head_sha=${sha}`, "workflow_runs");
  const runs = await list<CheckRun>("check runs", `commits/${sha}/check-runs`, "check_runs");
  const statuses = await list<CommitStatus>("commit statuses", `commits/${sha}/status`, "statuses");

  const replaced = workflows.filter((run) => workflows.some((later) => replaces(later, run)));
  const suiteOf = ({ check_suite }: CheckRun): number => check_suite?.id ?? -1;
  const jobs = runs.filter((job) => !replaced.some(({ check_suite_id }) => check_suite_id === suiteOf(job)));
  const explained = new Set(jobs.filter(({ conclusion }) => conclusion && !PASSED.includes(conclusion)).map(suiteOf));
  // A workflow that has not started has no check runs. One whose job has failed needs no word of its own.
  const own = workflows.filter((run) => !replaced.includes(run) && !explained.has(run.check_suite_id ?? -2));
  const checks = [
    ...own.map(({ id, run_attempt, name, path, status, conclusion, html_url }): Check => {
      const result = conclusion ?? (["waiting", "action_required"].includes(status) ? "action_required" : undefined);
      return { key: `workflow:${id}:${run_attempt}:${result}`, name: name || path, result, link: html_url };
    }),
    ...jobs.map(({ id, name, conclusion, html_url, output }) => ({
      key: `run:${id}`,
      name,
      result: conclusion ?? undefined,
      link: html_url,
      detail: output?.summary ?? output?.title,
    })),
    ...statuses.map(({ id, context, state, target_url, description }) => ({
      key: `status:${id}`,
      name: context,
      result: state === "pending" ? undefined : state,
      link: target_url,
      detail: description,
    })),
  ];
  return { checks, refused };
}

function replaces(later: WorkflowRun, run: WorkflowRun): boolean {
  const isRepeat = later.workflow_id === run.workflow_id && later.id > run.id && later.conclusion !== "skipped";
  return isRepeat && UNJUDGED.includes(run.conclusion ?? "");
}
