import { expect, test } from "vitest";
import { lastGainOf, regressionOf } from "../../harness/goal/trend.ts";

const check: any = { kind: "check" };
const measure: any = { kind: "measure", direction: "down", target: 0 };
const history = (results: Record<number, string | number>): any[] =>
  Object.entries(results).map(([generation, result]) => ({
    generation: Number(generation),
    ...(typeof result === "number" ? { state: "fail", value: result } : { state: result, value: null }),
  }));

test("a regression names the generations between the last pass and the first failure", () => {
  expect(regressionOf(check, history({ 0: "fail", 2: "pass", 3: "unknown", 6: "fail", 7: "fail" }))).toEqual({
    from: 3,
    to: 6,
  });
  expect(regressionOf(check, history({ 0: "pass", 1: "fail", 2: "pass" }))).toBeNull();
  expect(regressionOf(check, history({ 0: "fail", 1: "fail" }))).toBeNull();
});

test("only a result that is better than all before it is a gain", () => {
  expect(lastGainOf(measure, history({ 0: 9, 1: 5, 2: 8, 3: 5, 4: "unknown" })).generation).toBe(1);
  expect(lastGainOf(check, history({ 0: "fail", 1: "pass", 2: "fail", 3: "pass" })).generation).toBe(1);
});
