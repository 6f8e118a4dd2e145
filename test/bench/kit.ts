import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { createRig, type Rig, type RigOptions } from "../support/rig.ts";

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export const p99 = (values: number[]) => values.toSorted((a, b) => a - b)[Math.floor(values.length * 0.99)];

const figure = (value: number, unit: string) => `${Number(value.toPrecision(3))} ${unit}`.trim();
const verdict = (met: boolean) => (met ? "met" : "**missed**");

export function compare(name: string, ours: number, baseline: number, against: string, most?: number, unit = "ms") {
  const ratio = ours / baseline;
  const target = most ? `≤ ${most}× | ${verdict(ratio <= most)}` : " | ";
  console.log(
    `| ${name} | ${figure(ours, unit)} | ${figure(baseline, unit)}, ${against} | ${Number(ratio.toPrecision(3))}× | ${target} |`,
  );
}

export function state(name: string, value: number, unit: string, limit?: { most?: number; least?: number }) {
  const { most = Infinity, least = -Infinity } = limit ?? {};
  const target = limit
    ? `${most < Infinity ? `≤ ${figure(most, unit)}` : `≥ ${figure(least, unit)}`} | ${verdict(value <= most && value >= least)}`
    : " | ";
  console.log(`| ${name} | ${figure(value, unit)} | | | ${target} |`);
}

/** Runs `work` with rigs that are disposed of whatever happens. */
export async function withRigs(work: (rig: (options?: RigOptions) => Promise<Rig>) => Promise<void>) {
  const rigs: Rig[] = [];
  try {
    await work(async (options) => {
      // The scripted model reports thousands of full contexts, which the default budget would stop.
      rigs.push(await createRig({ ...options, config: { budget: { daily: "off" }, ...options?.config } }));
      return rigs.at(-1);
    });
  } finally {
    for (const rig of rigs) await rig.dispose();
  }
}

/** The median of each measure, taken in turns so that all meet the same machine. */
export async function inTurns(rounds: number, measures: (() => number | Promise<number>)[]) {
  const samples = measures.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const offset of measures.keys()) {
      const index = (round + offset) % measures.length;
      samples[index].push(await measures[index]());
    }
  }
  return samples.map(median);
}

export async function timed(work: () => unknown) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export const timeProgram = (rig: Rig, file: string, ...args: string[]) =>
  timed(() => {
    const { status, stderr } = spawnSync(file, args, {
      env: rig.env,
      cwd: rig.project,
      stdio: ["ignore", "ignore", "pipe"],
    });
    if (status !== 0 && file !== "rg") throw new Error(`${args.join(" ")}: ${String(stderr)}`);
  });

export const timeCommand = (rig: Rig, ...args: string[]) => timeProgram(rig, process.execPath, rig.bin, ...args);

/** Commits 50,000 files to the rig's repository. */
export function largeProject(rig: Rig) {
  for (let index = 0; index < 50_000; index++) {
    rig.write(join(rig.project, `part-${index % 500}/${index}.txt`), String(index));
  }
  rig.git(rig.project, "add", "-A");
  rig.git(rig.project, "-c", "gc.auto=0", "commit", "-qm", "Start");
}

export const megabytes = (pid: number) => Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)])) / 1024;

/** Claude Code in tmux with no relay. */
export function bare(rig: Rig, settings = {}) {
  const tmux = (...args: string[]) =>
    execFileSync("tmux", ["-S", join(rig.root, "bare"), "-f", "/dev/null", ...args], {
      env: rig.env,
      cwd: rig.project,
    });
  tmux("start-server", ";", "set", "-g", "exit-empty", "off");
  const file = rig.write(join(rig.root, "settings.json"), JSON.stringify(settings));
  return {
    launch: () =>
      tmux(
        "new-session",
        "-d",
        "-x",
        "120",
        "-y",
        "40",
        "claude",
        "--permission-mode",
        "dontAsk",
        "--settings",
        file,
        "--",
        "Work.",
      ),
    paste: (text: string) => tmux("set-buffer", text, ";", "paste-buffer", "-p", ";", "send-keys", "Enter"),
    end: () => tmux("kill-session"),
  };
}
