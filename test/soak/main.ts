import { landingSoak } from "./landing.ts";
import { meshSoak } from "./mesh.ts";
import { SHORT } from "./run.ts";
import { soak } from "./soak.ts";

const SOAKS = {
  relay: (seed: number) =>
    soak({ seed, handoffs: 200, messages: 1000, kills: 100, rounds: 3, seconds: 420 }, console.log),
  sandbox: (seed: number) => soak({ seed, ...SHORT, sandbox: true }, console.log),
  landing: (seed: number) => landingSoak({ seed, agents: 8, rounds: 5, kills: 20 }),
  mesh: (seed: number) => meshSoak({ seed, messages: 10_000, partitionMs: 30_000 }),
};

/** Takes a seed and the names of soaks, in any order. */
export async function main(args: string[]) {
  const named = args.filter((arg) => arg in SOAKS);
  let count = 0;
  for (const name of named.length ? named : Object.keys(SOAKS)) {
    const { problems, ...figures } = await SOAKS[name](Number(args.find((arg) => /^\d+$/.test(arg)) ?? 1));
    console.log(name, figures);
    for (const problem of problems) console.log(`PROBLEM: ${problem}`);
    count += problems.length;
  }
  console.log(`${count} problems`);
  return count ? 1 : 0;
}
