import { setTimeout as delay } from "node:timers/promises";

export { delay };

/**
 * The first truthy value of `probe`. The limit leaves room for a machine whose cores are all busy, and a costly probe
 * is made less often, so that it does not slow down what it waits for.
 */
export async function until<Value>(probe: () => Value | Promise<Value>, what = String(probe), timeoutMs = 90_000) {
  for (const start = Date.now(); Date.now() - start < timeoutMs; ) {
    const asked = performance.now();
    const value = await probe();
    if (value) return value as NonNullable<Exclude<Value, false>>;
    await delay(Math.min(200, 20 + 20 * (performance.now() - asked)));
  }
  throw new Error(`Timed out waiting for ${what}`);
}
