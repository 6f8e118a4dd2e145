import fc from "fast-check";
import { expect, test } from "vitest";
import { fenced, plain, renderer } from "../../harness/chat/markdown/render.ts";
import { DISCORD } from "../../harness/chat/platforms/discord/format.ts";
import { SLACK } from "../../harness/chat/platforms/slack/format.ts";
import { decoded } from "../../harness/chat/platforms/slack/messages.ts";
import { TELEGRAM } from "../../harness/chat/platforms/telegram/format.ts";
import { shownOfHtml } from "../support/chat/telegram.ts";

const render = renderer();
const inAll = (markdown: string) => [SLACK, DISCORD, TELEGRAM].map((format) => render(markdown, format).join("⏎"));

const PIECES = [
  "**",
  "*",
  "_",
  "~~",
  "`",
  "```",
  "\n```js\n",
  "\n",
  "\n\n",
  "\n- ",
  "\n1. ",
  "\n> ",
  "\n# ",
  " ",
  "| a | b |\n|-|-|\n",
];
const HOSTILE = [
  "<",
  "&",
  ">",
  "<!here>",
  "<@U1>",
  "@someone",
  "[x](!channel)",
  "[x](tg://user?id=1)",
  "&lt;!here&gt;",
  "&#64;name1",
];
const WORDS = [
  "word",
  "é",
  "👩‍👩‍👧",
  "漢字",
  "https://example.com/a_b?c=1&d=2",
  "[label](https://example.com/)",
  "x".repeat(150),
];
const markdown = fc
  .array(fc.constantFrom(...PIECES, ...HOSTILE, ...WORDS), { maxLength: 80, size: "max" })
  .map((all) => all.join(""));

test.for([
  [
    "# Title\n\n**b** *i* ~~s~~ `a<b`",
    "*Title*\n\n*b* _i_ ~s~ `a&lt;b`",
    "**Title**\n\n**b** *i* ~~s~~ `a<b`",
    "<b>Title</b>\n\n<b>b</b> <i>i</i> <s>s</s> <code>a&lt;b</code>",
  ],
  [
    "[PR](https://x.test/?a=1&b=2)",
    "<https://x.test/?a=1&amp;b=2|PR>",
    "[PR](<https://x.test/?a=1&b=2>)",
    '<a href="https://x.test/?a=1&amp;b=2">PR</a>',
  ],
  [
    "```ts\na && b\n```",
    "```\na &amp;&amp; b\n```",
    "```ts\na && b\n```",
    '<pre><code class="language-ts">a &amp;&amp; b</code></pre>',
  ],
  ["> said", "> said", "> said", "▎said"],
  ["snake_case in Vec<T>", "snake_case in Vec&lt;T&gt;", "snake\\_case in Vec\\<T>", "snake_case in Vec&lt;T&gt;"],
  [
    "| a | long |\n|-|-|\n| 100 | 2 |",
    "```\na    long\n100  2\n```",
    "```\na    long\n100  2\n```",
    "<pre>a    long\n100  2</pre>",
  ],
])("%j in each format", ([source, ...expected]) => {
  expect(inAll(source)).toEqual(expected);
});

test.for([
  ["Steps:\r\n\r\n3. one\r\n   - two\r\n4. three\r\n\r\nDone", "Steps:\n\n3. one\n   • two\n4. three\n\nDone"],
  ["42.", "42. "],
  ["See [the lexer](src/lexer.ts) and main.py", "See the lexer (src/lexer.ts) and main.py"],
])("%j keeps its words", ([source, expected]) => {
  expect(inAll(source)).toEqual([expected, expected, expected]);
});

test("every message fits, is well formed, keeps characters whole and pings nobody", () => {
  fc.assert(
    fc.property(markdown, fc.integer({ min: 400, max: 900 }), (source, limit) => {
      const [slack, discord, telegram] = [SLACK, DISCORD, TELEGRAM].map((format) =>
        render(source, { ...format, limit }),
      );
      for (const text of [...slack, ...discord, ...telegram]) {
        expect(text.length).toBeLessThanOrEqual(limit);
        expect(text.trim()).not.toBe("");
        expect(text.replaceAll("👩‍👩‍👧", "")).not.toMatch(/[\ud800-\udfff]|\u200d/);
      }
      for (const text of slack) expect(text).not.toMatch(/<[@!#]/);
      for (const text of telegram) expect(shownOfHtml(text)?.pings).toEqual([]);
      for (const text of discord) expect((text.match(/^```/gm) ?? []).length % 2).toBe(0);
      expect(telegram.length > 0).toBe(!!source.trim());
    }),
  );
});

test("splitting loses and repeats nothing", () => {
  const shown = (source: string, limit: number) =>
    render(source, { ...TELEGRAM, limit })
      .map((html) => shownOfHtml(html).shown)
      .join("")
      .replace(/[\s▎\u2060]/g, "");
  fc.assert(fc.property(markdown, (source) => shown(source, 400) === shown(source, 1e6)));
  fc.assert(fc.property(markdown, (text) => !text.trim() || shown(fenced(text), 400) === text.replace(/\s/g, "")));
});

test("a name is shown as it is, and so is what someone typed in Slack", () => {
  const name = fc.stringMatching(/^[a-z][a-z*_`[\]<>&~\\|#-]{0,20}$/);
  fc.assert(fc.property(name, (text) => shownOfHtml(render(plain(text), TELEGRAM)[0]).shown === text));
  fc.assert(fc.property(fc.string(), (text) => decoded(SLACK.text(text)) === text));
  expect(decoded("<http://main.py|main.py> <https://x.test|this> <@U1> <#C1|dev>")).toBe(
    "main.py https://x.test (this) @U1 #dev",
  );
});

test("a block that fits a message is not cut, and a very long line is split", () => {
  const code = fenced("line\n".repeat(300).trim());
  expect(render(`${"word ".repeat(200)}\n\n${code}`, DISCORD).at(-1)).toBe(code);
  for (const unit of ["👩‍👩‍👧", "**a** b ", "<", "e\u0301"]) {
    const parts = render(unit.repeat(2e5 / unit.length), TELEGRAM);
    expect(parts.every((part) => part.length <= 4096 && !/^\p{M}|^\u200d/u.test(part))).toBe(true);
  }
  expect(render(`${"> ".repeat(150)}deep`, SLACK)).toEqual(["> deep"]);
});
