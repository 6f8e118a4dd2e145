import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { newToken, Secrets } from "../../harness/home/secrets.ts";
import { scratch } from "../support/setup.ts";

test("any stored value is masked, also inside JSON, as is any token of ours", () => {
  const folder = scratch();
  let count = 0;
  fc.assert(
    fc.property(fc.string({ minLength: 8, unit: "grapheme-ascii" }), (value) => {
      const secrets = new Secrets(join(folder, String(count++)), "");
      secrets.set("K", value);
      expect(secrets.mask(`→${value}→${JSON.stringify(value).slice(1, -1)}→${newToken()}`)).toBe(
        "→[secret:K]→[secret:K]→[secret:token]",
      );
    }),
    { numRuns: 50 },
  );
});

test("a broken file is named and not overwritten, and what was known stays masked", () => {
  const file = join(scratch(), "secrets.json");
  const secrets = new Secrets(file, "");
  secrets.set("A", "first-value");
  writeFileSync(file, '{"A": "first-value",');
  expect(() => secrets.set("B", "second")).toThrow(/secrets\.json is not a JSON object/);
  secrets.refresh();
  expect([readFileSync(file, "utf8"), secrets.mask("first-value")]).toEqual(['{"A": "first-value",', "[secret:A]"]);
});

test("a record keeps its names and paths when a secret is a common word, and a call's data never keeps a secret", () => {
  const secrets = new Secrets(join(scratch(), "secrets.json"), "");
  secrets.protect(Object.entries({ A: "main", B: "1234", C: "Hunter2", D: "secret" }));
  const names = { agent: "main", generation: 1234, id: "call_1234", letter: "/my kb/letters/main/1.md" };
  const masked = secrets.stringify({
    ...names,
    text: "main",
    tool: "Hunter2",
    input: { id: "main", pin: 1234, Hunter2: 1 },
  });
  expect(JSON.parse(masked)).toEqual({
    ...names,
    text: "[secret:A]",
    tool: "[secret:C]",
    input: { id: "[secret:A]", pin: "[secret:B]", "[secret:C]": 1 },
  });
  expect(secrets.stringify(JSON.parse(masked))).toBe(masked);
});
