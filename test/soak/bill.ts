import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ModelRequest, Reply } from "../../harness/demo/model.ts";
import { letterWanted } from "../../harness/demo/worker.ts";
import { pathsIn } from "../../harness/lib/files.ts";
import type { Rig } from "../support/rig.ts";

/** Tokens are free in the soak, so these searches are all that costs money. */
export const DEAR = { server_tool_use: { web_search_requests: 200 } };
export const DEAR_DOLLARS = 2;
/** The steps that a paused agent has for its letter. */
const LETTER_STEPS = 5;
/** A reply that no transcript has is excused only by a kill this close to it. */
const UNWRITTEN_MS = 1000;
/** The relay learns of a reply at the end of its step, and until then another thread of the session goes on. */
const STEP_MS = 1000;

interface Span {
  from: number;
  to: number;
}

/** Goes into a dear reply, so that it can be found in a transcript. */
export const markOf = ({ at }: ModelRequest) => `dear-${at}`;

const threadOf = ({ headers, session }: ModelRequest) => String(headers["x-claude-code-agent-id"] ?? session);

/** Keeps the model's own account of each budget, and judges every request that follows the one that spent it. */
export class Bill {
  /** When the daemon was dead or frozen. */
  readonly outages: Span[] = [];
  readonly sessionKills: number[] = [];
  readonly #budgets: (Span & { requests: number })[] = [];
  readonly #dear: ModelRequest[] = [];

  charge(request: ModelRequest, reply: Reply | undefined) {
    if (reply?.usage) this.#dear.push(request);
  }

  /** From now on, this many dear requests spend the budget. */
  grant(requests: number) {
    const from = performance.now();
    if (this.#budgets.length) this.#budgets.at(-1).to = from;
    this.#budgets.push({ from, to: Infinity, requests });
  }

  /** The dear requests past the present budget; negative while some of it is left. */
  excess() {
    const { from, requests } = this.#budgets.at(-1);
    return this.#dear.filter(({ at }) => at > from).length - requests;
  }

  judge({ model: { requests }, claudeConfig }: Rig) {
    const written = writtenReplies(claudeConfig);
    const isLost = (request: ModelRequest) => !written.has(markOf(request)) && this.#wasCutOff(request);
    const figures = {
      budgetsSpent: 0,
      beyondBudget: 0,
      letterSteps: 0,
      alongsideTheLastStep: 0,
      unrecordedAtAKill: 0,
    };
    const problems: string[] = [];
    for (const { from, to, requests: granted } of this.#budgets) {
      const dear = this.#dear.filter(({ at }) => at > from && at < to);
      if (dear.length < granted) continue;
      figures.budgetsSpent++;
      const spender = dear[granted - 1];
      const knownSpender = dear.filter((request) => !isLost(request))[granted - 1];
      const letterSteps = new Map<string, number>();
      for (const request of requests.filter(({ at }) => at < to)) {
        const { at, session, subagent } = request;
        if (letterWanted(request) && !letterSteps.has(session)) letterSteps.set(session, 0);
        if (at <= spender.at) continue;
        if (!knownSpender || at <= knownSpender.at) figures.unrecordedAtAKill++;
        else if (!subagent && letterSteps.get(session) < LETTER_STEPS) {
          letterSteps.set(session, letterSteps.get(session) + 1);
          figures.letterSteps++;
        } else if (
          threadOf(request) !== threadOf(knownSpender) &&
          session === knownSpender.session &&
          at < knownSpender.repliedAt + STEP_MS
        ) {
          figures.alongsideTheLastStep++;
        } else {
          figures.beyondBudget++;
          const late = Math.round(at - spender.at);
          problems.push(
            `beyond the budget by ${late} ms: step ${request.step} of ${threadOf(request)}, on ${JSON.stringify(request.news.slice(-1000))}`,
          );
        }
      }
    }
    return { figures, problems };
  }

  #wasCutOff({ at, repliedAt = Infinity }: ModelRequest) {
    return this.sessionKills.some((killedAt) => killedAt > at - UNWRITTEN_MS && killedAt < repliedAt + UNWRITTEN_MS);
  }
}

function writtenReplies(claudeConfig: string) {
  const transcripts = pathsIn(join(claudeConfig, "projects"), true).filter((path) => path.endsWith(".jsonl"));
  const marksIn = (line: string) => (line.includes('"usage":') && line.match(/dear-[\d.]+/g)) || [];
  return new Set(transcripts.flatMap((path) => readFileSync(path, "utf8").split("\n").flatMap(marksIn)));
}
