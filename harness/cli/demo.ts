import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline/promises";
import { execa } from "execa";
import { type ModelRequest, serveModel } from "../demo/model.ts";
import { PORTING_GOAL, porter, refusalIn, writeUnportedProject } from "../demo/porter.ts";
import { createSandbox } from "../demo/sandbox.ts";
import type { GoalDetail } from "../goal/status.ts";
import { cacheFolder, manifestOf, selfCommand } from "../home/install.ts";
import { homeAt } from "../home/layout.ts";
import { findProgram } from "../lib/environment.ts";
import { RelayError } from "../lib/errors.ts";
import { formatTokens } from "../lib/units.ts";
import { orAfter } from "../lib/waiting.ts";
import { sectionsOf } from "../memory/letters.ts";
import { shortText } from "../verbs/goal-words.ts";
import type { AgentStatus } from "../verbs/status.ts";
import { systemPrograms } from "./checks.ts";
import { Client } from "./client.ts";
import { openInBrowser } from "./open.ts";
import { indent, paint, print } from "./output.ts";
import { goalView } from "./views/goal.ts";
import { fillBar } from "./views/relay.ts";

const PACKAGE = "@anthropic-ai/claude-code";
const TIME_LIMIT_MS = 120_000;

export async function demo(root: string): Promise<void> {
  const missing = (await systemPrograms()).find(({ level }) => level === "fail");
  if (missing) throw new RelayError(missing.text);
  const claude = await claudeForDemo(root);
  print(`${paint("bold", "Relaygent demo.")} Claude Code, tmux and the relay are real. ${paint("yellow", "The model is scripted:")}
it needs no account, reports made-up token counts, and shows nothing about the quality of real answers.\n`);
  const started = Date.now();
  const context = { limit: 200_000, converge: null, handoff: 170_000 };
  const script = porter((what, tokens) =>
    print(`  ${fillBar({ ...context, tokens, percent: Math.round(tokens / 2000) })}  ${what}`),
  );
  const model = await serveModel(async (request) => {
    await narrate(client, request);
    return script(request);
  });
  const sandbox = createSandbox({ modelUrl: model.url, claude, prefix: "relaygent-demo-" });
  const client: Client = new Client(root, homeAt(sandbox.home));
  const [node = "", ...bin] = selfCommand(root);
  const relaygent = (...args: string[]): Promise<unknown> =>
    execa(node, [...bin, ...args], { env: sandbox.env, extendEnv: false, cwd: sandbox.project, detached: true });
  const interrupted = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => interrupted.abort());
  try {
    const config =
      "agent: { permission_mode: dontAsk, allow: [Write, 'Bash(mv *)'] }\ndaemon: { port: 0 }\nirc: { port: 0 }\nalerts: { desktop: false }\n";
    writeFileSync(join(sandbox.home, "config.yaml"), config);
    writeUnportedProject(sandbox.project);
    print(`${paint("bold", "The goal:")} ${PORTING_GOAL.trimEnd()}`);
    await relaygent("start", "--goal", PORTING_GOAL);
    const { url } = await client.call("sign_in", {});
    const goal = await verdictOf(client, orAfter(interrupted.signal, TIME_LIMIT_MS));
    const handoffs = (await client.call("history", {})).length - 1;
    const seconds = Math.round((Date.now() - started) / 1000);
    print(`\n${paint("bold", "$ relaygent goal")}\n${goalView(goal)}`);
    print(
      `\n${handoffs} handoffs, ${model.compactions} compactions, ${seconds} s. The cost is made up, like the tokens.`,
    );
    if (goal.verdict !== "verified") throw new RelayError("The demo's goal should have been verified.");
    if (process.stdin.isTTY) await offerDashboard(url, interrupted);
    print('Now your own project: relaygent start DIR --goal "…" --done-when "npm test"');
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

/** Says what the harness has just told the model: a refusal, or at a session's start the last letter and the measure. */
async function narrate(client: Client, { step, news }: ModelRequest): Promise<void> {
  const refusal = refusalIn(news);
  if (refusal) print(`  ${paint("red", "The harness refuses:")} ${indent(refusal).trimStart()}`);
  if (step) return;
  const [history, seen] = await Promise.all([client.call("history", {}), client.call("goal", {})]);
  // On a busy machine even these checks are slow enough to be spaced out.
  const { criteria } = seen.criteria.some(({ stale }) => stale) ? await client.call("check", {}) : seen;
  const ended = history.findLast(({ letterPath }) => letterPath);
  if (ended?.letterPath) {
    const next = sectionsOf(readFileSync(ended.letterPath, "utf8"))["Next action"];
    print(
      `  ${paint("blue", `Handoff ${ended.generation}`)} at ${formatTokens(ended.tokens ?? 0)} tokens. The letter's next action: ${next}`,
    );
  }
  const measures = criteria.filter(({ kind }) => kind === "measure").map(shortText);
  print(
    `\n${paint("bold", `Generation ${(ended?.generation ?? 0) + 1}.`)} The harness measures: ${measures.join("; ")}`,
  );
}

async function verdictOf(client: Client, cancel: AbortSignal): Promise<GoalDetail> {
  let agent: Pick<AgentStatus, "state" | "generation" | "reason"> = { state: "working", generation: 1, reason: null };
  while (agent.state !== "finished") {
    if (cancel.aborted) throw new RelayError("The demo was cut short.");
    if (agent.state === "blocked") throw new RelayError(`The demo is blocked: ${agent.reason}`);
    agent = await client.call("watch", { state: agent.state, generation: agent.generation, timeoutMs: 300 });
  }
  return client.call("goal", {});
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
