import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline/promises";
import { execa } from "execa";
import { serveModel } from "../demo/model.ts";
import { createSandbox } from "../demo/sandbox.ts";
import { worker } from "../demo/worker.ts";
import { cacheFolder, manifestOf, selfCommand } from "../home/install.ts";
import { homeAt } from "../home/layout.ts";
import { findProgram } from "../lib/environment.ts";
import { RelayError } from "../lib/errors.ts";
import { formatTokens } from "../lib/units.ts";
import { orAfter } from "../lib/waiting.ts";
import { sectionsOf } from "../memory/letters.ts";
import type { AgentStatus } from "../verbs/status.ts";
import { systemPrograms } from "./checks.ts";
import { Client } from "./client.ts";
import { openInBrowser } from "./open.ts";
import { paint, print } from "./output.ts";
import { fillBar } from "./views/relay.ts";

const PACKAGE = "@anthropic-ai/claude-code";
const PARTS = 21;
const TIME_LIMIT_MS = 120_000;

export async function demo(root: string): Promise<void> {
  const missing = (await systemPrograms()).find(({ level }) => level === "fail");
  if (missing) throw new RelayError(missing.text);
  const claude = await claudeForDemo(root);
  print(`${paint("bold", "Relaygent demo.")} Claude Code, tmux and the relay are real. ${paint("yellow", "The model is scripted:")}
it needs no account, reports made-up token counts, and shows nothing about the quality of real answers.\n`);
  const started = Date.now();
  const context = { limit: 200_000, converge: null, handoff: 170_000 };
  const onPart = (part: number, tokens: number): void =>
    print(`  ${fillBar({ ...context, tokens, percent: Math.round(tokens / 2000) })}  wrote part-${part}.txt`);
  const model = await serveModel(worker({ parts: PARTS, tokensPerStep: 30_000, delayMs: 350, onPart }));
  const sandbox = createSandbox({ modelUrl: model.url, claude, prefix: "relaygent-demo-" });
  const [node = "", ...bin] = selfCommand(root);
  const relaygent = (...args: string[]): Promise<unknown> =>
    execa(node, [...bin, ...args], { env: sandbox.env, extendEnv: false, cwd: sandbox.project, detached: true });
  const interrupted = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => interrupted.abort());
  try {
    const config =
      "agent: { permission_mode: dontAsk, allow: [Write] }\ndaemon: { port: 0 }\nirc: { port: 0 }\nalerts: { desktop: false }\n";
    writeFileSync(join(sandbox.home, "config.yaml"), `${config}relay: { done_when: test -e part-${PARTS}.txt }\n`);
    print(
      `Goal: write ${PARTS} files, which is more than one context window holds.\n\n${paint("bold", "Generation 1")}`,
    );
    await relaygent("start", "--goal", `Write part-1.txt to part-${PARTS}.txt.`);
    const client = new Client(root, homeAt(sandbox.home));
    const { url } = await client.call("sign_in", {});
    const generations = await follow(client, orAfter(interrupted.signal, TIME_LIMIT_MS));
    const seconds = Math.round((Date.now() - started) / 1000);
    print(
      `\n${paint("green", "Finished:")} ${PARTS} files, ${generations - 1} handoffs, ${model.compactions} compactions, ${seconds} s.`,
    );
    if (process.stdin.isTTY) await offerDashboard(url, interrupted);
    print('Now your own project: relaygent start DIR --goal "…"');
  } finally {
    await relaygent("stop").catch(() => undefined);
    model.close();
    sandbox.remove();
  }
}

async function offerDashboard(url: string, interrupted: AbortController): Promise<void> {
  const terminal = createInterface({ input: process.stdin, output: process.stdout }).on("SIGINT", () =>
    interrupted.abort(),
  );
  const ask = (question: string): Promise<string> => terminal.question(question, interrupted).catch(() => "");
  if (/^y/i.test(await ask("\nSee this run in the dashboard? [y/N] "))) {
    print(`${openInBrowser(url) ? "Opening" : "Open"} ${url}`);
    await ask("Press Enter to end the demo and clean up. ");
  }
  terminal.close();
}

/** Narrates the handoffs until the agent has finished, and returns its last generation. */
async function follow(client: Client, cancel: AbortSignal): Promise<number> {
  let agent: Pick<AgentStatus, "state" | "generation" | "reason"> = { state: "working", generation: 1, reason: null };
  while (agent.state !== "finished") {
    if (cancel.aborted) throw new RelayError("The demo was cut short.");
    if (agent.state === "blocked") throw new RelayError(`The demo is blocked: ${agent.reason}`);
    const now = await client.call("watch", { state: agent.state, generation: agent.generation, timeoutMs: 300 });
    const ended = now.generation > agent.generation ? await client.call("history", {}) : [];
    for (const { generation, tokens, letterPath } of ended.slice(agent.generation - 1, now.generation - 1)) {
      const next = sectionsOf(readFileSync(letterPath ?? "", "utf8"))["Next action"];
      print(
        `  ${paint("blue", `Handoff ${generation}`)} at ${formatTokens(tokens ?? 0)} tokens. The letter's next action: ${next}\n\n${paint("bold", `Generation ${generation + 1}`)}`,
      );
    }
    agent = now;
  }
  return agent.generation;
}

/** The Claude Code that is installed, or else the tested version, fetched into the user's cache. */
async function claudeForDemo(root: string): Promise<string> {
  const version = manifestOf(root).devDependencies[PACKAGE];
  const cache = join(cacheFolder(), `claude-code-${version}`);
  const [cached, complete] = [join(cache, "node_modules/.bin/claude"), join(cache, "complete")];
  const found =
    findProgram(join(root, "node_modules/.bin/claude")) ?? findProgram("claude") ?? (existsSync(complete) && cached);
  if (found) return found;
  print(`Claude Code is not installed. Fetching ${version} from npm into ${cache}`);
  mkdirSync(cache, { recursive: true });
  writeFileSync(join(cache, "package.json"), JSON.stringify({ private: true, allowScripts: { [PACKAGE]: true } }));
  const { failed, stderr } = await execa(
    "npm",
    ["install", "--prefix", cache, "--no-audit", "--no-fund", `${PACKAGE}@${version}`],
    { reject: false },
  );
  if (failed) {
    throw new RelayError(
      `Claude Code could not be fetched.\n${stderr}`,
      `\nInstall it with \`npm install -g ${PACKAGE}\`.`,
    );
  }
  writeFileSync(complete, "");
  return cached;
}
