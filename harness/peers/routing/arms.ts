import { randomInt } from "node:crypto";
import { basename } from "node:path";
import type { Config } from "../../config/schema.ts";
import { ARM } from "../../config/sections/routing.ts";
import { parseDuration } from "../../lib/units.ts";
import type { Peer } from "../peers.ts";
import { relevance } from "../relevance.ts";
import { type Model, type Provider, providerOf, type Verdict } from "./providers.ts";

const BREAKER = { failures: 3, openMs: 30_000 };
const MAX_OPTIONS = 255;
/** These say something of the ask, not of the provider's health. */
const NOT_A_FAULT = ["state_truncated", "state_too_large"];

/** A failure is kept by its structure alone: a provider's own words could echo the ask or our key. */
export type Choice = { pick: string; score: number } | { reason: string; httpStatus?: number };

/** The ways to pick a peer, with a breaker for each provider's account. */
export class Arms {
  readonly #breakers = new Map<string, { failures: number; openUntil: number }>();

  async choose(arm: string, ask: string, peers: Peer[], settings: Config["routing"]): Promise<Choice> {
    const [, local, model, view = "both"] = ARM.exec(arm) ?? [];
    const picked = (index: number, score: number): Choice => ({
      pick: (peers[index] as Peer).name,
      score: Number(score.toFixed(3)),
    });
    if (!peers.length) return { reason: "no_candidates" };
    if (local === "random") return picked(randomInt(peers.length), 1 / peers.length);
    if (local === "lexical") {
      const scores = relevance(
        ask,
        peers.map(({ name, description }) => `${name} ${description}`),
      );
      const best = scores.reduce((most, score) => Math.max(most, score));
      return best ? picked(scores.indexOf(best), best) : { reason: "no_match" };
    }
    const provider = providerOf(model as Model, settings);
    if (typeof provider === "string") return { reason: "unconfigured" };
    // A choice needs two options.
    if (peers.length === 1) return picked(0, 1);
    if (peers.length > MAX_OPTIONS) return { reason: "state_too_large" };
    const candidates = Object.fromEntries(peers.map((peer, index) => [`c${index}`, viewOf(peer, view)]));
    const verdict = await this.#guarded(provider.account, async () => {
      const given = await consult(
        provider,
        JSON.stringify(provider.body({ ask, candidates })),
        parseDuration(settings.timeout),
      );
      return "key" in given && !Object.hasOwn(candidates, given.key) ? { reason: "unparseable" } : given;
    });
    return "key" in verdict ? picked(Number(verdict.key.slice(1)), verdict.score) : verdict;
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
  return typeof provider === "string" ? provider : undefined;
}

/** Claimed is what a peer says of itself; attested is what we see of it. */
export function viewOf({ description, engine, cwd, branch, state, openAsks }: Peer, view: string): object {
  return {
    claimed: view === "attested" ? undefined : { description },
    attested: view === "claimed" ? undefined : { engine, folder: basename(cwd), branch, state, openAsks },
  };
}

async function consult(
  provider: Provider,
  body: string,
  timeoutMs: number,
): Promise<Verdict & { httpStatus?: number }> {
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
