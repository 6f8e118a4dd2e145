import { randomInt } from "node:crypto";
import { basename } from "node:path";
import type { Config } from "../../config/schema.ts";
import { ARM } from "../../config/sections/routing.ts";
import { parseDuration } from "../../lib/units.ts";
import type { Peer } from "../peers.ts";
import { rankByRelevance } from "../relevance.ts";
import { type Failure, type Model, type Provider, providerOf, type Verdict } from "./providers.ts";

const BREAKER = { failures: 3, openMs: 30_000 };
const MAX_OPTIONS = 255;
/** These say something of the ask, not of the provider's health. */
const NOT_A_FAULT: Failure["reason"][] = ["state_truncated", "state_too_large"];

export type Choice = { pick: string; score: number } | Failure;

/** The ways to pick a peer, with a breaker for each provider's account. */
export class Arms {
  readonly #breakers = new Map<string, { failures: number; openUntil: number }>();

  async choose(arm: string, ask: string, peers: Peer[], settings: Config["routing"]): Promise<Choice> {
    const [, local, model, view = "both"] = ARM.exec(arm) ?? [];
    const picked = (pick: string, score: number): Choice => ({ pick, score: Number(score.toFixed(3)) });
    const nameAt = (index: number): string => (peers[index] as Peer).name;
    if (!peers.length) return { reason: "no_candidates" };
    if (local === "random") return picked(nameAt(randomInt(peers.length)), 1 / peers.length);
    if (local === "lexical") {
      const [best] = rankByRelevance(ask, peers);
      return best?.score ? picked(best.name, best.score) : { reason: "no_match" };
    }
    const provider = providerOf(model as Model, settings);
    if ("lack" in provider) return { reason: "unconfigured" };
    // A choice needs two options.
    if (peers.length === 1) return picked(nameAt(0), 1);
    if (peers.length > MAX_OPTIONS) return { reason: "state_too_large" };
    const candidates = Object.fromEntries(peers.map((peer, index) => [`c${index}`, viewOf(peer, view)]));
    const verdict = await this.#guarded(provider.account, async () => {
      const body = JSON.stringify(provider.body({ ask, candidates }));
      const given = await consult(provider, body, parseDuration(settings.timeout));
      return "key" in given && !Object.hasOwn(candidates, given.key) ? { reason: "unparseable" } : given;
    });
    return "key" in verdict ? picked(nameAt(Number(verdict.key.slice(1))), verdict.score) : verdict;
  }

  async #guarded(account: string, call: () => Promise<Verdict>): Promise<Verdict> {
    const breaker = this.#breakers.get(account) ?? { failures: 0, openUntil: 0 };
    this.#breakers.set(account, breaker);
    if (Date.now() < breaker.openUntil) return { reason: "breaker_open" };
    // After a pause one call goes through as a probe, and holds the others off.
    if (breaker.failures >= BREAKER.failures) breaker.openUntil = Date.now() + BREAKER.openMs;
    const verdict = await call();
    breaker.failures = "key" in verdict || NOT_A_FAULT.includes(verdict.reason) ? 0 : breaker.failures + 1;
    breaker.openUntil = breaker.failures >= BREAKER.failures ? Date.now() + BREAKER.openMs : 0;
    return verdict;
  }
}

/** What an arm lacks before it can run, if anything. */
export function lackOf(arm: string, settings: Config["routing"]): string | undefined {
  const model = ARM.exec(arm)?.[2];
  const provider = model && providerOf(model as Model, settings);
  return provider && "lack" in provider ? provider.lack : undefined;
}

/** Claimed is what a peer says of itself; attested is what we see of it. */
export function viewOf({ description, engine, cwd, branch, state, openAsks }: Peer, view: string): object {
  return {
    claimed: view === "attested" ? undefined : { description },
    attested: view === "claimed" ? undefined : { engine, folder: basename(cwd), branch, state, openAsks },
  };
}

async function consult(provider: Provider, body: string, timeoutMs: number): Promise<Verdict> {
  if (Buffer.byteLength(body) > (provider.maxBytes ?? Infinity)) return { reason: "state_too_large" };
  const signal = AbortSignal.timeout(timeoutMs);
  const headers = { ...provider.headers, "content-type": "application/json" };
  const response = await fetch(provider.url, { method: "POST", headers, body, signal, redirect: "error" }).catch(
    () => undefined,
  );
  if (!response) return { reason: signal.aborted ? "timeout" : "unreachable" };
  try {
    if (response.ok) return provider.verdictOf(await response.json());
    await response.body?.cancel();
    return { reason: response.status === 413 ? "state_too_large" : "provider_error", httpStatus: response.status };
  } catch {
    return { reason: signal.aborted ? "timeout" : "unparseable" };
  }
}
