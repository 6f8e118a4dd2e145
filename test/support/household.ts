import { vi } from "vitest";
import { stringify } from "yaml";
import { memberRunner } from "../../harness/daemon/members.ts";
import { Fleet } from "../../harness/fleet/fleet.ts";
import { addMember } from "../../harness/fleet/members.ts";
import { planSpawn } from "../../harness/fleet/plan.ts";
import { Runner } from "../../harness/relay/runner.ts";
import { callVerb } from "../../harness/verbs/index.ts";
import { openHome } from "./setup.ts";

/** A home with several agents and no session: a test takes each agent's messages and calls its verbs itself. */
export function openHousehold(agents: Record<string, object>, config = {}) {
  const home = openHome({ "config.yaml": stringify({ irc: { port: 0 }, ...config }) });
  for (const [name, request] of Object.entries(agents)) {
    const plan = planSpawn(home, undefined, { name, prompt: `Be ${name}.`, ...request });
    addMember(home.db, { ...plan, ready: true }, undefined);
  }
  home.fleet = new Fleet(home, (member) => memberRunner(home, member));
  const notices: string[] = [];
  home.changes.on("notice", (agent, text) => notices.push(`${agent}: ${text}`));
  const as = (agent: string, verb: string, input = {}): Promise<any> => {
    const caller: any = { role: "agent", runner: home.runners.get(agent), live: { agent, generation: 1 } };
    return callVerb(home, caller, verb, input, new AbortController().signal);
  };
  /** Delivers what waits for the agent, and returns it. */
  const take = (agent: string) => {
    const waiting = [...home.inbox.waiting(agent)];
    home.inbox.markOffered(waiting);
    for (const { id, seal } of waiting) {
      home.inbox.confirm({ agent, generation: 1 }, `[end of message ${id} #${seal}]`, Date.now());
    }
    return waiting;
  };
  return Object.assign(home, { as, take, notices, bodies: (agent: string) => take(agent).map(({ body }) => body) });
}

/** The real spawn, but for the session: the agent is paused before it gets one. */
export function spawnIdle(home, request, parent?: string) {
  vi.spyOn(Runner.prototype, "boot").mockImplementationOnce(async function (this: Runner) {
    this.agent.pause = { by: "owner", reason: "it has no session" };
  });
  return home.fleet.spawn(parent && home.runners.get(parent), request);
}
