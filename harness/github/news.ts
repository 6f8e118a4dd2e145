import { createHash } from "node:crypto";
import { clip } from "../lib/text.ts";
import { type Check, hasPassed, readChecks } from "./checks.ts";
import type { GitHub, PullRequest } from "./gh.ts";
import type { Words } from "./own-remarks.ts";

const QUOTED_CHARS = 4000;

/** One thing that an agent should hear once. */
export interface Item {
  key: string;
  kind: "feedback" | "failure";
  text: string;
  /** A remark can be edited: `version` names its words, and `edited` is how a later version is told. */
  remark?: Words & { version: string; edited: string };
}

export interface Reading {
  sha: string;
  ended: "merged" | "closed" | undefined;
  items: Item[];
  /** What to tell the owner, if there are checks and all have passed. */
  green: string | undefined;
}

interface Remark {
  id: number;
  user: { login: string; type?: string } | null;
  body: string | null;
  html_url: string;
  state?: string;
  updated_at?: string;
  submitted_at?: string;
  path?: string;
  line?: number | null;
}

/** All that the pull request holds now. The requests go one at a time, as GitHub asks. */
export async function readPullRequest(github: GitHub, { repository, number, url }: PullRequest): Promise<Reading> {
  const pull = await github.get<{ state: string; merged: boolean; mergeable: boolean | null; head: { sha: string } }>(
    `${repository}/pulls/${number}`,
  );
  const { sha } = pull.head;
  github.forgetAllBut(sha);
  const reviews = await github.all<Remark>(`${repository}/pulls/${number}/reviews`);
  const onLines = await github.all<Remark>(`${repository}/pulls/${number}/comments`);
  const comments = await github.all<Remark>(`${repository}/issues/${number}/comments`);
  const { checks, refused } = await readChecks(github, repository, sha);
  const commit = sha.slice(0, 7);
  // A review that is only the wrapper of its comments on lines says nothing itself.
  const submitted = reviews.filter(({ state, body }) => state !== "PENDING" && (body || state !== "COMMENTED"));
  const items: Item[] = [
    ...submitted.map((each) => feedback("review", `Review (${each.state?.toLowerCase().replace("_", " ")})`, each)),
    ...onLines.map((each) => feedback("line", `Comment on ${each.path}${each.line ? `:${each.line}` : ""}`, each)),
    ...comments.map((each) => feedback("comment", "Comment", each)),
  ];
  items.push(...checks.filter((check) => check.result && !hasPassed(check)).map((check) => failure(check, commit)));
  if (pull.mergeable === false) {
    const text = `The pull request conflicts with its base at ${commit}. Its workflows do not run until that is resolved.`;
    items.push({ key: `conflict:${sha}`, kind: "failure", text });
  }
  const blind = `The token of gh may not read ${refused.join(" or ")} here, so a failure among those is not seen. \`gh auth login\` gives one that may.`;
  if (refused.length) items.push({ key: `refused:${refused.join()}`, kind: "failure", text: blind });
  const passed = refused.length
    ? `The checks that can be read have passed at ${commit} on ${url} ${blind}`
    : `✅ CI is green at ${commit} on ${url}`;
  const ended = pull.state === "closed" ? (pull.merged ? "merged" : "closed") : undefined;
  // After a push, `mergeable` is null until GitHub has worked it out.
  const isGreen = checks.length > 0 && checks.every(hasPassed) && (pull.mergeable || ended);
  return { sha, ended, items, green: isGreen ? passed : undefined };
}

function failure({ key, name, result, link, detail }: Check, commit: string): Item {
  const outcome = result === "action_required" ? "waits for approval or another action" : `ended in ${result}`;
  const text = `The check ${name} ${outcome} at ${commit}. ${link ?? ""}\n${clip(detail ?? "", QUOTED_CHARS)}`;
  return { key, kind: "failure", text: text.trim() };
}

function feedback(kind: string, title: string, remark: Remark): Item {
  const { id, user, html_url: url, updated_at, submitted_at = "" } = remark;
  // Bots keep pages of their own state in comments that GitHub does not show.
  const body = (user?.type === "Bot" ? remark.body?.replace(/<!--.*?(-->|$)/gs, "") : remark.body)?.trim() ?? "";
  const told = (note: string): string =>
    `${title} by ${user?.login ?? "a deleted account"}${note}, ${url}\n${clip(body, QUOTED_CHARS)}`.trim();
  const version = createHash("sha256").update(body).digest("hex").slice(0, 12);
  const at = Date.parse(updated_at ?? submitted_at);
  return {
    key: `${kind}:${id}`,
    kind: "feedback",
    text: told(""),
    remark: { body, url, at, version, edited: told(" (edited)") },
  };
}
