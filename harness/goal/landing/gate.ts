import { tail } from "../../lib/text.ts";
import { keyOf } from "../criteria.ts";
import type { CheckOutcome } from "../results.ts";
import type { GateCheck, Results } from "./records.ts";

export interface Gate {
  /** These must pass. */
  own: GateCheck[];
  /** The goal's and those of earlier landings, which must be no worse than on the target. */
  shared: GateCheck[];
  /** What is known of the target. */
  known: Results;
  /** The goal's protected files that the work changes, without the owner's word. */
  touched: string[];
}

export interface Runs {
  onMerge(checks: GateCheck[]): Promise<CheckOutcome[]>;
  onTarget(checks: GateCheck[]): Promise<CheckOutcome[]>;
}

export function nameOf({ criterion, within }: GateCheck): string {
  return `${within} ${keyOf(criterion)}`;
}

/** A check runs on the target only where its result there decides. `failures` hold the evidence. */
export async function passGate(
  { own, shared, known }: Gate,
  runs: Runs,
): Promise<{ failures: string[]; results: Results; checks: number }> {
  const required = new Set(own.map(nameOf));
  const all = [...new Map([...shared, ...own].map((check) => [nameOf(check), check])).values()];
  const outcomes = await runs.onMerge(all);
  const seen = all.map((check, index) => ({ check, name: nameOf(check), now: outcomes[index] as CheckOutcome }));
  const isMeasure = ({ criterion }: GateCheck): boolean => criterion.kind === "measure";
  const isRed = seen.some(({ name, now }) => required.has(name) && now.state !== "pass");
  const undecided = seen.filter(
    ({ check, name, now }) => !isRed && !known[name] && (isMeasure(check) || now.state !== "pass"),
  );
  const there = undecided.length ? await runs.onTarget(undecided.map(({ check }) => check)) : [];
  const target = { ...known, ...Object.fromEntries(undecided.map(({ name }, index) => [name, there[index]])) };
  const failures = seen.flatMap(({ check: { criterion }, name, now }) => {
    const before = target[name];
    const evidence = tail(criterion.kind === "hidden" ? (now.told ?? "") : now.output, 1500);
    if (criterion.kind === "measure") {
      if (typeof before?.value !== "number") return [];
      const isWorse =
        now.value === null || (criterion.direction === "up" ? now.value < before.value : now.value > before.value);
      return isWorse
        ? `${criterion.text}: it is ${before.value} on the target, and ${now.value ?? "unknown"} with this work.\n${evidence}`
        : [];
    }
    if (now.state === "pass" || (!required.has(name) && before?.state !== "pass")) return [];
    const command = criterion.kind === "check" && criterion.command !== criterion.text ? ` (${criterion.command})` : "";
    return `${criterion.text}${command}: it ${required.has(name) ? "does not pass" : "passes on the target, and not with this work"}.\n${evidence}`;
  });
  return {
    failures: failures.map((failure) => failure.trim()),
    results: Object.fromEntries(seen.map(({ name, now: { state, value } }) => [name, { state, value }])),
    checks: seen.filter(({ check, name, now }) =>
      isMeasure(check) ? typeof target[name]?.value === "number" : now.state === "pass",
    ).length,
  };
}
