import { afterAll, beforeAll, expect } from "vitest";
import { withVariable } from "../../../harness/lib/processes.ts";
import { createRig, type Rig, type RigOptions } from "../rig.ts";
import { until } from "../wait.ts";
import { overMcp } from "./mcp.ts";

/** One rig for the tests of a file, which run in order. `prepare` has it before the relay starts. */
export function sharedRig(prepare: (rig: Rig) => unknown, options: RigOptions = {}) {
  const rig = {
    /** What a tool says to the owner. */
    say: async (verb: string, input = {}): Promise<string> => (await rig.api(verb, input)).text,
    async killDaemon() {
      const { pid } = rig.daemon();
      process.kill(pid, "SIGKILL");
      await until(async () => rig.daemon().pid !== pid && (await rig.agent()));
    },
    /** The helper's processes, and no others. */
    processesOf: (helper: string) => {
      const [mark] = /RELAYGENT_MARK='.*'/.exec(rig.read(`${rig.home}/run/${helper}/start.sh`));
      return withVariable(mark.replaceAll("'", ""));
    },
    offered: async () => (await overMcp(rig, "tools/list")).tools.map(({ name }) => name),
  } as Rig & Record<"say" | "killDaemon" | "processesOf" | "offered", (...args: any[]) => Promise<any>>;
  beforeAll(async () => {
    Object.assign(rig, await createRig(options));
    await prepare(rig);
    await rig.asleep();
  });
  afterAll(async () => {
    const errors = rig.errors();
    await rig.dispose();
    expect(errors).toEqual([]);
  });
  return rig;
}
