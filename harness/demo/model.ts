import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import type { Api } from "./apis/api.ts";
import { messages } from "./apis/messages.ts";
import type { ModelRequest, Script } from "./script.ts";

export type { ModelRequest, Reply, Script, ToolUse } from "./script.ts";

/** How each agent CLI asks for the summary of a compaction. */
const SUMMARY =
  /create a detailed summary of|CONTEXT CHECKPOINT COMPACTION|context checkpoint summary|anchored summary/;

export interface ScriptedModel {
  url: string;
  requests: ModelRequest[];
  compactions: number;
  close(): void;
}

/** Serves the Messages API, and any `otherApis` by their paths, on loopback, with `script` in place of a model. */
export async function serveModel(script: Script, otherApis: Record<string, Api> = {}): Promise<ScriptedModel> {
  const apis: Record<string, Api> = { "/v1/messages": messages, ...otherApis };
  const steps = new Map<string, number>();
  const server = createServer((request, response) => {
    answer(request, response).catch((error: unknown) => response.destroy(error as Error));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const model: ScriptedModel = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests: [],
    compactions: 0,
    close: (): void => server.close().closeAllConnections(),
  };
  return model;

  async function answer(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const at = performance.now();
    const api = incoming.method === "POST" && apis[incoming.url?.split("?")[0] ?? ""];
    if (!api) return void response.writeHead(404).end();
    const { thread, send, ...heard } = api(await json(incoming), incoming.headers);
    if (SUMMARY.test(heard.news)) {
      model.compactions++;
      return send(response, { text: "<summary>Scripted summary.</summary>" });
    }
    if (!heard.tools.length) return send(response, { text: '{"title":"Scripted session"}' });
    const step = steps.get(thread) ?? 0;
    steps.set(thread, step + 1);
    const request: ModelRequest = { ...heard, at, step, headers: incoming.headers, subagent: thread !== heard.session };
    model.requests.push(request);
    const reply = await script(request);
    if (reply.delayMs) await delay(reply.delayMs, undefined, { ref: false });
    request.repliedAt = performance.now();
    if (!reply.error) return send(response, reply);
    const { status, type, headers, fields } = reply.error;
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(JSON.stringify({ type: "error", error: { type, message: "Scripted failure", ...fields } }));
  }
}
