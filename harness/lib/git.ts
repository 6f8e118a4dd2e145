import { execa } from "execa";
import { RelayError } from "./errors.ts";
import { oneLine } from "./text.ts";

/** Commits of ours need no identity of the user's, and pass for nobody else's. */
const IDENTITY = {
  GIT_AUTHOR_NAME: "Relaygent",
  GIT_AUTHOR_EMAIL: "relaygent@localhost",
  GIT_COMMITTER_NAME: "Relaygent",
  GIT_COMMITTER_EMAIL: "relaygent@localhost",
};

/** Never prompts, never takes a lock just to read, and ignores a repository that the environment points at. */
function gitEnvironment(): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_(DIR|WORK_TREE|INDEX_FILE)$/.test(name));
  return { ...Object.fromEntries(inherited), ...IDENTITY, GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0" };
}

/** Returns git's output. `index` is a private index file, and `config` holds settings such as `a.b=c`. */
export async function git(
  cwd: string,
  args: string[],
  { input = "", index = "", config = [] as string[] } = {},
): Promise<string> {
  const env = { ...gitEnvironment(), ...(index && { GIT_INDEX_FILE: index }) };
  const result = await execa("git", [...config.flatMap((each) => ["-c", each]), ...args], {
    cwd,
    env,
    extendEnv: false,
    input,
    timeout: 120_000,
    reject: false,
  });
  if (result.failed) {
    // A remote's address may hold a password.
    const cause = (result.stderr || (result.shortMessage ?? "")).replace(/\/\/[^/@\s]+@/g, "//");
    throw new RelayError(`git ${args[0]} failed: ${oneLine(cause, 300)}`);
  }
  return result.stdout;
}
