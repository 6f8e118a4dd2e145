import { once } from "node:events";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { orAfter } from "../../harness/lib/waiting.ts";
import { delay } from "../support/wait.ts";

test("a time limit still fires after a garbage collection", async () => {
  setFlagsFromString("--expose-gc");
  const signal = orAfter(new AbortController().signal, 200);
  const fired = once(signal, "abort");
  await delay(1);
  runInNewContext("gc")();
  await Promise.race([fired, delay(5000)]);
  expect(signal.reason?.name).toBe("TimeoutError");
});
