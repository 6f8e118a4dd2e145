import { expect, test } from "vitest";
import { errorOf } from "../../../harness/engines/claude-code/errors.ts";

test.each([
  ["authentication_failed", 401, "login"],
  ["oauth_org_not_allowed", 403, "account"],
  ["account_on_hold", 403, "account"],
  ["verification_required", 403, "account"],
  ["billing_error", 400, "account"],
  ["cloud_credential_error", undefined, "cloud-login"],
  ["rate_limit", 429, "limit"],
  ["overloaded", 529, "overload"],
  ["server_error", 500, "overload"],
  ["max_output_tokens", undefined, "overload"],
  ["invalid_request", undefined, "rejected"],
  ["model_not_found", 404, "model"],
  ["unknown", 400, "rejected"],
  ["unknown", 402, "account"],
  ["unknown", undefined, "overload"],
])("%s with status %s is a case of %s", (error, apiErrorStatus, cause) => {
  expect(errorOf({ error, apiErrorStatus }).cause).toBe(cause);
});
