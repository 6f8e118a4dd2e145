import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { SimpleGit } from "simple-git";
import { messageOf, RelayError } from "./errors.ts";
import { type GitScope, gitEnvironment, gitSettings } from "./git-environment.ts";
import { endMarked, MARK, terminate, withVariable } from "./processes.ts";
import { oneLine } from "./text.ts";
import { within } from "./waiting.ts";

const TIMEOUT_MS = 60_000;
/** These copy a whole tree or history. */
const SLOW = /^(worktree|read-tree|clone|fetch|push|bundle|fsck|gc|merge|checkout|commit|fast-export|fast-import)$/;
const STARTED_BY = "RELAYGENT_GIT_OF";

export const IF_GIT_HANGS =
  "A filter, hook or fsmonitor that hangs is the usual cause: look at .gitattributes, .git/hooks and `git config --list`.";

export interface GitOptions {
  scope?: GitScope;
  input?: string | Buffer;
  /** Such as `GIT_INDEX_FILE`, for a private index. */
  env?: Record<string, string>;
  timeoutMs?: number;
  /** Exit code 1 is this command's way to say "none", and no failure. */
  mayFindNothing?: boolean;
}

export interface GitCall {
  cwd: string;
  args: string[];
  env: Record<string, string>;
}

/** A shell script that stands in for git, and its variables. */
export interface GitWrapper {
  script: string;
  env: Record<string, string>;
}

let confinement: { wrap(call: GitCall): Promise<GitWrapper> } | undefined;

/** From here on, this process runs git in a project only as `by` has wrapped it. */
export function confineGit(by: typeof confinement): void {
  confinement = by;
}

/** Git's output, without the last line end. */
export async function git(cwd: string, args: string[], options: GitOptions = {}): Promise<string> {
  return (await gitBytes(cwd, args, options)).toString().replace(/\n$/, "");
}

export async function gitBytes(cwd: string, args: string[], options: GitOptions = {}): Promise<Buffer> {
  return (await run(cwd, args, options, (client) => client.raw(args))).output;
}

/** The entries of a command that was given `-z`. Git quotes odd names in any other form, and simple-git leaves them so. */
export async function gitEntries(cwd: string, args: string[], options: GitOptions = {}): Promise<string[]> {
  return (await gitBytes(cwd, args, options)).toString().split("\0").filter(Boolean);
}

export interface FileChange {
  path: string;
  /** Its name before, where it was renamed. */
  from: string;
  /** Git's ids of its content; undefined on the side where it does not exist. */
  before?: string;
  after?: string;
  modeBefore: string;
}

/** The files that differ between two trees. */
export async function changesBetween(
  cwd: string,
  trees: string[],
  flags: string[],
  pathspecs: string[] = [],
  options: GitOptions = {},
): Promise<FileChange[]> {
  const entries = await gitEntries(cwd, ["diff-tree", "-r", "-z", ...flags, ...trees, "--", ...pathspecs], options);
  const changes: FileChange[] = [];
  for (let at = 0; at < entries.length; ) {
    const [mode = "", , before = "", after = "", status = ""] = (entries[at++] ?? "").split(" ");
    const source = entries[at++] ?? "";
    const path = status.startsWith("R") ? (entries[at++] ?? "") : source;
    changes.push({
      path,
      from: source,
      before: status === "A" ? undefined : before,
      after: status === "D" ? undefined : after,
      modeBefore: mode.slice(1),
    });
  }
  return changes;
}

/** Commits, newest first, each with the fields that `format` gives as git's placeholders. */
export async function gitLog<Fields extends Record<string, string>>(
  cwd: string,
  format: Fields,
  args: string[],
  { file, ...options }: GitOptions & { file?: string } = {},
): Promise<Record<keyof Fields, string>[]> {
  const flags = Object.fromEntries(["--no-color", ...args].map((arg) => [arg, null]));
  const query = { format, splitter: "\x1f", file: file && `:(literal)${file}`, ...flags };
  return [...(await run(cwd, ["log"], options, (client) => client.log<Fields>(query))).result.all];
}

