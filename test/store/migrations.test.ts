import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { MIGRATIONS } from "../../harness/store/migrations/index.ts";

/** The SHA-256 of each migration as it was released. A release adds to this list, and never edits it. */
const RELEASED = ["32dac205d51648082f734da4fc86dc55ef3cb118eb022c00cedec73790fc492b"];

test("a released migration never changes", () => {
  const digests = MIGRATIONS.map((sql) => createHash("sha256").update(sql).digest("hex"));
  expect(digests.slice(0, RELEASED.length)).toEqual(RELEASED);
});
