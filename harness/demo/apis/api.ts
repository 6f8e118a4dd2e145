import { randomUUID } from "node:crypto";
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import type { ModelRequest, Reply } from "../script.ts";

/** Reads one request. Its `thread` differs from its session in a subagent. */
export type Api = (
  body: unknown,
  headers: IncomingHttpHeaders,
) => Omit<ModelRequest, "at" | "step" | "subagent" | "headers"> & {
  thread: string;
  send(response: ServerResponse, reply: Reply): void;
};

export function newId(prefix: string): string {
  return `${prefix}_${randomUUID().replaceAll("-", "")}`;
}

export function saidIn({ text, tools }: Reply): string | undefined {
  return text ?? (tools?.length ? undefined : "OK.");
}

export function tokensOf({ tokens }: Reply): number {
  return tokens ?? 20_000;
}

export function partAtLastReply(items: { type?: string; role?: string }[]): Pick<ModelRequest, "turns" | "news"> {
  const replies = items.map(({ type = "", role }) => role === "assistant" || type.endsWith("_call"));
  return { turns: replies.filter(Boolean).length, news: textOf(items.slice(replies.lastIndexOf(true) + 1)) };
}

function textOf(value: unknown): string {
  if (typeof value === "string") return value;
  if (Array.isArray(value)) return value.map(textOf).join("\n");
  const block = value as { text?: string; content?: unknown; output?: unknown } | undefined;
  return block ? (block.text ?? textOf(block.content ?? block.output)) : "";
}

export function stream(response: ServerResponse, { headers }: Reply, events: object[], last = ""): void {
  const frames = events.map(
    (event) => `${"type" in event ? `event: ${String(event.type)}\n` : ""}data: ${JSON.stringify(event)}\n\n`,
  );
  response.writeHead(200, { "content-type": "text/event-stream", ...headers });
  response.end(frames.join("") + last);
}
