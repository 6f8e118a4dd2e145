import type { Config } from "../config/schema.ts";
import { projectOf, realFolder } from "../home/layout.ts";
import { forbidden, RelayError } from "../lib/errors.ts";
import { isInside } from "../lib/files.ts";
import { standingOf } from "../relay/confinement/standing.ts";
import type { Runner } from "../relay/runner.ts";
import { checkoutAround } from "../sandbox/git.ts";
import { mayWrite } from "../sandbox/limits.ts";
import { livingMembers, memberOf } from "./members.ts";
import type { HomeServices } from "./services.ts";

/** Any other argument could widen what a session may do, and we cannot know every flag of every engine. */
const HARMLESS_FLAG = /^(-m|--(model|fallback-model|effort|thinking|append-system-prompt|verbose))(=|$)/;

/** These decide which settings and programs a session finds. */
const DECISIVE_VARIABLE = /CONFIG|HOME|PATH|SETTINGS|PERMISSION|SANDBOX|NODE_OPTIONS|^LD_|^DYLD_/i;

type LimitServices = Pick<HomeServices, "home" | "cwd" | "runners" | "config">;
export type Profile = Config["spawn"]["profiles"][string];

export function checkLimits(
  { db, runners, config: { spawn } }: Pick<HomeServices, "db" | "runners" | "config">,
  depth: number,
): void {
  if (depth > spawn.max_depth) {
    throw forbidden(
      `spawn.max_depth is ${spawn.max_depth}, so this agent may not spawn another.`,
      "Do it yourself, or ask a peer.",
    );
  }
  const unfinished = livingMembers(db).filter(
    ({ name, reviews }) => !reviews && runners.get(name)?.agent.rest?.kind !== "finished",
  );
  if (unfinished.length >= spawn.max_agents) {
    throw new RelayError(
      `${unfinished.length} spawned agents are unfinished, which is spawn.max_agents.`,
      "Wait for one, end one, or raise the limit.",
    );
  }
}

export function assertHarmless(name: string, { args, env }: Profile): void {
  const isHarmless = (arg: string, at: number): boolean =>
    HARMLESS_FLAG.test(arg) || (!arg.startsWith("-") && HARMLESS_FLAG.test(args[at - 1] ?? ""));
  const doubtful =
    args.find((arg, at) => !isHarmless(arg, at)) ?? Object.keys(env).find((each) => DECISIVE_VARIABLE.test(each));
  if (doubtful === undefined) return;
  throw forbidden(
    `The profile ${name} has ${doubtful}, which could give more permission than you have.`,
    "Only the owner may use it.",
  );
}

/** `cwd` has its links resolved, and so has each folder that it is compared with. */
export function assertAllowed(services: LimitServices, parent: Runner, cwd: string): void {
  const { home, cwd: main, runners, config } = services;
  const project = projectOf(home) ?? main;
  const listed = config.spawn.allowed_paths.flatMap((path) => {
    try {
      return realFolder(path, project);
    } catch {
      return [];
    }
  });
  const family = [...runners.values()]
    .map(memberOf)
    .filter((each) => [each?.name, each?.parent].includes(parent.agent.name));
  const worktrees = family.flatMap((each) => each?.worktree ?? []);
  if (config.agent.sandbox && !worktrees.includes(cwd)) assertNoWider(parent, cwd);
  if ([project, ...listed, ...worktrees].some((folder) => isInside(folder, cwd))) return;
  throw forbidden(
    `An agent may not spawn in ${cwd}.`,
    `Allowed: ${[project, ...listed].join(", ")}. The owner can add to spawn.allowed_paths.`,
  );
}

/** The new agent may write its folder. */
function assertNoWider({ services, sessions, agent }: Runner, cwd: string): void {
  const own = checkoutAround(services.home, services.cwd) ?? services.cwd;
  const live = sessions.get(agent.current?.id);
  const limits = live && standingOf(live)?.limits;
  const isWritable = !!services.assignment?.readOnly || (!!limits && mayWrite(limits, cwd));
  if (isInside(own, cwd) && isWritable && !cwd.split("/").includes(".git")) return;
  throw forbidden(`An agent in ${cwd} could write where you cannot.`, `Spawn it in ${services.cwd}.`);
}
