import type { Config } from "../config/schema.ts";
import type { Member } from "../fleet/members.ts";
import { Runner } from "../relay/runner.ts";
import type { Services } from "../relay/services.ts";

/** A spawned agent has its own folder, and the settings with its own engine, model and variables. */
export function memberRunner(home: Services, member: Member): Runner {
  let last: { base: Config; own: Config } | undefined;
  const config = (): Config => {
    const base = home.config;
    if (last?.base !== base) {
      const agent = { ...base.agent, engine: member.engine, model: member.model ?? undefined };
      const spawn = { ...base.spawn, env: { ...base.spawn.env, ...member.env } };
      last = { base, own: { ...base, agent, spawn, relay: { ...base.relay, done_when: undefined } } };
    }
    return last.own;
  };
  const services = Object.create(home, {
    cwd: { value: member.cwd },
    assignment: { value: member },
    config: { get: config },
    // A reviewer is told nothing from the builder's notes.
    ...(member.reviews && { recall: { value: (): string => "" } }),
  }) as Services;
  return new Runner(services, member.name);
}
