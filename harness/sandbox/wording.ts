import { oneLine, shellQuote } from "../lib/text.ts";
import type { Refusal } from "./refusals.ts";

const VERBS = { host: "connecting to", read: "reading", write: "writing" };

export function describeRefusal({ kind, target, remedy }: Refusal): string {
  const word = remedy && (/^[\w./:-]+$/.test(remedy) ? remedy : shellQuote(remedy));
  const how = word ? `\`relaygent allow ${kind === "read" ? "--read " : ""}${word}\` allows it` : "it stays closed";
  return oneLine(`${VERBS[kind]} ${target}; ${how}`, 600);
}
