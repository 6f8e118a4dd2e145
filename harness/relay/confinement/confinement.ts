import { existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { type Needs, OWN } from "../../engines/confined.ts";
import type { Engine } from "../../engines/engine.ts";
import { engineNamed } from "../../engines/index.ts";
import { ENGINES } from "../../engines/list.ts";
import { projectOf } from "../../home/layout.ts";
import { findProgram } from "../../lib/environment.ts";
import { RelayError } from "../../lib/errors.ts";
import { fence, isInside, pathsIn, resolved } from "../../lib/files.ts";
import { confineGit } from "../../lib/git.ts";
import { ConfinedGit, checkoutAround } from "../../sandbox/git.ts";
import { hostsIn, shareHosts } from "../../sandbox/hosts.ts";
import { isPlain, joinLimits, type Limits, withPaths } from "../../sandbox/limits.ts";
import { cacheLimits, commonHosts, commonLimits, credentialVariables, ownersLimits } from "../../sandbox/places.ts";
import { commandFor, sharedFolderOf, temporaryFolderOf } from "../../sandbox/plan.ts";
import type { Services } from "../services.ts";
import { folderLimits, noteLimits, removePlaceholders } from "./folders.ts";
import { saveStanding } from "./standing.ts";

export type Confined = Pick<Services, "root" | "home" | "config" | "cwd" | "url" | "assignment" | "goals" | "alerts">;

/** What runs on an agent's behalf. */
export interface Task {
  argv: string[];
  cwd: string;
  /** The folder that it may change, if not the agent's. */
  folder?: string;
  /** Further paths that it may read. */
  show?: string[];
  /** For an engine: its private folder, and the paths that this agent must not read. */
  session?: { engine: Engine; folder: string; hidden: string[]; readOnly: boolean };
}

/** The agents' `PATH`, while the daemon's own leaves out the folders that they can write. */
const WHOLE_PATH = "RELAYGENT_AGENT_PATH";

/** Sets this process up for `agent.sandbox` as it now is: what it runs itself must not be the agents' to choose. */
export function followSandboxSetting({ root, home, config }: Pick<Services, "root" | "home" | "config">): void {
  const { sandbox } = config.agent;
  confineGit(sandbox ? new ConfinedGit(root, home) : undefined);
  fence(home.kb, sandbox);
  const whole = process.env[WHOLE_PATH];
  if (whole !== undefined) process.env.PATH = whole;
  delete process.env[WHOLE_PATH];
  if (!sandbox) return;
  const project = projectOf(home) ?? home.root;
  const theirs = [project, resolved(home.root), ...ownersLimits(config, project).write];
  const isSafe = (folder: string): boolean =>
    isAbsolute(folder) && !theirs.some((each) => isInside(each, folder) || isInside(each, resolved(folder)));
  process.env[WHOLE_PATH] = process.env.PATH;
  process.env.PATH = process.env.PATH?.split(delimiter).filter(isSafe).join(delimiter);
  shareHosts(sharedFolderOf(home), commonHosts(config));
}

/** The command line that runs a task: as it is, or in a sandbox where `agent.sandbox` is on. */
export async function confine(services: Confined, task: Task): Promise<{ argv: string[]; limits?: Limits }> {
  const { root, home, config, url, assignment } = services;
  if (!config.agent.sandbox) return { argv: task.argv };
  const agent = agentOf(services);
  const [shared, temporary] = [sharedFolderOf(home), temporaryFolderOf(home)];
  const scratch = join(temporary, agent);
  for (const folder of [shared, scratch]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { session } = task;
  const folder = task.folder ?? checkoutAround(home, services.cwd) ?? services.cwd;
  assertFit(folder, home.root);
  const needs = session ? sessionNeeds(services, session, scratch) : {};
  const program = session && findProgram(task.argv[0] ?? "", task.cwd);
  const project = projectOf(home) ?? services.cwd;
  const limits = joinLimits(
    commonLimits(root, home, program ? [program] : []),
    cacheLimits(),
    await folderLimits(services, folder, session?.readOnly ?? !!assignment?.readOnly),
    ownersLimits(config, project),
    { write: [scratch], show: [project, resolved(home.files), ...(task.show ?? []).map(resolved)] },
    { hide: ENGINES.flatMap((name) => engineNamed(name).privatePaths()).map(resolved) },
    session ? {} : { show: [resolved(home.kb)] },
    withPaths(joinLimits(needs), (paths) => paths.map(resolved)),
  );
  // Of two rules for one path, the one that opens it is the owner's or the engine's.
  limits.hide = limits.hide.filter((path) => !limits.show.includes(path) && !limits.write.includes(path));
  if (session) saveStanding(services, session.folder, limits);
  const isKept = (name: string): boolean => name in config.spawn.env || !!needs.variables?.test(name);
  const argv = commandFor(root, {
    argv: task.argv,
    cwd: task.cwd,
    env: { PATH: config.spawn.env.PATH ?? process.env[WHOLE_PATH] ?? "", TMPDIR: scratch, ...needs.env },
    unset: credentialVariables().filter((name) => !isKept(name)),
    limits,
    logins: needs.logins ?? [],
    shared,
    refusals: refusalsFileOf(home, agent),
    temporary,
    reserved: url ? [Number(new URL(url).port)] : [],
  });
  return { argv, limits };
}

export function refusalsFileOf(home: Services["home"], agent: string): string {
  return join(sharedFolderOf(home), `${agent}.refused`);
}

/** For a stop, when no sandbox is left. */
export function tidyAfterSandboxes(home: Services["home"], agents: Pick<Services, "cwd" | "assignment">[]): void {
  if (!existsSync(sharedFolderOf(home))) return;
  for (const { cwd } of agents) removePlaceholders(checkoutAround(home, cwd) ?? cwd);
  const living = agents.map(({ assignment }) => keptFolderOf(home, assignment));
  for (const kept of pathsIn(home.confined)) if (!living.includes(kept)) rmSync(kept, { recursive: true, force: true });
  for (const name of ["plans", "ports"]) rmSync(join(sharedFolderOf(home), name), { recursive: true, force: true });
  rmSync(temporaryFolderOf(home), { recursive: true, force: true });
}

export function agentOf({ assignment }: Pick<Services, "assignment">): string {
  return assignment?.name ?? "main";
}

function sessionNeeds(services: Confined, session: NonNullable<Task["session"]>, temporary: string): Needs {
  const { home, config, cwd, url, assignment } = services;
  const { engine, folder, hidden } = session;
  const [own, kept] = [join(folder, OWN), keptFolderOf(home, assignment)];
  for (const each of [own, kept]) mkdirSync(each, { recursive: true, mode: 0o700 });
  const needs = engine.needs({ config, cwd, folder, kept, temporary, apart: !!assignment?.reviews });
  const ours = {
    write: [own, kept],
    show: [folder, home.claim, ...(assignment?.fork ? [assignment.fork.transcript] : [])],
    hide: hidden,
    hosts: hostsIn([url]),
  };
  const env = { ...needs.env, RELAYGENT_DAEMON: url };
  return { ...needs, ...joinLimits(needs, noteLimits(home, agentOf(services)), ours), env };
}

function keptFolderOf(home: Services["home"], assignment: Services["assignment"]): string {
  return join(home.confined, String(assignment?.id ?? 0));
}

function assertFit(folder: string, home: string): void {
  const odd = [folder, home, homedir()].find((path) => !isPlain(path));
  if (odd) throw new RelayError(`The sandbox cannot hold ${odd}, which has *, ? or a bracket in it.`, "Rename it.");
  // Another agent may have put a link in its place.
  if (realpathSync(folder) !== folder) throw new RelayError(`${folder} has become a link.`, "Put the folder back.");
  if (isInside(folder, resolved(homedir())) || folder === dirname(folder)) {
    throw new RelayError(`A sandbox that can write all of ${folder} would confine nothing.`, "Use a project's folder.");
  }
}
