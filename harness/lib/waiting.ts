import type { EventEmitter } from "node:events";
import { once } from "node:events";

export type Listen = <Args extends unknown[]>(
  emitter: object,
  event: string,
  listener: (...args: Args) => void,
) => void;

/** Returns a function that adds listeners which last until `signal` fires. */
export function listenUntil(signal: AbortSignal): Listen {
  const undo: (() => void)[] = [];
  signal.addEventListener("abort", () => undo.forEach((each) => each()));
  return (emitter, event, listener) => {
    const bound = listener as (...args: unknown[]) => void;
    (emitter as EventEmitter).on(event, bound);
    undo.push(() => (emitter as EventEmitter).off(event, bound));
  };
}

/** Fires with `signal`, or after `ms`. Node 20 collects an `AbortSignal.timeout` that only `AbortSignal.any` holds, and it never fires. */
export function orAfter(signal: AbortSignal, ms: number): AbortSignal {
  const late = new AbortController();
  setTimeout(() => late.abort(new DOMException("The time ran out.", "TimeoutError")), ms).unref();
  return AbortSignal.any([signal, late.signal]);
}

export interface Latch<Value> {
  promise: Promise<Value>;
  open(value: Value): void;
}

export function latch<Value>(): Latch<Value> {
  let open: (value: Value) => void = () => undefined;
  const promise = new Promise<Value>((resolve) => (open = resolve));
  return { promise, open };
}

/** The promise's value, or undefined if it takes longer than `ms`. */
export async function within<Value>(ms: number, promise: Promise<Value>): Promise<Value | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>((resolve) => (timer = setTimeout(resolve, ms, undefined)));
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

/** Resolves with the first value of `probe` that is not undefined, looking again at each `event`. */
export async function until<Value>(
  emitter: EventEmitter,
  event: string,
  signal: AbortSignal,
  probe: () => Value | undefined,
): Promise<Value> {
  for (;;) {
    const value = probe();
    if (value !== undefined) return value;
    await once(emitter, event, { signal });
  }
}
