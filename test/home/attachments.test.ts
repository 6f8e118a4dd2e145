import { symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { placeFor, shareable } from "../../harness/home/attachments.ts";
import { homeAt } from "../../harness/home/layout.ts";
import { attempt } from "../support/attempt.ts";
import { scratch } from "../support/setup.ts";

test("only the agent's own work may leave, even if the home lies inside the project", () => {
  const open = ["project/a.txt", "project/home/files/b.txt", "project/home/kb/c.md"];
  const closed = [
    "outside",
    "project/.env",
    "project/.git/config",
    "project/home/token",
    "project/home/run/browser/cookies.json",
  ];
  const root = scratch(Object.fromEntries([...open, ...closed].map((path) => [path, "x"])));
  symlinkSync(join(root, "project/home/token"), join(root, "project/link"));
  const mayLeave = (path: string) =>
    !!attempt(() => shareable(`../${path}`, join(root, "project"), homeAt(join(root, "project/home"))));
  expect([...open, ...closed, "project/link", "project/home", "project/none"].filter(mayLeave)).toEqual(open);
});

test("a stranger's file name stays in its folder", () => {
  const folder = scratch();
  const name = fc.array(
    fc.oneof(fc.constantFrom("..", "/", ".", "\0", "𠮷".repeat(100)), fc.string({ unit: "binary" })),
  );
  fc.assert(
    fc.property(name, (parts) => {
      const path = placeFor(folder, parts.join(""), "key");
      expect(dirname(path)).toBe(join(folder, "key"));
      expect(Buffer.byteLength(path.slice(dirname(path).length))).toBeLessThan(255);
    }),
  );
});
