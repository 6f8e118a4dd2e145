import { type CallToolResult, createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { messageOf } from "../../lib/errors.ts";
import { isOpenTo, verbsFor } from "../../verbs/index.ts";
import type { Caller, Context } from "../../verbs/verb.ts";

type Uses = Pick<Context, "callAs" | "config">;

type Asked = { caller: Caller; tool: unknown };

/** The verbs that are tools, for whoever holds the token. It keeps no session, so a restart loses none. */
export function createMcp(context: Uses, version: string): (request: Request, caller: Caller) => Promise<Response> {
  const handler = createMcpHandler(({ authInfo }) => serverFor(context, version, authInfo?.extra as Asked));
  return async (request, caller) => {
    const parsedBody =
      request.method === "POST"
        ? ((await request
            .clone()
            .json()
            .catch(() => undefined)) as { method?: string; params?: { name?: unknown } } | undefined)
        : undefined;
    const response = await handler.fetch(request, {
      parsedBody,
      authInfo: {
        token: "",
        clientId: caller.role,
        scopes: [],
        extra: { caller, tool: parsedBody?.method === "tools/call" ? parsedBody.params?.name : undefined },
      },
    });
    if (parsedBody?.method === "tools/list" && caller.role === "agent") caller.live.toolsListed.open(Date.now());
    return response;
  };
}

/** A server lasts for one request, so that of a call needs only the tool that is called. */
function serverFor(context: Uses, version: string, { caller, tool }: Asked): McpServer {
  const server = new McpServer({ name: "relaygent", version }, { capabilities: { tools: { listChanged: false } } });
  for (const [name, verb] of verbsFor(caller.role)) {
    if (!verb.tool || name !== (tool ?? name) || !isOpenTo(caller, verb) || verb.offered?.(context.config) === false) {
      continue;
    }
    const _meta = verb.tool === "loaded" ? { "anthropic/alwaysLoad": true } : undefined;
    server.registerTool(
      name,
      { description: verb.summary, inputSchema: verb.input, _meta },
      async (input, { mcpReq }): Promise<CallToolResult> => {
        try {
          const result = await context.callAs(caller, name, input, mcpReq.signal);
          const text = verb.say?.(result) ?? (typeof result === "string" ? result : JSON.stringify(result));
          const picture = verb.picture?.(result);
          return { content: [{ type: "text", text }, ...(picture ? [{ type: "image" as const, ...picture }] : [])] };
        } catch (error) {
          return { content: [{ type: "text", text: messageOf(error) }], isError: true };
        }
      },
    );
  }
  return server;
}
