import type { EngineName } from "../../config/sections/relay.ts";
import type { Launch } from "../../engines/engine.ts";
import { engineNamed } from "../../engines/index.ts";
import { withoutAuto } from "../../engines/permissions/rules.ts";
import type { Agent, Handoff, Session } from "../lifecycle/agent.ts";
import { PREFIX } from "../texts.ts";
import type { LiveSession, RunnerWith } from "./live.ts";

export type LaunchChoices = Pick<Launch, "resume" | "model" | "prompt" | "fork" | "args" | "config">;

/** A model, arguments and a conversation each belong to the engine that they were named for, and no other gets them. */
export function launchChoices(
  { agent, services }: RunnerWith<"assignment" | "config" | "cwd">,
  live: LiveSession,
  session: Session | undefined,
  resume: boolean,
): LaunchChoices {
  const { assignment, config, cwd } = services;
  const configured = { engine: config.agent.engine, model: config.agent.model ?? null };
  const chosen = ownersChoice(agent, session === agent.next ? agent.handoff : null, configured.engine);
  const own = live.engine.name === configured.engine ? assignment : undefined;
  const narrows = live.engine.name !== chosen.engine && engineNamed(chosen.engine).lacks.includes("auto");
  const goal = assignment ? "your task" : "the owner's intent";
  return {
    resume,
    config: narrows ? withoutAuto(config, cwd) : config,
    model: [chosen, configured].find(({ engine, model }) => engine === live.engine.name && model)?.model ?? null,
    args: own?.args ?? [],
    fork: !resume && live.generation === own?.firstGeneration ? own.fork : null,
    prompt: session?.prompted ? `${PREFIX} Work on ${goal}. What you need to know is attached.` : null,
  };
}

/** What `handoff --engine` and `--model` have said, this time or before. */
function ownersChoice(
  agent: Agent,
  handoff: Handoff | null,
  usual: EngineName,
): { engine: EngineName; model: string | null } {
  if (handoff?.engine) return { engine: handoff.engine, model: handoff.model };
  return { engine: agent.engine ?? usual, model: handoff?.model ?? agent.model };
}
