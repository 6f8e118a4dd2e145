import { textOf } from "../calls.ts";
import type { ApiError } from "../engine.ts";
import { causeOf } from "../failures.ts";
import { count } from "../lines.ts";
import type { Row } from "./rows.ts";

/** By a row's `error`. The last of its 13 values is `unknown`, which leaves it to the status. */
const CAUSES: Record<string, ApiError["cause"]> = {
  authentication_failed: "login",
  oauth_org_not_allowed: "account",
  account_on_hold: "account",
  verification_required: "account",
  billing_error: "account",
  cloud_credential_error: "cloud-login",
  rate_limit: "limit",
  overloaded: "overload",
  server_error: "overload",
  max_output_tokens: "overload",
  invalid_request: "rejected",
  model_not_found: "model",
};
/** The API's own codes, and Claude Code's finer ones, can name the account under an `error` that does not. */
const OF_THE_ACCOUNT = /billing|spend_limit|on_hold|org_disabled|credit/;

export function errorOf(row: Row): ApiError {
  const text = textOf(row.message?.content);
  if (row.apiError === "prompt_too_long") return { cause: "too-long", text };
  const resetsAt = count(row.quotaLimits?.resetsAt) * 1000 || undefined;
  const codes = [row.apiError, row.apiErrorCode, row.apiErrorType].join();
  if (!resetsAt && OF_THE_ACCOUNT.test(codes)) return { cause: "account", text };
  const named = CAUSES[row.error ?? ""];
  const cause = named && named !== "rejected" ? named : causeOf(count(row.apiErrorStatus) || (named && 400), text);
  return cause === "limit" ? { cause, text, resetsAt } : { cause, text };
}
