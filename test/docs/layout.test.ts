import { existsSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";

test("each test file is named for the file or folder of harness/ that it tests", () => {
  const tests = readdirSync("test", { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".test.ts"));
  const subjects = tests
    .filter((path) => !/^(e2e|soak|docs|scripts)\//.test(path))
    .map((path) => `harness/${path.replace(/(\.slow)?\.test\.ts$/, "")}`);
  expect(subjects.length).toBeGreaterThan(0);
  expect(subjects.filter((path) => !existsSync(path) && !existsSync(`${path}.ts`))).toEqual([]);
});
