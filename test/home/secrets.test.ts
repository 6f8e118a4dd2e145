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
