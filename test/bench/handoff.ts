import { letterWanted, writeLetter } from "../../harness/demo/worker.ts";
import type { Rig } from "../support/rig.ts";
import { delay, until } from "../support/wait.ts";
import { corpus } from "./corpus.ts";
import { bare, compare, inTurns, largeProject, withRigs } from "./kit.ts";

function measure(name: string, prepare: (rig: Rig) => void, sandbox = false) {
  return withRigs(async (create) => {
    const rig = await create({ config: { guards: { idle_generations: 0 }, agent: { sandbox } } });
    const cold = await create({ script: () => ({}) });
    rig.git(rig.project, "init");
    prepare(rig);
    await rig.asleep();
    await delay(3000);
    await until(async () => (await rig.api("status")).indexing === null, "the index", 300_000);
    const claude = bare(cold);
    const gap = async () => {
      rig.play((request) => ({ tools: [writeLetter(letterWanted(request), "Carry on.")], delayMs: 2000 }), {
        text: "Written.",
      });
      const first = await rig.handOff();
      await delay(1500);
      return first.at - rig.model.requests[rig.model.requests.indexOf(first) - 1].repliedAt;
    };
    const launch = async () => {
      const [count, start] = [cold.model.requests.length, performance.now()];
      claude.launch();
      const { at } = await until(() => cold.model.requests[count]);
      claude.end();
      await delay(500);
      return at - start;
    };
    const [ours, baseline] = await inTurns(9, [gap, launch]);
    compare(name, ours, baseline, "a cold launch", 0.5);
  });
}

export const handoff = () => measure("Predecessor's last reply to successor's first request", () => {});

export const confinedHandoff = () => measure("Handoff gap in the sandbox", () => {}, true);

export const largeHandoff = () =>
  measure("Handoff gap with 10,000 notes and 50,000 files", (rig) => {
    corpus(3).notes(rig.kb, 10_000);
    largeProject(rig);
  });
