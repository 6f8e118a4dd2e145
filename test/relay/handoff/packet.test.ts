import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { split } from "../../../harness/relay/handoff/packet.ts";
import { allowances } from "../../../harness/relay/limits/budget.ts";
import { updateGeneration } from "../../../harness/relay/record/generations.ts";
import { fill } from "../../../harness/relay/texts.ts";
import { openHome, put } from "../../support/setup.ts";

test("the packet stays within its budget and flat over 100 generations, and says what it left out", async () => {
  const home = openHome();
  const runner = home.runners.get("main");
  await home.verb("pin", { text: "The first rule." });
  const sizes = [];
  for (let generation = 1; generation <= 100; generation++) {
    const origin = { agent: "main", generation };
    for (let count = 0; count < 5; count++) {
      home.inbox.keepTyped(origin, `Word ${generation}.${count} ${"x".repeat(200)}`, generation * 10 + count);
    }
    put(home.home.kb, { "working-state.md": "A line of state that never gets trimmed.\n".repeat(generation * 60) });
    updateGeneration(home.db, origin, { letter: `## Goal\nLetter ${generation}` });
    runner.agent.generation = generation + 1;
    if (generation % 20 === 0) sizes.push((await home.verb("orient")).tokens);
  }
  const { text, parts, budget } = await home.verb("orient");
  expect(Math.max(...sizes)).toBeLessThan(Math.min(budget, sizes[0] * 1.02));
  expect(text).toMatch(/The first rule\.[\s\S]*Letter 100[\s\S]*and trim it[\s\S]*Word 100\.4[\s\S]*Word 100\.3/);
  const shown = text.match(/Word \d+\.\d/g).length;
  expect(text).toContain(`[${500 - shown} older messages can be found with \`search\`.]`);
  expect(parts.filter(({ leftOut }) => leftOut).map(({ title }) => title)).toEqual([
    "Working state",
    "What the owner said before, newest first",
  ]);
  expect((await home.verb("search", { query: "Word 1.0" })).hits[0].snippet).toContain("Word 1.0 ");
});

test("splitting loses nothing, keeps to the size and breaks no character", () => {
  const text = fc
    .array(fc.oneof(fc.string({ unit: "grapheme" }), fc.constantFrom("\n", "\n# ", "🎉".repeat(50))), { maxLength: 60 })
    .map((all) => all.join(""));
  fc.assert(
    fc.property(text, fc.integer({ min: 10, max: 200 }), (whole, size) => {
      const pieces = split(whole, size);
      expect(pieces.join("")).toBe(whole);
      expect(pieces.every((piece) => piece.length <= size && piece.isWellFormed())).toBe(true);
    }),
  );
});

test("a placeholder's value is never read as a placeholder", () => {
  const value = fc.oneof(fc.string(), fc.constantFrom("{{artifact}}", "$&"));
  fc.assert(
    fc.property(
      value,
      (note) => fill("<{{note}}|{{constructor}}>", { note, artifact: "x" }) === `<${note}|{{constructor}}>`,
    ),
  );
});

test("a weekly budget is paced by the day", () => {
  const wednesday = new Date(2027, 0, 6, 15).getTime();
  expect(allowances({ daily: "off", weekly: 70, pace: true } as any, wednesday)).toMatchObject([
    { dollars: 70, since: new Date(2027, 0, 4).getTime(), until: new Date(2027, 0, 11).getTime() },
    { dollars: 30, until: new Date(2027, 0, 7).getTime() },
  ]);
});

test.each(["working-state.md", "dead-ends.md", "handoff.md", "tasks.md"])(
  "the packet goes without a %s that cannot be read",
  async (name) => {
    const { home, verb, alerts } = openHome();
    const file = join(home.kb, name);
    const faults = [
      () => mkdirSync(file),
      () => execFileSync("mkfifo", [file]),
      () => symlinkSync(file, file),
      () => (put(home.kb, { [name]: "" }), truncateSync(file, 1 << 30)),
    ];
    for (const fault of faults) {
      rmSync(file, { recursive: true, force: true });
      fault();
      expect((await verb("orient")).text).toMatch(new RegExp(`Test the parts.*This part is left out: .*${name}`, "s"));
      expect(alerts.open()).toMatchObject([{ key: "packet:main", text: expect.stringContaining(file) }]);
    }
    rmSync(file);
    await verb("orient");
    expect(alerts.open()).toEqual([]);
  },
);
