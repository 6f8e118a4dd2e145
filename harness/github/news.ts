import { clip } from "../lib/text.ts";
import type { GitHub, PullRequest } from "./gh.ts";

const QUOTED_CHARS = 4000;
const FAILED = ["failure", "timed_out", "action_required", "startup_failure", "error"];
const PASSED = ["success", "neutral", "skipped"];

/** One thing that an agent should hear once. */
export interface Item {
  key: string;
  kind: "feedback" | "failure";
  text: string;
}

export interface Reading {
  sha: string;
  ended: "merged" | "closed" | undefined;
  items: Item[];
  /** There are checks, and all have passed. */
  green: boolean;
}

interface Remark {
  id: number;
  user: { login: string } | null;
  body: string | null;
  html_url: string;
  state?: string;
  path?: string;
  line?: number | null;
}

interface CheckRun {
  id: number;
  name: string;
  conclusion: string | null;
  html_url: string;
  output?: { title: string | null; summary: string | null };
}

interface CommitStatus {
  id: number;
  context: string;
  state: string;
  description: string | null;
  target_url: string | null;
}

/** All that the pull request holds now. The requests go one at a time, as GitHub asks. */
export async function readPullRequest(github: GitHub, { repository, number }: PullRequest): Promise<Reading> {
  const pull = await github.get<{ state: string; merged: boolean; head: { sha: string } }>(
    `${repository}/pulls/${number}`,
  );
  const { sha } = pull.head;
  github.forgetAllBut(sha);
  const reviews = await github.all<Remark>(`${repository}/pulls/${number}/reviews`);
  const onLines = await github.all<Remark>(`${repository}/pulls/${number}/comments`);
  const comments = await github.all<Remark>(`${repository}/issues/${number}/comments`);
  const runs = await github.all<CheckRun>(`${repository}/commits/${sha}/check-runs`, "check_runs");
  const statuses = await github.all<CommitStatus>(`${repository}/commits/${sha}/status`, "statuses");

  const checks = [
    ...runs.map(({ id, name, conclusion, html_url, output }) => ({
      key: `run:${id}`,
      name,
      result: conclusion ?? "",
      link: html_url,
      detail: output?.summary ?? output?.title,
    })),
    ...statuses.map(({ id, context, state, target_url, description }) => ({
      key: `status:${id}`,
      name: context,
      result: state,
      link: target_url,
      detail: description,
    })),
  ];
  // A review that is only the wrapper of its comments on lines says nothing itself.
  const submitted = reviews.filter(({ state, body }) => state !== "PENDING" && (body || state !== "COMMENTED"));
  const items: Item[] = [
    ...submitted.map((each) => feedback("review", `Review (${each.state?.toLowerCase().replace("_", " ")})`, each)),
    ...onLines.map((each) => feedback("line", `Comment on ${each.path}${each.line ? `:${each.line}` : ""}`, each)),
    ...comments.map((each) => feedback("comment", "Comment", each)),
  ];
  for (const { key, name, result, link, detail } of checks.filter((each) => FAILED.includes(each.result))) {
    const heading = `The check ${name} ended in ${result} at ${sha.slice(0, 7)}. ${link ?? ""}`;
    items.push({ key, kind: "failure", text: `${heading}\n${clip(detail ?? "", QUOTED_CHARS)}`.trim() });
  }
  const ended = pull.state === "closed" ? (pull.merged ? "merged" : "closed") : undefined;
  return { sha, ended, items, green: checks.length > 0 && checks.every(({ result }) => PASSED.includes(result)) };
}

function feedback(kind: string, title: string, { id, user, body, html_url }: Remark): Item {
  const text = `${title} by ${user?.login ?? "a deleted account"}, ${html_url}\n${clip(body ?? "", QUOTED_CHARS)}`;
  return { key: `${kind}:${id}`, kind: "feedback", text: text.trim() };
}
