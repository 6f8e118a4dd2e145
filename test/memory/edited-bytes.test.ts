import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readText } from "../../harness/lib/files.ts";
import { editedBytes } from "../../harness/memory/edited-bytes.ts";
import { scratch } from "../support/setup.ts";

const FORMS = {
  "UTF-8": (text) => Buffer.from(text),
  "UTF-8 with a mark": (text) => Buffer.from(`\ufeff${text}`),
  "Latin-1": (text) => Buffer.from(text, "latin1"),
  "UTF-16": (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  "UTF-16, big end first": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
};

test.each(Object.keys(FORMS))("a line that is added to a note in %s changes no other byte", (form) => {
  const file = join(scratch(), "note.md");
  const lines = fc.array(fc.constantFrom("café", "naïve", "plain", ""), { minLength: 2, maxLength: 8 });
  fc.assert(
    fc.property(lines, fc.constantFrom("\n", "\r\n", "\r"), fc.nat(8), (old, end, at) => {
      writeFileSync(file, FORMS[form](old.join(end)));
      const edited = readText(file).split("\n").toSpliced(at, 0, "new").join("\n");
      expect(editedBytes(file, edited)).toEqual(FORMS[form](old.toSpliced(at, 0, "new").join(end)));
    }),
  );
});

test("a changed line may not lose a letter that could not be read", () => {
  const file = join(scratch({ "note.md": FORMS["Latin-1"]("café\n") }), "note.md");
  expect(() => editedBytes(file, readText(file).replace("caf", "the caf"))).toThrow(
    /is not UTF-8.*Type that letter anew/,
  );
  expect(editedBytes(file, "the café\n").toString()).toBe("the café\n");
});
