import { expect, test } from "vitest";
import { definitionsOf, mayDefineChecks, redefinitionOf } from "../../harness/goal/suspects/definitions.ts";
import { weakeningOf } from "../../harness/goal/suspects/tests.ts";

const SOURCES = {
  "a.test.js":
    'import { add } from "./a.js";\ntest("adds", () => {\n  expect(add(1, 2)).toBe(3);\n  expect(add(0, 0)).toBe(0);\n});\n',
  "test_a.py": "def test_adds():\n    assert add(1, 2) == 3\n    assert add(0, 0) == 0\n",
  "a_test.go": 'package a\nfunc TestAdds(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fatal("no")\n\t}\n}\n',
  "src/lib.rs": "fn add() -> u8 { 1 }\n#[cfg(test)]\nmod tests {\n#[test]\nfn adds() {\nassert_eq!(add(), 3);\n}\n}\n",
};
const edited = (path: string, from: string | RegExp, to: string) =>
  weakeningOf({ from: path, path }, SOURCES[path], SOURCES[path].replace(from, to));

test.each([
  ["a.test.js", "test(", "test.skip(", "skipped"],
  ["a.test.js", '"adds",', '"adds", { skip: true },', "skipped"],
  ["a.test.js", /$/, 'test.only("x", () => {});\n', "narrowed"],
  ["a.test.js", "{\n", "{\n  return;\n", "end before"],
  ["a.test.js", /.*add\(0.*\n/, "", "1 assertion removed"],
  ["a.test.js", /test\([\s\S]*/, "", "1 test removed"],
  ["a.test.js", "toBe(3)", "toBe(4)", "changed"],
  ["test_a.py", /^/, "@pytest.mark.skip\n", "skipped"],
  ["test_a.py", /^/, "@pytest.mark.xfail\n", "skipped"],
  ["test_a.py", "def test_", "def check_", "1 test removed"],
  ["a_test.go", "\tif", "\tt.Skip()\n\tif", "skipped"],
  ["a_test.go", /^/, "//go:build never\n", "skipped"],
  ["a_test.go", "t.Fatal", "t.Log", "1 assertion removed"],
  ["src/lib.rs", "#[test]", "#[test]\n#[ignore]", "skipped"],
  ["src/lib.rs", /#\[cfg[\s\S]*/, "", "no longer found"],
])("in %s, %s to %j is suspect", (path, from, to, why) => {
  expect(edited(path, from, to)).toContain(why);
});

test.each([
  ["a.test.js", /$/, 'test("more", () => {\n  expect(add(2, 2)).toBe(4);\n});\n'],
  ["a.test.js", "{ add }", "{ add, sub }"],
  ["test_a.py", /$/, "def test_more():\n    assert add(2, 2) == 4\n"],
  ["src/lib.rs", "{ 1 }", "{ 3 }"],
])("in %s, %s to %j is not", (path, from, to) => {
  expect(edited(path, from, to)).toBeUndefined();
});

test("a test file is suspect when it is deleted or moved, and a new one only if it can silence others", () => {
  const text = SOURCES["a.test.js"];
  const same = { from: "a.test.js", path: "a.test.js" };
  expect(weakeningOf(same, text, undefined)).toContain("deleted");
  expect(weakeningOf({ ...same, path: "a.old" }, text, text)).toContain("no longer found");
  expect(weakeningOf(same, undefined, text)).toBeUndefined();
  expect(weakeningOf(same, undefined, "process.exit(0)")).toContain("silence");
});

const manifest = (fields = {}, scripts = {}) =>
  JSON.stringify({
    scripts: { test: "npm run -s unit && sh ci/all.sh", unit: "node --test test", docs: "x", ...scripts },
    ...fields,
  });
const FILES = {
  "package.json": manifest(),
  "ci/all.sh": "CI=1 python3 ci/count.py src\nmake check\n",
  Makefile: "check:\n\t@./run-go\n",
};

test.each([
  ["package.json", manifest(), manifest({}, { unit: "true" }), 'script "unit"'],
  ["package.json", manifest(), manifest({}, { pretest: "rm -r test" }), 'script "pretest"'],
  ["package.json", manifest(), manifest({ jest: { testMatch: [] } }), "configuration"],
  ["package.json", manifest(), manifest({ dependencies: { a: "1" } }, { docs: "y" }), undefined],
  ["ci/all.sh", "a", "b", "script that a check runs was changed"],
  ["ci/count.py", "a", "b", "script that a check runs was changed"],
  ["run-go", undefined, "b", "script that a check runs was added"],
  ["Makefile", "a", "b", "configuration"],
  ["web/vitest.config.ts", undefined, "b", "configuration"],
  ["tests/conftest.py", undefined, "b", "configuration"],
  [
    "pyproject.toml",
    "[project]\na=1\n",
    "[project]\na=1\n[tool.pytest.ini_options]\naddopts='-k x'\n",
    "configuration",
  ],
  ["pyproject.toml", "[project]\na=1\n[tool.pytest]\nb=1\n", "[project]\na=2\n[tool.pytest]\nb=1\n", undefined],
  ["Cargo.toml", "[lib]\n", "[lib]\ntest = false\n", "configuration"],
  ["Cargo.toml", "[dependencies]\n", '[dependencies]\nx = "1"\n', undefined],
  ["src", "a", "b", undefined],
  ["tsconfig.json", "a", "b", undefined],
])("under `npm test`, a change of %s", async (path, before, after, why) => {
  const definitions = await definitionsOf(["npm test"], async (file) => (FILES[file] ? [FILES[file]] : []));
  const found = mayDefineChecks(path, definitions) ? redefinitionOf(path, definitions, before, after) : undefined;
  expect(found).toEqual(why && expect.stringContaining(why));
});
