import { randomUUID } from "node:crypto";
import { BASIC_TOOLS, callOf, textOf } from "../calls.ts";
import type { ApiError, Call, Entry } from "../engine.ts";
import { causeOf } from "../failures.ts";
import type { Message } from "./api.ts";

export const OURS = "relaygent";

const TOOLS: Record<string, string> = { ...BASIC_TOOLS, find: "Glob", ls: "Glob" };

/** How providers say that the context is full. A test holds this to the list that pi keeps. */
const FULL =
  /too long|context.(length|window|size)|request_too_large|maximum prompt length|token count.*exceeds|reduce the length|exceeds the limit of \d|token limit|too many tokens|^4(00|13)\b.*\(no body\)/i;
/** These speak of tokens too. */
const THROTTLED = /^throttling|rate limit|too many requests/i;

export function callIn(name: string, { path, ...rest }: Record<string, unknown>): Call {
  const tool = TOOLS[name];
  if (!tool) return callOf(name, path === undefined ? rest : { path, ...rest });
  // pi drops an @ before a path.
  return callOf(tool, typeof path === "string" ? { file_path: path.replace(/^@/, ""), ...rest } : rest);
}

export function entriesOf(message: Message): Entry[] {
  const { role, content, usage } = message;
  const [at, text] = [Date.now(), textOf(content)];
  if (role === "user") return [{ at, kind: "typed", text }];
  if (role === "custom") return message.customType === OURS ? [{ at, kind: "context", text }] : [];
  if (role === "toolResult") {
    return [{ at, kind: "result", id: String(message.toolCallId), text, failed: !!message.isError }];
  }
  if (role !== "assistant" || !usage || /error|aborted/.test(message.stopReason ?? "")) return [];
  const { input, output, cacheRead, cacheWrite, cost } = usage;
  const spend = {
    id: randomUUID(),
    model: String(message.model),
    input,
    output,
    cacheRead,
    cacheWrite,
    cost: cost.total,
  };
  const calls = (Array.isArray(content) ? content : []).filter(({ type }) => type === "toolCall");
  return [
    { at, kind: "reply", spend, fill: input + cacheRead + cacheWrite },
    ...(text ? [{ at, kind: "said", text } as const] : []),
    ...calls.map(
      ({ id = "", name = "", arguments: given = {} }): Entry => ({ at, kind: "call", id, call: callIn(name, given) }),
    ),
  ];
}

/** pi keeps nothing of a failure but its words, which mostly begin with the status. */
export function errorOf(text: string): ApiError {
  const status = Number(/^\D{0,40}\b([45]\d\d)\b/.exec(text)?.[1]) || undefined;
  const minutes = Number(/again in ~?(\d+) min/.exec(text)?.[1]);
  if (/usage limit\b/i.test(text)) {
    return { cause: "limit", text, resetsAt: Date.now() + minutes * 60_000 || undefined };
  }
  if (!status && THROTTLED.test(text)) return { cause: "limit", text };
  if (status !== 429 && !THROTTLED.test(text) && FULL.test(text)) return { cause: "too-long", text };
  return { cause: !status && /api key|authentication/i.test(text) ? "login" : causeOf(status, text), text };
}