/** The branch, and each changed path with its two status letters. simple-git's parser drops spaces at the ends of a name. */
export async function gitStatus(
  cwd: string,
  args: string[],
): Promise<{ branch: string; changes: { status: string; path: string }[] }> {
  const fixed = ["--porcelain", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=none"];
  const [heading = "", ...lines] = await gitEntries(cwd, ["status", ...fixed, ...args]);
  return {
    branch: heading.replace(/^## (No commits yet on )?/, "").replace(/\.\.\..*/, ""),
    changes: lines.map((line) => ({ status: line.slice(0, 2), path: line.slice(3) })),
  };
}

/** The id of what `revision` names, or undefined if there is no such thing, as for `HEAD` before the first commit. */
export async function resolveRevision(
  cwd: string,
  revision: string,
  options?: GitOptions,
): Promise<string | undefined> {
  const args = ["rev-parse", "--verify", "--quiet", "--end-of-options", revision];
  return (await git(cwd, args, { ...options, mayFindNothing: true })) || undefined;
}

/** Where git keeps something of this checkout's, such as its `index`. */
export function gitPath(cwd: string, name: string): Promise<string> {
  return git(cwd, ["rev-parse", "--path-format=absolute", "--git-path", name]);
}

/** The root of the repository that holds `cwd`, or undefined outside any. One that git cannot read is a failure. */
export async function findRepository(cwd: string): Promise<string | undefined> {
  try {
    return await git(cwd, ["rev-parse", "--show-toplevel"]);
  } catch (error) {
    if (!messageOf(error).includes("not a git repository (or any")) throw error;
    // Git says the same of a repository whose HEAD is damaged.
    for (let at = cwd; at !== dirname(at); at = dirname(at)) {
      if (existsSync(join(at, ".git/objects"))) {
        throw new RelayError(`Git cannot read the repository ${join(at, ".git")}.`, "Check its HEAD and refs.");
      }
    }
    return undefined;
  }
}

/** `lacking` says what cannot be done outside a repository. */
export async function requireRepository(
  cwd: string,
  lacking: string,
  remedy = "Run `git init` there.",
): Promise<string> {
  const top = await findRepository(cwd);
  if (top) return top;
  throw new RelayError(`${cwd} is not a git repository, so ${lacking}.`, remedy);
}

/** A deadline that leaves an honest git the time to store this much. */
export function timeToStore(files: { size: number }[]): number {
  return files.reduce((ms, { size }) => ms + 10 + size / 2000, TIMEOUT_MS);
}

/** Ends every git that this process still has running, since no deadline holds once it has left. */
export async function endRunningGit(): Promise<void> {
  await Promise.all((await withVariable(`${STARTED_BY}=${process.pid}`)).map((pid) => terminate(pid, 1000)));
}

async function run<Result>(
  cwd: string,
  args: string[],
  { scope = "project", input = "", mayFindNothing, ...options }: GitOptions,
  task: (client: SimpleGit) => Promise<Result>,
): Promise<{ result: Result; output: Buffer }> {
  if (!existsSync(cwd)) throw new RelayError(`There is no folder ${cwd}.`, "Put it back.");
  const { simpleGit } = await import("simple-git");
  const [command = ""] = args;
  const wrapper = scope === "project" ? await confinement?.wrap({ cwd, args, env: options.env ?? {} }) : undefined;
  const { timeoutMs = SLOW.test(command) ? 2 * TIMEOUT_MS : TIMEOUT_MS } = options;
  const mark = `git-${randomUUID()}`;
  const env = {
    ...gitEnvironment(scope, cwd),
    ...options.env,
    ...wrapper?.env,
    [MARK]: mark,
    [STARTED_BY]: String(process.pid),
  };
  const settings = gitSettings(scope, cwd);
  const inheritedKeys = Object.entries(env).flatMap(([name, key]) => (name.startsWith("GIT_CONFIG_KEY_") ? key : []));
  let output = Buffer.alloc(0);
  const client = simpleGit(cwd, {
    ...(wrapper && { binary: ["/bin/sh", wrapper.script], unsafe: { allowUnsafeCustomBinary: true } }),
    config: Object.entries(settings).map((setting) => setting.join("=")),
    allowConfig: [...Object.keys(settings), ...inheritedKeys, "core.bare"],
    allowEnvironment: Object.keys(env),
    // By default it stops reading 50 ms after the exit, which on a busy machine cuts the output short.
    completion: { onClose: true, onExit: false },
    // For an empty string it would leave git waiting for input.
    input: () => Buffer.from(input),
    // By default an exit code with no message counts as success.
    errors(_, { exitCode, stdOut, stdErr }) {
      output = Buffer.concat(stdOut);
      if (exitCode === 0 || (exitCode === 1 && mayFindNothing)) return undefined;
      const silent = exitCode ? `exit code ${exitCode}` : `it was stopped before it had ended. ${IF_GIT_HANGS}`;
      return Buffer.from(Buffer.concat(stdErr).toString() || silent);
    },
  }).env(env);
  const finished = task(client).then(
    (result) => ({ result, output }),
    (error: unknown) => {
      // A remote's address may hold a password.
      const cause = messageOf(error).replace(/\/\/[^/@\s]+@/g, "//");
      throw new RelayError(`git ${command} failed: ${oneLine(cause, 400)}`);
    },
  );
  const outcome = await within(timeoutMs, finished);
  if (outcome) return outcome;
  // simple-git's own timeout ends git alone, and a filter would live on with the pipes open.
  await endMarked(mark);
  throw new RelayError(
    `git ${command} did not end within ${Math.round(timeoutMs / 1000)} s in ${cwd}, and was stopped.`,
    scope === "remote" ? "Check that the remote answers without asking for anything." : IF_GIT_HANGS,
  );
}
