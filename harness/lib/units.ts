const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 } as const;
export const DAY_MS = UNIT_MS.d;
const DURATION_PART =
  /(\d+(?:\.\d+)?) ?(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?) ?/giy;

/** Milliseconds in `90s`, `5 min` or `1h30m`; NaN for anything else. */
export function parseDuration(text: string): number {
  const parts = [...text.trim().matchAll(DURATION_PART)];
  if (!parts.length || parts.map(([whole]) => whole).join("") !== text.trim()) return Number.NaN;
  return parts.reduce((sum, [, count, name = ""]) => {
    const unit = name.toLowerCase();
    return sum + Number(count) * UNIT_MS[(unit === "ms" ? unit : unit[0]) as keyof typeof UNIT_MS];
  }, 0);
}

/** The count in `200k`, `1M`, `120000` or `120,000`; NaN for anything else. */
export function parseTokens(text: string): number {
  const [, count, unit = ""] = /^(\d{1,3}(?:[,_]\d{3})+|\d+(?:\.\d+)?) ?([km]?)$/i.exec(text.trim()) ?? [];
  return Math.round(Number(count?.replace(/[,_]/g, "")) * ({ k: 1e3, m: 1e6 }[unit.toLowerCase()] ?? 1));
}

/** The number in `85%`; NaN for anything else. */
export function parsePercent(text: string): number {
  return Number(/^(\d+(?:\.\d+)?) ?%$/.exec(text.trim())?.[1]);
}

/** Tokens meant by a share of `limit`, a count, or `off`, which is never reached. */
export function resolveLevel(level: string, limit: number): number {
  if (level === "off") return Number.POSITIVE_INFINITY;
  return level.endsWith("%") ? Math.round((limit * parsePercent(level)) / 100) : parseTokens(level);
}

export function formatTokens(tokens: number): string {
  if (tokens >= 999_500) return `${Number((tokens / 1e6).toFixed(1))}M`;
  return tokens >= 1000 ? `${Math.round(tokens / 1000)}k` : String(tokens);
}

export function formatDuration(ms: number): string {
  const [large, small] = ms >= UNIT_MS.d ? (["d", "h"] as const) : (["h", "m"] as const);
  if (ms < UNIT_MS.m) return `${Math.max(0, Math.round(ms / 1000))}s`;
  if (ms < UNIT_MS.h) return `${Math.floor(ms / UNIT_MS.m)}m`;
  const rest = Math.floor((ms % UNIT_MS[large]) / UNIT_MS[small]);
  return `${Math.floor(ms / UNIT_MS[large])}${large}${rest ? ` ${rest}${small}` : ""}`;
}

/** Local time, as `2027-03-23 09:00`. Built by hand because Intl costs the CLI 15 ms to load. */
export function formatTime(at: number): string {
  return new Date(at - new Date(at).getTimezoneOffset() * UNIT_MS.m).toISOString().slice(0, 16).replace("T", " ");
}

export function formatDollars(amount: number): string {
  return `$${amount.toFixed(2)}`;
}
