import type { ServerResponse } from "node:http";
import type { Reply } from "../script.ts";
import { type Api, newId, partAtLastReply, saidIn, stream, tokensOf } from "./api.ts";

interface Body {
  model: string;
  stream?: boolean;
  tools?: { name: string }[];
  messages: { role: string; content: unknown }[];
}

/** Anthropic's Messages API, as Claude Code calls it. */
export const messages: Api = (given, headers) => {
  const body = given as Body;
  const session = String(headers["x-claude-code-session-id"]);
  return {
    api: "messages",
    session,
    thread: String(headers["x-claude-code-agent-id"] ?? session),
    model: body.model,
    tools: body.tools?.map(({ name }) => name) ?? [],
    ...partAtLastReply(body.messages),
    send: (response, reply) => send(response, body, reply),
  };
};

function send(response: ServerResponse, body: Body, reply: Reply): void {
  const calls = (reply.tools ?? []).map((tool) => ({ type: "tool_use" as const, id: newId("toolu"), ...tool }));
  const text = saidIn(reply);
  const content = [...(text === undefined ? [] : [{ type: "text" as const, text }]), ...calls];
  const cached = tokensOf(reply) - 100;
  const usage = {
    input_tokens: 10,
    cache_creation_input_tokens: 90,
    cache_read_input_tokens: cached,
    output_tokens: 50,
    ...reply.usage,
  };
  const message = { id: newId("msg"), type: "message", role: "assistant", model: body.model, usage };
  const ending = { stop_reason: calls.length ? "tool_use" : "end_turn", stop_sequence: null };
  if (!body.stream) {
    response.writeHead(200, { "content-type": "application/json" });
    return void response.end(JSON.stringify({ ...message, ...ending, content }));
  }
  const events = [
    { type: "message_start", message: { ...message, content: [], stop_reason: null } },
    ...content.flatMap((block, index) => {
      const [empty, delta] =
        block.type === "text"
          ? [
              { ...block, text: "" },
              { type: "text_delta", text: block.text },
            ]
          : [
              { ...block, input: {} },
              { type: "input_json_delta", partial_json: JSON.stringify(block.input) },
            ];
      return [
        { type: "content_block_start", index, content_block: empty },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ];
    }),
    { type: "message_delta", delta: ending, usage },
    { type: "message_stop" },
  ];
  stream(response, reply, events);
}
