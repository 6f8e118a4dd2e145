import { join } from "node:path";
import { type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { letterWanted, tool } from "../../harness/demo/worker.ts";
import { findProgram } from "../../harness/lib/environment.ts";
import { bash, call, type Rig } from "./rig.ts";

export const PHONE = { width: 390, height: 844 };
export const DESK = { width: 1280, height: 800 };

export function launchBrowser() {
  const names = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  ];
  const executablePath = names.map((name) => findProgram(name)).find(Boolean);
  if (!executablePath) throw new Error("The dashboard's tests need Chromium or Google Chrome. Install one.");
  return chromium.launch({ executablePath });
}

/** A page that the link from `relaygent open` has signed in. */
export async function signIn(
  browser: Awaited<ReturnType<typeof launchBrowser>>,
  rig: Rig,
  options: BrowserContextOptions = {},
) {
  const page = await (await browser.newContext({ viewport: DESK, ...options })).newPage();
  await page.goto((await rig.json("open")).url);
  await page.getByRole("region", { name: "Goal of main" }).waitFor();
  return withVisit(page, rig);
}

/** `visit` takes a view of main's, or a whole path. */
export function withVisit(page: Page, rig: Rig) {
  const visit = (path: string) => page.goto(`${rig.daemon().url}${path.startsWith("/") ? "" : "/agents/main/"}${path}`);
  return Object.assign(page, { visit });
}

/** Gives a relay a short life with something for every view to show. */
export async function liveALittle(rig: Rig) {
  const file = rig.write(
    join(rig.project, "src/lexer.ts"),
    "export function lex(text: string) {\n  return text.split(' ');\n}\n",
  );
  rig.git(rig.project, "init");
  rig.write(
    join(rig.kb, "topics/grammar.md"),
    "---\ntags: [parser]\n---\n# Grammar\n\nOperators bind as in C, except `**`.\n\n## Strings\n\nThey nest.\n",
  );
  rig.write(
    join(rig.kb, "working-state.md"),
    "# Working state\n\nThe lexer is ported. The parser follows [[grammar#Strings|the grammar]].\n\n- Run `npm test` before each commit\n",
  );
  rig.write(join(rig.kb, "tasks.md"), "- [ ] Run the fuzzer (every: day 3:00)\n- [ ] Write the migration guide\n");
  const letter =
    "## Goal\n\nPort the parser.\n\n## State\n\nThe lexer passes its tests.\n\n## Decisions\n\n- Keep the token names of the old parser\n\n## Dead ends\n\n- One regular expression cannot match nested strings\n\n## Next action\n\nPort `parseExpression`.\n";
  const work = (commands: string[]) =>
    commands.map((command, index) => ({ ...bash(command), tokens: 24_000 + index * 37_500, delayMs: 250 }));
  const handOver = [
    (request) => call("Write", { file_path: letterWanted(request), content: letter }),
    { text: "The letter is written." },
  ];
  const edit = tool("Edit", { file_path: file, old_string: "text.split(' ')", new_string: "text.split(/\\s+/)" });
  rig.play(call("Read", { file_path: file }), { text: "Tabs separate tokens too.", tools: [edit] });
  rig.play(
    ...work(["ls src", "wc -l src/lexer.ts", "cat src/parser.ts", "touch src/parser.ts", "git status --short"]),
    ...handOver,
  );
  rig.play(
    ...work([
      "git add -A",
      "git -c user.name=Agent -c user.email=agent@localhost commit -qm 'Port the lexer'",
      "touch src/ast.ts",
      "ls src",
      "git log --oneline",
    ]),
    ...handOver,
  );
  rig.play(...work(["grep -rn split src", "touch src/expression.ts", "git status --short"]));
  rig.play(
    call("ask_owner", { question: "Should syntax errors keep their old numbers?", options: ["Keep them", "Renumber"] }),
  );
  rig.play(call("sleep", { reason: "waiting for an answer on error numbers" }), { text: "Asked the owner." });
  await rig.start(
    "Port the parser from Python to TypeScript.\n\n- Keep the public API as it is\n- Every old test must pass",
  );
  await rig.reach("asleep", 3);
}
