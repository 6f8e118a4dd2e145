import type { Config } from "../../config/schema.ts";
import type { EngineName } from "../../config/sections/relay.ts";
import { engineNamed } from "../../engines/index.ts";
import type { Agent } from "../lifecycle/agent.ts";
import type { RunnerWith } from "./live.ts";

type Uses = RunnerWith<"config" | "assignment" | "report" | "cwd" | "alerts">;

/** Finds engines that are missing or too old: a fallback before it is needed, and any other when it does not start. */
export class EngineHealth {
  readonly #runner: Uses;
  readonly #changed: () => void;
  readonly #unfit = new Map<EngineName, string>();
  #reviewed: Config | undefined;

  constructor(runner: Uses, changed: () => void) {
    this.#runner = runner;
    this.#changed = changed;
  }

  usable(names: EngineName[]): EngineName[] {
    return names.filter((name) => !this.#unfit.has(name));
  }

  review(before: Agent): void {
    const { agent, services, engine } = this.#runner;
    const { config } = services;
    const { block } = agent;
    const began = !!block && block.cause !== before.block?.cause && block.cause !== "approval";
    if (began || config !== this.#reviewed || agent.generation !== before.generation) {
      const suspect = began && (block.cause === "start" || block.cause === "dialog") ? block.engine : undefined;
      // Spawned agents would each repeat what `main` has looked at.
      const spares = began || !services.assignment ? config.agent.fallback : [];
      this.#reviewed = config;
      this.#examine(new Set([...spares, ...(suspect ? [suspect] : [])])).catch(services.report);
    } else if (agent.fill.begun && this.#unfit.delete(engine.name)) {
      this.#tell();
    }
  }

  async #examine(names: Set<EngineName>): Promise<void> {
    const { config, cwd } = this.#runner.services;
    const known = JSON.stringify([...this.#unfit]);
    for (const name of this.#unfit.keys()) if (!names.has(name)) this.#unfit.delete(name);
    for (const name of names) {
      const failure = (await engineNamed(name).examine(config, cwd)).find(({ level }) => level === "fail");
      if (failure) this.#unfit.set(name, failure.text);
      else this.#unfit.delete(name);
    }
    this.#tell();
    if (JSON.stringify([...this.#unfit]) !== known) this.#changed();
  }

  #tell(): void {
    const { services, agent } = this.#runner;
    const lines = [...this.#unfit].map(([name, text]) => [name, `${agent.name} cannot use ${name}: ${text}`] as const);
    services.alerts.setAll(`engine:${agent.name}:`, new Map(lines));
  }
}
