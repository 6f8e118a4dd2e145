import {
  type Logger,
  LogLevel,
  WebAPIHTTPError,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebAPIRequestError,
  type WebClientOptions,
} from "@slack/web-api";
import type { Login } from "../../../config/chat.ts";
import { ChatError, REQUEST_MS } from "../../adapter.ts";

const LOGIN = /^(invalid_auth|not_authed|account_inactive|token_revoked|token_expired|not_allowed_token_type)$/;
const PASSING = /^(internal_error|fatal_error|service_unavailable|request_timeout|rate_?limited|team_added_to_org)$/;
const REMEDIES: Record<string, string> = {
  not_in_channel: "invite the bot with /invite",
  channel_not_found: "check the id, and invite the bot with /invite",
};

/** Failures are reported where they are handled. */
export function silentLogger(): Logger {
  const skip = (): void => undefined;
  const levels = { debug: skip, info: skip, warn: skip, error: skip };
  return { ...levels, setLevel: skip, setName: skip, getLevel: () => LogLevel.ERROR };
}

/** The library's own retries live in memory and can reorder messages, so the outbox does that instead. */
export function optionsOf({ api_url }: Login, timeout = REQUEST_MS): WebClientOptions {
  return {
    slackApiUrl: api_url || undefined,
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    timeout,
    logger: silentLogger(),
  };
}

export function rethrow(error: unknown, token: "bot token" | "app token" = "bot token"): never {
  if (error instanceof WebAPIRateLimitedError) throw new ChatError("passing", "rate limited", error.retryAfter * 1000);
  if (error instanceof WebAPIRequestError) throw ChatError.from(error.original);
  if (error instanceof WebAPIHTTPError && error.statusCode === 413) throw new ChatError("refused", "too large");
  if (!(error instanceof WebAPIPlatformError)) throw ChatError.from(error);
  const { error: code, needed } = error.data as { error: string; needed?: string };
  if (LOGIN.test(code)) throw new ChatError("login", `Slack does not accept the ${token} (${code}).`);
  if (code === "missing_scope") {
    throw new ChatError(token === "bot token" ? "refused" : "login", `The ${token} lacks the scope ${needed}.`);
  }
  if (code === "thread_not_found") throw new ChatError("gone", code);
  // The library takes a proxy's page for an error code.
  if (PASSING.test(code) || !/^\w+$/.test(code)) throw new ChatError("passing", code.slice(0, 100));
  throw new ChatError("refused", REMEDIES[code] ? `${code}; ${REMEDIES[code]}` : code);
}
