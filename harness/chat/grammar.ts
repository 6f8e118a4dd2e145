import { parseDuration } from "../lib/units.ts";

const MODEL = /^((opus|sonnet|haiku|fable|opusplan|default)(\[1m\])?|(claude|gpt|gemini)-\w[\w.[\]-]*|o\d(-\w+)*)$/i;
const PULL_REQUEST = /^https?:\/\/\S+\/pull\/\d+\S*$/;
const NAME = /^[\w.@-]{1,100}$/;
const BARE = ["sessions", "listen", "unlisten", "health", "help", "pins", "watches"] as const;
const ALIASES: Record<string, string> = { commands: "help", agents: "sessions" };

export type Command =
  | { name: (typeof BARE)[number] }
  | { name: "spawn" | "pin"; text: string }
  | { name: "kill" | "status" | "pause" | "resume"; agent?: string }
  | { name: "handoff"; model?: string; note?: string }
  | { name: "report" | "usage"; since?: string }
  | { name: "watch" | "unwatch"; url?: string; green: boolean }
  | { name: "unpin" | "approve" | "deny" | "answer"; id: number; text: string };

/** The command that a whole message is, if it is one. A leading slash stands in for the colon. */
export function parseCommand(message: string, isAgent: (name: string) => boolean): Command | undefined {
  // A phone adds a capital and a full stop.
  const [, slash, typed = "", after = ""] = /^(\/?)([a-z]+)(?:[.!?]$|(?=$|[\s:])(.*))/is.exec(message.trim()) ?? [];
  const word = typed.toLowerCase();
  const name = Object.hasOwn(ALIASES, word) ? ALIASES[word] : slash && word === "start" ? "help" : word;
  const rest = after.trim().replace(/^:/, "").trim();
  const marked = !!slash || after.trimStart().startsWith(":");
  const target = rest.toLowerCase().replace(/\.$/, "");
  switch (name) {
    case "spawn":
    case "pin":
      return marked && rest ? { name, text: rest } : undefined;
    case "kill":
      return marked && NAME.test(target) ? { name, agent: target } : undefined;
    case "status":
    case "pause":
    case "resume":
      if (!rest) return { name };
      return NAME.test(target) && (slash || isAgent(target)) ? { name, agent: target } : undefined;
    case "handoff":
      return parseHandoff(after.trim());
    case "report":
    case "usage":
      if (!rest) return { name };
      return slash || isPeriod(target) ? { name, since: target } : undefined;
    case "watch":
    case "unwatch": {
      const words = rest.split(/\s+/).filter(Boolean);
      const [url, ...others] = words.filter((each) => each !== "+green");
      return others.length || (url && !PULL_REQUEST.test(url))
        ? undefined
        : { name, url, green: words.includes("+green") };
    }
    case "unpin":
    case "approve":
    case "deny":
    case "answer": {
      const [, id, text = ""] =
        (slash ? /^#?(\d{1,9})(?:$|[\s:](.*))/s : /^#?(\d{1,9})(?:\.?$| ?:(.*))/s).exec(rest) ?? [];
      const fits = name === "deny" || (name === "answer") === !!text.trim();
      return id && fits ? { name, id: Number(id), text: text.trim() } : undefined;
    }
    default: {
      const bare = BARE.find((each) => each === name);
      return bare && !rest ? { name: bare } : undefined;
    }
  }
}

/** `[model][: note]`, where a dash between spaces does for the colon. */
function parseHandoff(rest: string): Command | undefined {
  const at = rest.search(/:|(^|\s)[-–—]\s/);
  const model = (at < 0 ? rest : rest.slice(0, at)).trim().toLowerCase() || undefined;
  const note = at < 0 ? undefined : rest.slice(at).trim().slice(1).trim() || undefined;
  return !model || MODEL.test(model) ? { name: "handoff", model, note } : undefined;
}

function isPeriod(text: string): boolean {
  return /^(all|today|yesterday|\d{4}-\d\d-\d\d)$/.test(text) || (text.length < 30 && parseDuration(text) > 0);
}
