import type { ServerResponse } from "node:http";
import { type Api, newId, partAtLastReply, saidIn, stream, tokensOf } from "../../../harness/demo/apis/api.ts";
import type { Reply, ToolUse } from "../../../harness/demo/script.ts";

interface Body {
  model: string;
  tools?: { function: { name: string; parameters?: { properties?: object } } }[];
  messages: { role: string }[];
}

/** OpenAI's Chat Completions API, as OpenCode and pi call it. */
export const chat: Api = (given, headers) => {
  const body = given as Body;
  const thread = String(headers["x-session-affinity"]);
  return {
    api: "chat",
    session: String(headers["x-parent-session-id"] ?? thread),
    thread,
    model: body.model,
    tools: body.tools?.map((tool) => tool.function.name) ?? [],
    ...partAtLastReply(body.messages),
    send: (response, reply) => send(response, body, reply),
  };
};

function send(response: ServerResponse, body: Body, reply: Reply): void {
  const calls = (reply.tools ?? []).map((tool, index) => ({
    index,
    id: newId("call"),
    type: "function",
    function: callOf(body, tool),
  }));
  const tokens = tokensOf(reply);
  const usage = {
    prompt_tokens: tokens,
    prompt_tokens_details: { cached_tokens: tokens - 100 },
    completion_tokens: 50,
    total_tokens: tokens + 50,
  };
  const chunk = { id: newId("chatcmpl"), object: "chat.completion.chunk", model: body.model };
  const delta = { role: "assistant", content: saidIn(reply), tool_calls: calls.length ? calls : undefined };
  const events = [
    { ...chunk, choices: [{ index: 0, delta }] },
    { ...chunk, choices: [{ index: 0, delta: {}, finish_reason: calls.length ? "tool_calls" : "stop" }], usage },
  ];
  stream(response, reply, events, "data: [DONE]\n\n");
}

/** Scripts use Claude Code's tools. These two have the same ones, spelled in their own ways. */
function callOf({ tools = [] }: Body, { name, input }: ToolUse): object {
  const spellings = [name, name.replace(/^Agent$/, "task"), name.toLowerCase(), name.replace(/^mcp__(.+?)__/, "$1_")];
  const offered = tools.find((tool) => spellings.includes(tool.function.name))?.function;
  const { file_path: path, ...rest } = input;
  const key = "filePath" in (offered?.parameters?.properties ?? {}) ? "filePath" : "path";
  return { name: offered?.name ?? name, arguments: JSON.stringify(path ? { [key]: path, ...rest } : rest) };
}
