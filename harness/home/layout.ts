import { chmodSync, existsSync, linkSync, mkdirSync, readdirSync, realpathSync, rmSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { codeOf, RelayError } from "../lib/errors.ts";
import { absolute, isInside, readText, writeAtomic } from "../lib/files.ts";

const LAYOUT = {
  config: "config.yaml",
  schema: "config.schema.json",
  token: "token",
  secrets: "secrets.json",
  database: "state.db",
  searchIndex: "search.db",
  kb: "kb",
  intent: "kb/intent.md",
  letters: "kb/letters",
  actions: "actions/handoff",
  hooks: "hooks",
  /** The owner's hidden check. */
  verify: "hooks/verify",
  /** Checkpoints, and the states of folders that goals were checked on. They hold untracked files too. */
  trees: "trees.git",
  /** What the engines of sandboxed agents keep from one session to the next. */
  confined: "confined",
  /** What `mesh init` writes for nats-server. */
  mesh: "mesh",
  logs: "logs",
  log: "logs/daemon.log",
  /** What agents may read: packets, long messages and job logs. */
  files: "files",
  /** Mail and files that wait to be sent. No agent may change what was checked or approved. */
  outbox: "outbox",
  /** What only a running relay needs. */
  run: "run",
  lock: "run/lock",
  daemonInfo: "run/daemon.json",
  failure: "run/failure",
  recovery: "run/recovery",
  /** Holds the path of the project that this home belongs to. */
  claim: "project",
} as const;

export type Home = Record<keyof typeof LAYOUT | "root", string>;

export function homeAt(root: string): Home {
  const paths = Object.entries(LAYOUT).map(([name, path]) => [name, join(root, path)]);
  return { root, ...Object.fromEntries(paths) } as Home;
}

export function projectOf(home: Home): string | undefined {
  const claimed = readText(home.claim)?.replace(/\n+$/, "");
  return claimed && spelledAsOnDisk(claimed);
}

/** On a disk that ignores letter case, a folder has many spellings. Only the system's own realpath knows the true one. */
function spelledAsOnDisk(folder: string): string {
  const real = existsSync(folder) ? realpathSync.native(folder) : folder;
  return real.normalize().toLowerCase() === folder.normalize().toLowerCase() ? real : folder;
}

/** An agent must never be started in whatever folder the daemon happens to be in. */
export function requireProject(home: Home): string {
  const project = projectOf(home);
  if (project?.trim()) return project;
  throw new RelayError(
    `${home.claim} is empty or missing, so the home's project is unknown.`,
    "Write the project's path into it.",
  );
}

export function allHomes(): Home[] {
  const names = existsSync(homesFolder()) ? readdirSync(homesFolder(), { withFileTypes: true }) : [];
  const homes = names.filter((entry) => !entry.isFile()).map(({ name }) => homeAt(join(homesFolder(), name)));
  return homes.filter((home) => existsSync(home.claim));
}

export function namedHome(): Home | undefined {
  return process.env.RELAYGENT_HOME ? homeAt(resolve(process.env.RELAYGENT_HOME)) : undefined;
}

/** The home of the project around `folder`. A repository inside a project is a project of its own. */
export function homeAround(folder: string): Home | undefined {
  const all = allHomes();
  // An agent's worktree lies in its home.
  const holder = all.find(({ root }) => isInside(realpathSync.native(root), folder));
  if (holder) return holder;
  const homes = new Map(all.map((home) => [projectOf(home), home]));
  for (let at = folder; ; at = dirname(at)) {
    if (homes.has(at) || existsSync(join(at, ".git")) || at === dirname(at)) return homes.get(at);
  }
}

export function repositoryAround(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return folder === dirname(folder) ? undefined : repositoryAround(dirname(folder));
}

/** The home that `project` has or would get. Creates nothing. */
export function homeFor(project: string): Home {
  const known = namedHome() ?? allHomes().find((home) => projectOf(home) === project);
  if (known) return known;
  const name = basename(project) || "root";
  for (let count = 1; ; count++) {
    const home = homeAt(join(homesFolder(), count === 1 ? name : `${name}-${count}`));
    // An emptied claim may have been this project's, which must not get a second home without a word.
    if ((projectOf(home) || project) === project) return home;
  }
}

export function claimHome(home: Home, project: string): void {
  const draft = `${home.claim}.${process.pid}`;
  writeAtomic(draft, `${project}\n`);
  chmodSync(home.root, 0o700);
  try {
    // A link appears whole or not at all, so of two starts at one instant exactly one claims the home.
    linkSync(draft, home.claim);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  } finally {
    rmSync(draft);
  }
  assertBelongs(home, project);
  for (const folder of [home.run, home.logs, home.files]) mkdirSync(folder, { recursive: true, mode: 0o700 });
}

export function assertBelongs(home: Home, project: string): void {
  const owner = existsSync(home.claim) ? requireProject(home) : project;
  if (owner === project || owner === spelledAsOnDisk(project)) return;
  throw new RelayError(
    `The home ${home.root} belongs to ${owner}, not to ${project}.`,
    `Give this project its own RELAYGENT_HOME, or, if the project has moved, write its new path into ${home.claim}.`,
  );
}

export function realFolder(path: string, base = process.cwd()): string {
  const folder = absolute(base, path);
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return realpathSync.native(folder);
  throw new RelayError(`There is no folder ${folder}.`, "Create it, or name another.");
}

function homesFolder(): string {
  return join(homedir(), ".relaygent");
}
