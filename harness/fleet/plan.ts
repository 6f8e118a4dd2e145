import type { Config } from "../config/schema.ts";
import type { EngineName } from "../config/sections/relay.ts";
import { engineNamed, requireFeature } from "../engines/index.ts";
import { realFolder } from "../home/layout.ts";
import { forbidden, misuse, RelayError } from "../lib/errors.ts";
import { parseDuration } from "../lib/units.ts";
import { lastGeneration } from "../relay/record/generations.ts";
import type { Runner } from "../relay/runner.ts";
import { forkSource } from "./forks.ts";
import { assertAllowed, assertHarmless, checkLimits, type Profile } from "./limits.ts";
import { DEFAULT_CIRCLE, type Member, memberNamed, memberOf } from "./members.ts";
import { checkedName, freshName } from "./names.ts";
import type { HomeServices } from "./services.ts";

export type PlanServices = Pick<HomeServices, "home" | "cwd" | "db" | "runners" | "config">;

export interface SpawnRequest {
  prompt?: string;
  name?: string;
  cwd?: string;
  profile?: string;
  model?: string;
  engine?: EngineName;
  circle?: string;
  service?: boolean;
  fork?: string;
  readOnly?: boolean;
  time?: string;
  budget?: number;
  doneWhen?: string[];
  land?: boolean;
  /** Who hears of its end, if not the agent that spawns it. */
  reportsTo?: string;
}

/** Decides what a spawn makes, or refuses it. `parent` is undefined for the owner. */
export function planSpawn(home: PlanServices, parent: Runner | undefined, request: SpawnRequest): Omit<Member, "id"> {
  const { db, config } = home;
  const above = parent && memberOf(parent);
  const depth = parent ? (above?.depth ?? 0) + 1 : 0;
  checkLimits(home, depth);
  const name = request.name === undefined ? freshName((each) => !!memberNamed(db, each)) : checkedName(request.name);
  const namesake = memberNamed(db, name);
  if (namesake && !namesake.endedAt) {
    throw new RelayError(`There is already an agent named ${name}.`, "Choose another name, or end it first.");
  }
  // A goal knows its reviews by their agents' names.
  if (namesake?.reviews) throw misuse(`The name ${name} belongs to a review.`, "Choose another.");
  const circle = above?.circle ?? DEFAULT_CIRCLE;
  if (parent && (request.circle ?? circle) !== circle) {
    throw forbidden(`An agent spawns only into its own circle, ${circle}.`);
  }

  // The harness runs them with no permission asked.
  if (parent && request.doneWhen?.length) {
    throw forbidden("Only the owner may set an agent's checks.", "Tell it to use `add_check`.");
  }
  const profile = profileNamed(config, request.profile);
  const settings = parent?.services.config.agent ?? config.agent;
  const inherited =
    parent && parent.engine.name !== settings.engine ? { engine: parent.engine.name, model: undefined } : settings;
  const { fork } = request;
  const source = fork === undefined ? undefined : forkSource(home, parent, fork, request.engine ?? config.agent.engine);
  const engine = source?.engine ?? request.engine ?? profile?.engine ?? inherited.engine;
  const readOnly = !!request.readOnly || !!above?.readOnly;
  if (readOnly && request.land) throw misuse("A read-only agent has nothing to land.");
  if (readOnly) requireFeature(engineNamed(engine), "readOnly");
  if (source) requireFeature(engineNamed(engine), "fork");
  if (source && (request.engine ?? engine) !== engine) {
    throw misuse(`That conversation is on ${engine}, and so must its fork be.`);
  }
  const ownProfile = !!above && above.profile === request.profile;
  if (parent && profile && !ownProfile) assertHarmless(request.profile ?? "", profile);
  if (parent && engine !== inherited.engine && (above?.args.length || engine !== profile?.engine)) {
    throw forbidden(
      `Only the owner may choose ${engine}, which sends the project to another vendor.`,
      "They can offer it in a profile.",
    );
  }
  const task =
    request.prompt?.trim() ||
    (source?.fork.adopted ? "Go on with the work of the conversation that you began as." : "");
  if (!task) throw misuse("A new agent needs a task.", "Give a prompt.");
  const cwd = realFolder(request.cwd ?? source?.cwd ?? ".", parent?.services.cwd ?? home.cwd);
  if (parent) assertAllowed(home, parent, cwd);
  const inheritedModel = engine === inherited.engine ? inherited.model : null;
  const spawnedAt = Date.now();

  return {
    name,
    task,
    cwd,
    depth,
    engine,
    spawnedAt,
    parent: request.reportsTo ?? parent?.agent.name ?? null,
    circle: request.circle ?? circle,
    service: !!request.service,
    profile: request.profile ?? above?.profile ?? null,
    model: request.model ?? profile?.model ?? source?.model ?? inheritedModel ?? null,
    // What narrows the parent narrows its child too.
    args: [...(above?.args ?? []), ...(ownProfile ? [] : (profile?.args ?? []))],
    env: { ...above?.env, ...profile?.env },
    readOnly,
    budget: least(request.budget, above?.budget),
    deadline: least(request.time === undefined ? undefined : spawnedAt + timeBudget(request.time), above?.deadline),
    doneWhen: request.doneWhen,
    lands: request.land,
    fork: source?.fork ?? null,
    firstGeneration: namesake ? 1 : lastGeneration(db, name) + 1,
    worktree: null,
    branch: null,
    ready: false,
    endedAt: null,
    outcome: null,
  };
}

function profileNamed({ spawn: { profiles } }: Config, name: string | undefined): Profile | undefined {
  if (name === undefined || Object.hasOwn(profiles, name)) return name === undefined ? undefined : profiles[name];
  const known = Object.entries(profiles).map(([each, { description }]) =>
    description ? `${each} (${description})` : each,
  );
  throw new RelayError(
    `There is no profile ${name}.`,
    known.length ? `There is: ${known.join(", ")}.` : "Add it under spawn.profiles.",
  );
}

function timeBudget(text: string): number {
  const ms = parseDuration(text);
  if (ms >= 1000) return ms;
  throw misuse(`"${text}" is not a time budget.`, "Write it like 90s, 5m or 2h.");
}

function least(...values: (number | null | undefined)[]): number | null {
  const given = values.filter((value) => typeof value === "number");
  return given.length ? Math.min(...given) : null;
}
