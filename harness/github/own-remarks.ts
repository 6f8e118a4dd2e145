import type { EventLog } from "../store/events.ts";

const POSTING = /\bgh\b.*\b(comment|review|api)\b|^mcp__\S*(comment|review|reply)/is;
/** A call begins before its remark appears, and GitHub's clock is not ours. */
const [BEFORE_MS, AFTER_MS] = [120_000, 30_000];

export interface Words {
  body: string;
  url: string;
  at: number;
}

/**
 * Whether the agent posted this itself. It mostly signs in as its owner, whose remarks it must hear, so the author
 * tells nothing. The record does: a call of that moment holds the words, or gave the address as its whole result.
 */
export function isOwnRemark(events: EventLog, agent: string, { body, url, at }: Words): boolean {
  if (!at) return false;
  const [from, to] = [at - BEFORE_MS, at + AFTER_MS];
  const calls = events
    .latest(agent, "call", -1, from, to)
    .filter(({ data }) => POSTING.test(`${data.tool} ${data.text}`));
  const words = lettersOf(body);
  if (words && calls.some(({ data }) => lettersOf(data.text).includes(words))) return true;
  const results = calls.length ? events.latest(agent, "result", -1, from, to) : [];
  return results.some(({ data }) => data.text.trim() === url);
}

/** A shell's quoting changes all else. */
function lettersOf(text: string): string {
  return text.replace(/\\n|[^\p{L}\p{N}]/gu, "");
}
