import type { Config } from "../config/schema.ts";
import { RelayError } from "../lib/errors.ts";
import type { Engine, Feature, Finding } from "./engine.ts";
import { ENGINES, type EngineName } from "./list.ts";

const loading = ENGINES.map(async (name) => [
  name,
  ((await import(`./${name}/index.ts`)) as { engine: Engine }).engine,
]);
const LOADED = Object.fromEntries(await Promise.all(loading)) as Record<EngineName, Engine>;

/** Each completes "It cannot". */
const FEATURES: Record<Feature, string> = {
  fork: "start as a copy of another conversation",
  adopt: "take over a conversation that was begun by hand",
  readOnly: "be kept from changing the project",
  consult: "answer questions in an earlier conversation",
  quota: "report the subscription's quota",
  tasks: "hold up a handoff for its background tasks",
  auto: "judge calls by itself as the `auto` mode does",
  halt: "be stopped in mid-turn, except by ending its process",
  exit: "be left asleep by exiting at the terminal",
  prices: "tell what its tokens cost",
};

export function engineNamed(name: EngineName): Engine {
  return LOADED[name];
}

/** The engine's lines in `doctor`, with what it cannot do. */
export async function examineEngine(engine: Engine, config: Config, cwd: string): Promise<Finding[]> {
  const findings = await engine.examine(config, cwd);
  const text = `${engine.title} cannot: ${engine.lacks.map((feature) => FEATURES[feature]).join("; ")}.`;
  return engine.lacks.length ? [...findings, { name: "Limits", level: "warn", text }] : findings;
}

export function requireFeature({ title, lacks }: Engine, feature: Feature): void {
  if (lacks.includes(feature)) throw new RelayError(`${title} cannot ${FEATURES[feature]}.`, "Use another engine.");
}
