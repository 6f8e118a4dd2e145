import { existsSync } from "node:fs";
import { basename } from "node:path";
import { isInside } from "../lib/files.ts";
import { git, gitEntries } from "../lib/git.ts";
import type { CommittingCall, EventLog } from "../store/events.ts";
import { type Change, readWorkspace } from "../work/workspace.ts";
import type { Span } from "./report-time.ts";

const MAX_COMMITS = 5000;
/** Git keeps whole seconds. */
const SECOND_MS = 1000;
const FIELDS = ["%H", "%P", "%at", "%S", "%(trailers:key=Relaygent-Agent,valueonly,separator=%x20)", "%h", "%s"];

export interface Worker {
  name: string;
  cwd: string;
  branch: string | null;
  spawnedAt: number;
  spans: Span[];
}

/** A commit, or an uncommitted file. `agent` is undefined where nothing shows that an agent made it. */
export interface Work {
  agent: string | undefined;
  commit?: string;
  files: string[];
}

interface Commit {
  id: string;
  parents: string[];
  at: number;
  /** The branch that is checked out, if that has it, or else an agent's. */
  source: string;
  trailer: string;
  short: string;
  subject: string;
  files: string[];
}

/**
 * The work in `project`, and in any other folder that these agents worked in, each piece once. An agent's worktree is
 * not looked into for its own sake, since that takes several processes for each.
 */
export async function workOf(events: EventLog, workers: Worker[], project: string, since: number): Promise<Work[]> {
  const commits = new Map<string, Commit>();
  const edits: Work[] = [];
  let unread = workers;
  for (let folder: string | undefined = project; folder; folder = unread.find(({ cwd }) => existsSync(cwd))?.cwd) {
    const { top = folder, branch, head, files } = await readWorkspace(folder);
    const refs = head && workers.some((each) => each.branch) ? await branchesOf(folder) : [];
    const branched = workers.filter((each) => each.branch && refs.includes(each.branch));
    const sharing = workers.filter(
      (each) => each.cwd === folder || (isInside(top, each.cwd) && (each.branch ?? branch) === branch),
    );
    const found = head ? await commitsSince(folder, ["HEAD", ...branched.map(refOf)], since) : [];
    const checkedOut = ancestry(found, head?.commit);
    for (const commit of found.filter(({ id }) => !commits.has(id))) {
      commits.set(commit.id, checkedOut.has(commit.id) ? { ...commit, source: `refs/heads/${branch}` } : commit);
    }
    for (const file of touchedSince(files, since)) {
      edits.push({ agent: editorOf(events, file, sharing), files: [file.path] });
    }
    unread = unread.filter((each) => !branched.includes(each) && !sharing.includes(each));
  }
  const calls = events.committingCalls(
    [...commits.values()].reduce((least, { at }) => Math.min(least, at), Date.now()),
  );
  const made = [...commits.values()].map((commit) => ({
    agent: authorOf(commit, workers, calls),
    commit: `${commit.short} ${commit.subject}`,
    files: commit.files,
  }));
  return [...made, ...edits];
}

/** The uncommitted changes in an agent's own worktree. */
export async function uncommittedWorkOf({ name, cwd }: Worker, since: number): Promise<Work> {
  const { files } = await readWorkspace(cwd);
  return { agent: name, files: touchedSince(files, since).map(({ path }) => path) };
}

/** By its trailer, else by whose git command was running when it was made, or whose branch it is on. */
function authorOf(
  { at, trailer, source, subject }: Commit,
  workers: Worker[],
  calls: CommittingCall[],
): string | undefined {
  const born = workers.filter(({ spawnedAt }) => spawnedAt < at + SECOND_MS);
  // An agent whose name was taken has a number after it.
  if (trailer) return born.findLast(({ name }) => name.split(".")[0] === trailer)?.name;
  const running = calls.filter(
    ({ agent, from, to }) => from < at + SECOND_MS && to >= at && born.some(({ name }) => name === agent),
  );
  return (
    running.find(({ text }) => text.includes(subject))?.agent ??
    born.findLast((each) => each.branch && refOf(each) === source)?.name ??
    running.at(-1)?.agent
  );
}

/** Whoever was at work when the file changed, and of several the one that had just named it. */
function editorOf(events: EventLog, { path, modifiedAt }: Change, workers: Worker[]): string | undefined {
  // A file that is gone has no time.
  const at = modifiedAt || Date.now();
  const wasAtWork = ({ from, to, use }: Span): boolean => use === "working" && from <= at && (at <= to || !modifiedAt);
  const possible = workers.filter(({ spans }) => spans.some(wasAtWork));
  const namedIt = ({ name }: Worker): boolean =>
    events.latest(name, "call", 5, 0, at + 1).some(({ data }) => data.text.includes(basename(path)));
  return ((possible.length > 1 && possible.find(namedIt)) || possible[0])?.name;
}

function touchedSince(files: Change[], since: number): Change[] {
  return files.filter(({ modifiedAt }) => !modifiedAt || modifiedAt >= since);
}

function refOf({ branch }: Worker): string {
  return `refs/heads/${branch}`;
}

async function branchesOf(cwd: string): Promise<string[]> {
  return (await git(cwd, ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])).split("\n");
}

/** Newest first, and none before its children. */
async function commitsSince(cwd: string, refs: string[], since: number): Promise<Commit[]> {
  const range = [`--since=${new Date(since).toISOString()}`, `--max-count=${MAX_COMMITS}`, "--date-order", ...refs];
  const form = ["-z", "--name-only", "--no-relative", "--no-renames", "--no-color", "--no-show-signature"];
  const commits: Commit[] = [];
  // No path begins with a slash.
  for (const entry of await gitEntries(cwd, ["log", `--format=/${FIELDS.join("%n")}`, ...form, ...range, "--"])) {
    if (entry.startsWith("/")) {
      const [id = "", parents = "", at, source = "", trailer = "", short = "", subject = ""] = entry
        .slice(1)
        .split("\n");
      const made = Number(at) * SECOND_MS;
      commits.push({ id, parents: parents.split(" "), at: made, source, trailer, short, subject, files: [] });
    } else {
      const files = commits.at(-1)?.files;
      files?.push(files.length ? entry : entry.replace(/^\n/, ""));
    }
  }
  return commits;
}

function ancestry(commits: Commit[], tip: string | undefined): Set<string | undefined> {
  const reached = new Set([tip]);
  for (const { id, parents } of commits) if (reached.has(id)) for (const parent of parents) reached.add(parent);
  return reached;
}
