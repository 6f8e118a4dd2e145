import { expect, test } from "vitest";
import { spendOf } from "../../../harness/engines/claude-code/rows.ts";
import { recordSpend, totalsSince } from "../../../harness/relay/record/spending.ts";
import { openHome } from "../../support/setup.ts";

const MILLION = { input_tokens: 1e6 };
const HOUR = { cache_creation_input_tokens: 1e6, cache_creation: { ephemeral_1h_input_tokens: 1e6 } };

test.each([
  ["claude-opus-5-6", MILLION, 4],
  ["claude-opus-5-6", { ...MILLION, speed: "fast" }, 8],
  ["claude-opus-4-6", { output_tokens: 1e6, speed: "fast" }, 150],
  ["claude-opus-5-6", { ...MILLION, inference_geo: "us" }, 4.4],
  ["claude-opus-5-6", { server_tool_use: { web_search_requests: 100 } }, 1],
  ["claude-opus-5-6", HOUR, 8],
  ["claude-fable-5-1", MILLION, 10],
  ["claude-mythos-5", { cache_read_input_tokens: 1e6 }, 1],
  ["claude-opus-4-1-20250805", MILLION, 15],
  ["claude-opus-4-20250514", MILLION, 15],
  ["claude-sonnet-4-20250514", MILLION, 3],
  ["us.anthropic.claude-opus-4-5-20251101-v1:0", MILLION, 5],
  ["claude-haiku-4-5@20251001", MILLION, 1],
  ["anthropic/claude-sonnet-4.5", MILLION, 3],
  ["claude-3-5-haiku-20241022", MILLION, 0.8],
  ["claude-haiku-9", MILLION, 15],
  ["unheard-of", { output_tokens: 1e6 }, 75],
  ["own", HOUR, 20],
  ["own", { cache_creation_input_tokens: 1e6 }, 12.5],
  ["own", { ...MILLION, speed: "fast" }, 20],
])("%s with %j costs $%d", (model, usage, dollars) => {
  const home = openHome({ "config.yaml": "budget: { prices: { own: { input: 10, output: 20, cache_read: 1 } } }" });
  recordSpend(home, { agent: "main", generation: 1 }, spendOf("id", model, usage), 1, null);
  expect(totalsSince(home.db, 0).cost).toBeCloseTo(dollars);
});
