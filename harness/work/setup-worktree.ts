import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { type Home, requireProject } from "../home/layout.ts";
import { runAlone } from "../lib/command.ts";
import { readText } from "../lib/files.ts";
import { gitEntries } from "../lib/git.ts";
import { formatDuration, parseDuration } from "../lib/units.ts";
import { type Confined, confine } from "../relay/confinement/confinement.ts";
import { checkoutAround } from "../sandbox/git.ts";

/** Where `hooks/setup-worktree` is, if the owner has one. */
export function setupHookOf({ hooks }: Pick<Home, "hooks">): string | undefined {
  return [join(hooks, "setup-worktree")].find((file) => existsSync(file));
}

/** Runs that hook in a new checkout. Returns how it failed, if it did. */
export async function runSetupHook(
  services: Confined,
  cwd: string,
  mark: string,
  cancel?: AbortSignal,
): Promise<string | undefined> {
  const { home, config } = services;
  const hook = setupHookOf(home);
  if (!hook) return undefined;
  const timeoutMs = parseDuration(config.relay.done_timeout);
  const env = { ...config.spawn.env, RELAYGENT_PROJECT: requireProject(home) };
  const { argv } = await confine(services, { argv: [hook], cwd, folder: checkoutAround(home, cwd), show: [hook] });
  const { exitCode, timedOut, output } = await runAlone(argv, { cwd, env, timeoutMs, cancel }, mark);
  if (exitCode === 0) return undefined;
  const how = timedOut
    ? `It did not end within ${formatDuration(timeoutMs)}.`
    : exitCode === undefined
      ? "It could not start, or was killed. Is it executable?"
      : `It failed with exit status ${exitCode}.`;
  return `hooks/setup-worktree did not prepare a fresh checkout. ${how}\n${output}`.trim();
}

/** Copies the ignored files that `.worktreeinclude` names, as it does for Claude Code's own worktrees. */
export async function copyIncluded(source: string, worktree: string): Promise<void> {
  const list = join(source, ".worktreeinclude");
  if (!existsSync(list)) return;
  const patterns = (readText(list) ?? "").split(/\r?\n/).filter((line) => line.trim() && !line.startsWith("#"));
  if (!patterns.length) return;
  const excludes = patterns.map((pattern) => `--exclude=${pattern.trimEnd()}`);
  const named = await gitEntries(source, ["ls-files", "-z", "--others", "--ignored", ...excludes]);
  const input = named.flatMap((path) => (path.endsWith("/") ? [] : `./${path}\0`)).join("");
  const ignored = input
    ? await gitEntries(source, ["check-ignore", "-z", "--stdin"], { input, mayFindNothing: true })
    : [];
  for (const path of ignored) await cp(join(source, path), join(worktree, path), { verbatimSymlinks: true });
}
