import type { ServerResponse } from "node:http";
import { type Api, newId, partAtLastReply, saidIn, stream, tokensOf } from "../../../harness/demo/apis/api.ts";
import type { Reply, ToolUse } from "../../../harness/demo/script.ts";

interface Tool {
  type: string;
  name?: string;
  tools?: Tool[];
}

interface Body {
  model: string;
  text?: { format?: object };
  input: { type?: string; role?: string; tools?: Tool[] }[];
}

/** OpenAI's Responses API, as Codex calls it. */
export const responses: Api = (given, headers) => {
  const body = given as Body;
  const session = String(headers["session-id"]);
  const names = body.input
    .flatMap(({ tools }) => tools ?? [])
    .flatMap(({ type, name = type, tools }) => tools?.map((tool) => `${name}__${tool.name}`) ?? name);
  return {
    api: "responses",
    session,
    thread: String(headers["thread-id"] ?? session),
    model: body.model,
    // The request for a title is the one with a format.
    tools: body.text?.format ? [] : names,
    ...partAtLastReply(body.input),
    send,
  };
};

function send(response: ServerResponse, reply: Reply): void {
  const text = saidIn(reply);
  const said = { type: "message", role: "assistant", id: newId("msg"), content: [{ type: "output_text", text }] };
  const items = [...(text === undefined ? [] : [said]), ...(reply.tools ?? []).map(callOf)];
  const tokens = tokensOf(reply);
  const usage = {
    input_tokens: tokens,
    input_tokens_details: { cached_tokens: tokens - 100 },
    output_tokens: 50,
    total_tokens: tokens + 50,
  };
  const id = newId("resp");
  stream(response, reply, [
    { type: "response.created", response: { id } },
    ...items.map((item) => ({ type: "response.output_item.done", item })),
    { type: "response.completed", response: { id, usage } },
  ]);
}

/** Scripts use Claude Code's tools. A model in Codex calls tools from JavaScript, and reads files in the shell. */
function callOf({ name, input }: ToolUse): object {
  if (name === "Agent") {
    const given = JSON.stringify({ task_name: newId("task"), message: input.prompt, fork_turns: "none" });
    return {
      type: "function_call",
      call_id: newId("call"),
      namespace: "collaboration",
      name: "spawn_agent",
      arguments: given,
    };
  }
  const path = String(input.file_path);
  const lines = String(input.content).replace(/\n$/, "").replace(/^/gm, "+");
  const calls: Record<string, [tool: string, input: unknown]> = {
    Bash: ["exec_command", { cmd: input.command, login: false }],
    Read: ["exec_command", { cmd: `cat '${path}'`, login: false }],
    Write: ["apply_patch", `*** Begin Patch\n*** Add File: ${path}\n${lines}\n*** End Patch`],
  };
  const [tool, given] = calls[name] ?? [name, input];
  const script = `text(await tools.${tool}(${JSON.stringify(given)}))`;
  return { type: "custom_tool_call", call_id: newId("call"), name: "exec", input: script };
}
