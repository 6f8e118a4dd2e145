import { getOverflowPatterns } from "@earendil-works/pi-ai";
import { expect, test } from "vitest";
import { errorOf as ofOpenCode } from "../../harness/engines/opencode/entries.ts";
import { errorOf as ofPi } from "../../harness/engines/pi/entries.ts";

const FULL = [
  "400 prompt is too long: 213462 tokens > 200000 maximum",
  '413 {"error":{"type":"request_too_large"}}',
  "Input is too long for requested model.",
  "Your input exceeds the context window of this model",
  "Requested token count exceeds the model's maximum context length of 131,072 tokens",
  "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)",
  "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
  "Please reduce the length of the messages or completion",
  "This endpoint's maximum context length is 8192 tokens",
  "The input (9000 tokens) is longer than the model's context length (8192 tokens)",
  "prompt token count of 9000 exceeds the limit of 8192",
  "the request exceeds the available context size",
  "tokens to keep from the initial prompt is greater than the context length",
  "invalid params, context window exceeds limit",
  "Your request exceeded model token limit: 8192",
  "Prompt contains 9000 tokens, too large for model with 8192 maximum context length",
  "model_context_window_exceeded",
  "prompt too long; exceeded max context length by 3 tokens",
  "context_length_exceeded",
  "too many tokens",
  "token limit exceeded",
  "400 status code (no body)",
];

test("each way in which pi knows that a context is full is one to us", () => {
  expect(getOverflowPatterns().filter((pattern) => !FULL.some((text) => pattern.test(text)))).toEqual([]);
  expect(FULL.filter((text) => ofPi(text).cause !== "too-long")).toEqual([]);
});

test("a limit on tokens per minute is no full context", () => {
  const texts = [
    "Throttling error: Too many tokens, please wait",
    "429 token limit exceeded",
    "Rate limit: too many tokens",
  ];
  expect(texts.map((text) => ofPi(text).cause)).toEqual(["limit", "limit", "limit"]);
});

test("a model that OpenCode does not know is named, and is no fault of the conversation", () => {
  expect(ofOpenCode({ name: "UnknownError", data: { message: "Model not found: acme/none." } }).cause).toBe("model");
});
