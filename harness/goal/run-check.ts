import { stripVTControlCharacters } from "node:util";
import type { CommandResult } from "../lib/command.ts";
import { formatDuration } from "../lib/units.ts";
import type { Criterion } from "./criteria.ts";
import type { CheckOutcome, CriterionState } from "./results.ts";
import { stateOf } from "./trend.ts";

const NUMBER = /(?:(?<![\w.])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[+-]?\d+)?|(?<![\w.])\.\d+/gi;
/** In a pipeline, only the shell's complaint shows that a program is missing. */
const NOT_STARTED = /^(\/bin\/)?sh: .*(not found|No such file or directory|Permission denied)$/m;

export interface Place {
  cwd: string;
  env: Record<string, string>;
  timeoutMs: number;
  cancel: AbortSignal;
}

export type Runnable = Extract<Criterion, { kind: "check" | "measure" | "hidden" }>;

export function isRunnable(criterion: Criterion): criterion is Runnable {
  return criterion.kind === "check" || criterion.kind === "measure" || criterion.kind === "hidden";
}

export function lastNumberIn(text: string): number | undefined {
  const number = Number(stripVTControlCharacters(text).match(NUMBER)?.at(-1)?.replaceAll(",", ""));
  return Number.isFinite(number) ? number : undefined;
}

export function outcomeOf(criterion: Runnable, result: CommandResult, timeoutMs: number): CheckOutcome {
  const { exitCode, timedOut, stdout } = result;
  const said = stripVTControlCharacters(result.output);
  const lines = criterion.kind === "hidden" ? stdout.match(/(?<=^agent:).*/gim) : null;
  const told = lines?.map((line) => line.trim()).join("\n");
  const outcome = (state: CriterionState, why: string, value: number | null = null): CheckOutcome => ({
    state,
    value,
    told,
    output: `${why}\n${said}`.trim(),
  });
  if (timedOut) return outcome("unknown", `It did not end within ${formatDuration(timeoutMs)}.`);
  if (exitCode === undefined) return outcome("unknown", "It could not start, or was killed.");
  if (exitCode === 126 || exitCode === 127) return outcome("unknown", `It could not start: exit status ${exitCode}.`);
  const failure = `It failed with exit status ${exitCode}.`;
  if (criterion.kind !== "measure") return exitCode ? outcome("fail", failure) : outcome("pass", "");
  if (NOT_STARTED.test(said)) return outcome("unknown", "A part of it could not start.");
  // `grep -c` prints its 0 with exit status 1.
  if (exitCode && !(exitCode === 1 && /^\d+$/.test(said))) return outcome("unknown", failure);
  const value = lastNumberIn(stdout);
  if (value === undefined) return outcome("unknown", "It printed no number.");
  return outcome(stateOf(criterion, { state: "unknown", value }), "", value);
}
