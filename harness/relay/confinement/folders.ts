import { existsSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { DESCRIPTIONS } from "../../engines/list.ts";
import { type Home, repositoryAround } from "../../home/layout.ts";
import { isInside, resolved, statsOf } from "../../lib/files.ts";
import { gitEntries, gitPath } from "../../lib/git.ts";
import { firstLines, plural } from "../../lib/text.ts";
import { letterPath, makeAgentFolders } from "../../memory/letters.ts";
import { checkoutAround } from "../../sandbox/git.ts";
import { isPlain, joinLimits, type Limits } from "../../sandbox/limits.ts";
import { holdPlace, removePlaceholder } from "../../sandbox/placeholders.ts";
import { branchLimits, isFolder, repositoryLimits, repositoryOf } from "../../sandbox/repository.ts";
import { pathspecs } from "../../work/project-files.ts";
import type { Services } from "../services.ts";

type Needs = Pick<Services, "home" | "config" | "cwd" | "goals" | "alerts">;

/** Each takes a mount of its own. */
const MAX_PROTECTED = 300;
/** Editors and shells run what these say on entering a folder. */
const RUN_ON_ENTRY = [".vscode", ".idea", ".envrc", ".husky"];
const SETTINGS = DESCRIPTIONS.flatMap(({ inProject }) => inProject);
const WORKTREES = ".claude/worktrees";

/** What may be changed in the folder that an agent works in, and in its repository. */
export async function folderLimits(services: Needs, folder: string, readOnly: boolean): Promise<Partial<Limits>> {
  const { home, config } = services;
  const repository = repositoryOf(folder);
  if (readOnly) return { show: [folder, ...(repository ? [repository.top, repository.common] : [])] };
  const cwd = isInside(folder, services.cwd) ? services.cwd : folder;
  // A fresh checkout is compared with nothing, and is thrown away.
  const lasts = !checkoutAround(home, folder, ["checkouts"]);
  if (process.platform === "linux" && lasts) {
    const used = ["claude-code", config.agent.engine, ...config.agent.fallback];
    const own = DESCRIPTIONS.flatMap(({ name, inProject }) => (used.includes(name) ? inProject.slice(0, 1) : []));
    for (const name of [...own, WORKTREES]) holdPlace(join(folder, name));
  }
  const names = [...SETTINGS, ...RUN_ON_ENTRY];
  const hooks = repository ? [resolved(await gitPath(folder, "hooks"))] : [];
  const guard = [
    ...[folder, cwd].flatMap((each) => names.map((name) => join(each, name))),
    ...hooks,
    ...(lasts ? await protectedPaths(services, folder) : []),
  ];
  // Otherwise the folder above a guarded path could be renamed, and another put in its place.
  const above = guard.flatMap((path) => (existsSync(path) ? foldersBetween(folder, path) : []));
  const pinned = above.filter((path) => !guard.some((each) => isInside(each, path)));
  return joinLimits(
    { write: [folder, ...[...pinned, join(folder, WORKTREES)].filter(isFolder)], guard },
    repository ? repositoryLimits(repository) : {},
    repository && checkoutAround(home, folder) ? branchLimits(repository) : {},
  );
}

/** The notes, without the intent, their history or the letters of others. */
export function noteLimits(home: Home, agent: string): Partial<Limits> {
  makeAgentFolders(home, agent);
  const kb = resolved(home.kb);
  const letters = join(kb, relative(home.kb, dirname(letterPath(home, agent, 1))));
  const guard = [home.intent, join(kb, ".git"), join(kb, ".obsidian"), dirname(letters)];
  return { write: [kb, ...[letters].filter(isFolder)], guard };
}

export function removePlaceholders(folder: string): void {
  for (const name of SETTINGS) removePlaceholder(join(folder, name));
}

async function protectedPaths({ home, goals, alerts }: Needs, folder: string): Promise<string[]> {
  const { patterns, cwd: mains } = goals.protectedFiles();
  const cwd = checkoutAround(home, folder) ? join(folder, relative(repositoryAround(mains) ?? mains, mains)) : mains;
  if (!existsSync(cwd)) return [];
  const named = patterns.map((pattern) => join(cwd, pattern.replace(/\/(\*\*(\/\*)?)?$/, "")));
  const whole = named.filter((path) => isPlain(path) && isInside(cwd, path) && statsOf(path));
  const rest = patterns.filter((_, at) => !whole.includes(named[at] ?? ""));
  const listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ...pathspecs(rest)];
  const canList = rest.length > 0 && !!repositoryOf(cwd);
  const files = (canList ? await gitEntries(cwd, listing) : []).map((path) => join(cwd, path));
  const held = new Set([...whole, ...files.filter(isPlain)].slice(0, MAX_PROTECTED));
  const open = canList ? files.filter((path) => !held.has(path)).map((path) => relative(cwd, path)) : rest;
  const why = `It holds ${MAX_PROTECTED} paths, none with a bracket, and patterns only in a repository; protect a whole folder instead.`;
  const text = `The sandbox cannot guard ${plural(open.length, "protected path")}: ${firstLines(open, 5).join(", ")}. ${why}`;
  alerts.set("sandbox", open.length ? `${text} \`finish\` is still refused if they change.` : undefined);
  return [...held];
}

function foldersBetween(folder: string, path: string): string[] {
  const above = dirname(path);
  return above !== folder && isInside(folder, above) ? [above, ...foldersBetween(folder, above)] : [];
}
