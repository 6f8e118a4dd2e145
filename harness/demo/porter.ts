import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Reply, Script } from "./model.ts";
import { letterWanted, tool, writeLetter } from "./worker.ts";

const FIRST_TOKENS = 22_000;
const TOKENS_PER_STEP = 38_000;
const DELAY_MS = 350;
/** The model overlooks the last of these until the harness names it. */
const MODULES = [...Array.from({ length: 17 }, (_, index) => `src/module-${index + 1}`), "src/legacy/dates"];

export const PORTING_GOAL = `Port src/ to TypeScript.

## Done when

- No JavaScript is left (measure: \`find src -name '*.js' | wc -l\`, down to 0)
- No module is lost (check: \`test $(find src -type f | wc -l) -eq ${MODULES.length}\`)
- The licence stays as it is (protect: \`LICENSE\`)
`;

export function writeUnportedProject(folder: string): void {
  writeFileSync(join(folder, "LICENSE"), "Free to use.\n");
  for (const name of MODULES) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, `${name}.js`), `export const name = "${name}";\n`);
  }
}

/** What the harness answered to a `finish` that it refused. */
export function refusalIn(news: string): string | undefined {
  return /Not finished\.[^\n]*(\n[- ] .*)*/.exec(news)?.[0];
}

/** A model that renames one module a step and claims to be done too early. Only its letter tells it where to go on. */
export function porter(onStep: (what: string, tokens: number) => void): Script {
  const sessions = new Map<string, { next: number; tokens: number; done: boolean }>();
  return (request): Reply => {
    const first = Number(/^Port module (\d+)\.$/m.exec(request.news)?.[1] ?? 1);
    const session = sessions.get(request.session) ?? { next: first, tokens: FIRST_TOKENS, done: false };
    sessions.set(request.session, session);
    const reply = (name: string, input: Record<string, unknown>, what: string): Reply => {
      onStep(what, session.tokens);
      return { tools: [tool(name, input)], tokens: session.tokens, delayMs: DELAY_MS };
    };
    const letter = letterWanted(request);
    if (letter) {
      session.done = true;
      return { tools: [writeLetter(letter, `Port module ${session.next}.`)], tokens: session.tokens + 500 };
    }
    const isRefused = !!refusalIn(request.news);
    if (session.done && !isRefused) return { text: "Done.", tokens: session.tokens };
    session.done = session.next > MODULES.length || (session.next === MODULES.length && !isRefused);
    if (session.done) return reply("finish", { summary: "Everything is ported." }, 'finish: "Everything is ported."');
    const name = MODULES[session.next++ - 1];
    if (request.step) session.tokens += TOKENS_PER_STEP;
    return reply("Bash", { command: `mv ${name}.js ${name}.ts` }, `ported ${name}.js`);
  };
}
