import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../harness/config/load.ts";
import { readText } from "../../harness/lib/files.ts";
import { openHome, scratch } from "../support/setup.ts";

const asWindowsSaves = (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`;

test.each([
  ["UTF-8", (text) => Buffer.from(asWindowsSaves(text))],
  ["UTF-16 LE", (text) => Buffer.from(asWindowsSaves(text), "utf16le")],
  ["UTF-16 BE", (text) => Buffer.from(asWindowsSaves(text), "utf16le").swap16()],
])("files saved as %s with a byte order mark read like plain ones", async (_, save) => {
  const text = "# Intent\n\nBäume 🌲\n";
  expect(readText(join(scratch({ note: save(text) }), "note"))).toBe(text);
  const home = openHome({
    "kb/intent.md": save(text),
    "kb/tasks.md": save("- [ ] Gießen\n"),
    "config.yaml": save("relay:\n  done_when: prüfen\n"),
  });
  home.intent.review();
  expect(home.intent.text()).toBe(text);
  expect((await home.verb("tasks")).tasks).toMatchObject([{ text: "Gießen" }]);
  expect(loadConfig(home.home.config).relay.done_when).toBe("prüfen");
});
