/** US dollars per million tokens. */
export interface Price {
  input: number;
  output: number;
  cache_read: number;
}

/** Input and cache-read prices as Claude Code 2.1.358 reckons them. Output costs five times the input. */
const CLAUDE: [model: RegExp, input: number, cacheRead: number][] = [
  [/^fable-5-2$/, 8, 0.2],
  [/^(fable|mythos)-5-1$/, 10, 0.25],
  [/^(fable|mythos)-5$/, 10, 1],
  [/^opus-5-[56]$/, 4, 0.2],
  [/^opus-(4-[5-8]|5)$/, 5, 0.5],
  [/^sonnet-5-[56]$/, 2, 0.1],
  [/^sonnet-5$/, 2, 0.2],
  [/^(sonnet-4(-[056])?|3-[57]-sonnet)$/, 3, 0.3],
  // It costs a fifth of this below 100k tokens of context; a budget is safer with the upper price.
  [/^haiku-5-5$/, 0.5, 0.05],
  [/^haiku-4-5$/, 1, 0.1],
  [/^3-5-haiku$/, 0.8, 0.08],
];
/** Opus 4.1 and those before it. */
const DEAREST = [/./, 15, 1.5] as const;

/** A model that is not listed counts as the dearest, so that a budget holds. */
export function listPriceOf(model: string): Price {
  const [, input, cacheRead] = CLAUDE.find(([pattern]) => pattern.test(bareName(model))) ?? DEAREST;
  return { input, output: 5 * input, cache_read: cacheRead };
}

/** How many times the standard price fast mode costs. */
export function fastFactorOf(model: string): number {
  return /^opus-4-[67]$/.test(bareName(model)) ? 6 : 2;
}

/** Without what a cloud or a gateway adds, as in `us.anthropic.claude-opus-4-5-20251101-v1:0`. */
function bareName(model: string): string {
  const name = /claude-([a-z]+(?:[-.]\d\d?(?!\d))+|\d(?:[-.]\d)?-[a-z]+)/.exec(model)?.[1];
  return name?.replace(".", "-") ?? "";
}
