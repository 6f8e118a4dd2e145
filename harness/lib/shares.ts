/** Whole numbers near the `parts`, which add up to their rounded sum: those that rounding down costs most go up. */
export function roundTogether(parts: number[]): number[] {
  const sum = parts.reduce((total, part) => total + part, 0);
  const rounded = parts.map(Math.floor);
  const missing = Math.round(sum) - rounded.reduce((total, part) => total + part, 0);
  const byRemainder = [...parts.entries()].sort(([, a], [, b]) => (b % 1) - (a % 1));
  const raised = new Set(byRemainder.slice(0, missing).map(([index]) => index));
  return rounded.map((part, index) => part + Number(raised.has(index)));
}
