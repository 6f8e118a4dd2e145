import type { ApiError } from "./engine.ts";

/** An empty balance or a spend limit comes as a plain 400 or 429, which only its words tell from a broken request. */
const NO_FUNDS =
  /credit balance|specified (workspace )?API usage limits|spend(ing)? limit|insufficient.(quota|credits)/i;

/** With no status, the connection failed. */
export function causeOf(status: number | undefined, text: string): ApiError["cause"] {
  if (status === 402 || NO_FUNDS.test(text)) return "account";
  if (status === 401 || status === 403) return "login";
  if (status === 404) return "model";
  if (status === 429) return "limit";
  return status && status >= 400 && status < 500 && status !== 408 ? "rejected" : "overload";
}
