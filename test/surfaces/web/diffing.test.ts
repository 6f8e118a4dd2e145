import { createPatch } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { linesBetween, linesOfPatch, merged } from "../../../harness/surfaces/web/diffing.ts";

const text = fc
  .array(fc.constantFrom("a", "b", "", "-- old", "++ new", "@@ x", "diff --git"), { maxLength: 12 })
  .map((lines) => lines.map((line) => `${line}\n`).join(""));

test("each line of a patch has its kind and its number, whatever it starts with", () => {
  fc.assert(
    fc.property(text, text, (before, after) => {
      const lines = linesOfPatch(createPatch("file", before, after)).filter(({ kind }) => kind !== "meta");
      for (const { kind, number, text: line } of lines) {
        expect((kind === "removed" ? before : after).split("\n")[number - 1]).toBe(line);
      }
      expect(lines.some(({ kind }) => kind !== "same")).toBe(before !== after);
    }),
  );
  expect(linesBetween("-- old\nsame", "same")).toEqual([
    { kind: "removed", text: "-- old" },
    { kind: "same", text: "same" },
  ]);
});

test("a merge has the changes of both sides, and what they share once", () => {
  expect(merged("a\nb\nc\nd\n", "top\na\nb\nd\n", "a\nB\nc\nd\nend\n")).toBe("top\na\nB\nd\nend\n");
  expect(merged("a\nb\nc\n", "a\ntheirs\nc\n", "a\nmine\nc\n")).toBe("a\ntheirs\nmine\nc\n");
  expect(merged("", "# New\ntheirs\n", "# New\nmine\n")).toBe("# New\ntheirs\nmine\n");
  fc.assert(
    fc.property(text, text, (base, edited) => {
      const all = [merged(base, base, edited), merged(base, edited, base), merged(base, edited, edited)];
      expect(all).toEqual([edited, edited, edited]);
    }),
  );
});
