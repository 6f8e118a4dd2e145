import fc from "fast-check";
import { expect, test } from "vitest";
import { parseCriteria } from "../../harness/goal/criteria.ts";
import { nextIntent, withChecks } from "../../harness/goal/intent-text.ts";

const ITEMS = [
  "All tests pass (check: `npm test`)",
  "No `.js` is left (measure: `git ls-files '*.js' | wc -l`, down to 0)",
  "It is fast (Measure: `npm run -s bench`, up to 5,000 ops/s)",
  "The README explains it",
  "They stay (protect: `test/acceptance/**`, `golden.json`)",
];
const READ = [
  { kind: "check", command: "npm test", text: "All tests pass" },
  { kind: "measure", command: "git ls-files '*.js' | wc -l", direction: "down", target: 0, text: "No `.js` is left" },
  { kind: "measure", command: "npm run -s bench", direction: "up", target: 5000, text: "It is fast" },
  { kind: "sentence", text: "The README explains it" },
  { kind: "protect", patterns: ["test/acceptance/**", "golden.json"], text: "They stay" },
];

test("the heading's form, the bullet, a checkbox and blank lines do not matter", () => {
  const heading = fc.constantFrom(
    "## Done when",
    "# DONE WHEN",
    "#### done when:",
    "**Done when**",
    "Done when:",
    "Done When\n---",
    "##Done when ##",
  );
  const bullet = fc.constantFrom("- ", "* ", "+ ", "1. ", "2) ", "- [ ] ", "* [x] ", "  - ", "• ");
  fc.assert(
    fc.property(heading, bullet, fc.constantFrom("\n", "\n\n", "  \n"), (title, mark, gap) => {
      const intent = `# Intent\n\nPort it.\n\n${title}${gap}${ITEMS.map((item) => mark + item).join(gap)}\n\n## Rules\n- Never force-push.\n`;
      expect(parseCriteria(intent)).toEqual(READ);
    }),
  );
});

test("an item may be wrapped, and comments and other code are never run", () => {
  const intent =
    "<!--\n## Done when\n- (check: `a`)\n\n-->\n## Done when\nAll of these:\n- It builds with `make`\n  (check: `make\n  all`)\n- `rm -rf x` is not needed\n";
  expect(parseCriteria(intent)).toEqual([
    { kind: "check", command: "make all", text: "It builds with `make`" },
    { kind: "sentence", text: "`rm -rf x` is not needed" },
  ]);
});

test.each([
  "(check: npm test)",
  "(check: `npm test)",
  "(check `npm test`)",
  "(check: `npm test`",
  "[check: `npm test`]",
  "check: `npm test`",
  "(chek: `npm test`)",
  "(check: ‘npm test’)",
  "(check: ` `)",
  "(check: `a` and `b`)",
  "(measure: `count`)",
  "(measure: `count`, below 5)",
  "(measure: `count`, up to 1,5)",
  "(measure: `count`, up to 5k)",
  "(protect: test/**)",
])("%s is named with its line, and is no criterion that can pass", (mark) => {
  expect(parseCriteria(`Goal.\n\n## Done when\n- It works ${mark}\n`)).toEqual([
    {
      kind: "unreadable",
      text: expect.stringContaining("It works"),
      problem: expect.stringMatching(/^Line 4 of intent\.md/),
    },
  ]);
});

test("a mark under another heading is not dropped in silence", () => {
  expect(parseCriteria("## Done if\n- Tests (check: `npm test`)\n")).toMatchObject([
    { problem: expect.stringMatching(/^Line 2.*Done when/) },
  ]);
});

test("no text makes the parser throw, and only what stands in a mark is ever a command", () => {
  const piece = fc.constantFrom(
    "(",
    ")",
    "`",
    "``",
    "check:",
    "measure:",
    "down to 1",
    " ",
    "\n",
    "- ",
    "x",
    "<!--",
    "-->",
    "## Done when\n",
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 40 }), (pieces) => {
      const text = `## Done when\n${pieces.join("")}`;
      const runs = parseCriteria(text).some((each) => "command" in each);
      expect(!runs || /\(\s*(check|measure):/.test(text)).toBe(true);
    }),
  );
});

test("any one-line command that is added to any intent is read back as it was given, once", () => {
  const command = fc
    .string({ unit: fc.constantFrom("a", " ", "`", "(", ")", "'", "$", "|", "#", "\\"), minLength: 1 })
    .filter((text) => !!text.trim());
  const intent = fc.constantFrom(
    "Goal.\n",
    "Goal.\n## Done when\n- Nice\n## Rules\n- None\n",
    "Goal.\n<!--\n## Done when\n- x\n-->\n",
  );
  fc.assert(
    fc.property(intent, command, (before, given) => {
      const after = withChecks(withChecks(before, [given]), [given]);
      expect(parseCriteria(after)).toEqual([
        ...parseCriteria(before),
        expect.objectContaining({ kind: "check", command: given.trim() }),
      ]);
    }),
  );
});

test("the next goal keeps the rules, and nothing else of the last", () => {
  const last =
    "# Intent\n\nOld goal.\n\n## Rules\n- Never push.\n### Style\n- Tabs.\n\n## Done when\n- Old (check: `old`)\n";
  expect(nextIntent(last, "New goal.", ["make"])).toBe(
    "# Intent\n\nNew goal.\n\n## Done when\n\n- (check: `make`)\n\n## Rules\n- Never push.\n### Style\n- Tabs.\n",
  );
});
