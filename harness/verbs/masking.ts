import type { Secrets } from "../home/secrets.ts";

/**
 * A secret may be a word such as `main` or `stopped`. Programs act on the fields below and pass them back to us, so
 * these keep their values.
 */
const ADDRESSES = new Set([
  "id",
  "key",
  "ref",
  "commit",
  "digest",
  "code",
  "session",
  "sessionId",
  "subagent",
  "pane",
  "socket",
  "name",
  "agent",
  "asked",
  "parent",
  "circle",
  "from",
  "to",
  "source",
  "room",
  "chat",
  "branch",
  "tool",
  "path",
  "letterPath",
  "backlinks",
  "log",
  "cwd",
  "folder",
  "home",
  "project",
]);
const CHOICES = new Set([
  "state",
  "cause",
  "kind",
  "engine",
  "role",
  "sender",
  "author",
  "receipt",
  "outcome",
  "origin",
  "stage",
  "level",
  "platform",
]);
/** Some of those names also stand for free text, such as a letter's state. */
const ONE_CHOICE = /^[a-z-]{1,20}$/;

/** A copy of a verb's result with the secrets in its texts masked, except in the fields that it `reveals`. */
export function maskResult(secrets: Secrets, result: unknown, reveals: readonly string[] = []): unknown {
  const mask = (value: unknown, field: string): unknown => {
    if (field === "picture" || reveals.includes(field)) return value;
    if (typeof value === "string") {
      return ADDRESSES.has(field) || (CHOICES.has(field) && ONE_CHOICE.test(value)) ? value : maskOnce(secrets, value);
    }
    if (Array.isArray(value)) return value.map((item) => mask(item, field));
    if (!value || typeof value !== "object") return value;
    const copy: Record<string, unknown> = { ...value };
    for (const key in copy) copy[key] = mask(copy[key], key);
    return copy;
  };
  return mask(result, "");
}

/** The record is masked already, and the name in a mask may hold a secret that is a word. */
function maskOnce(secrets: Secrets, text: string): string {
  if (!text.includes("[secret:")) return secrets.mask(text);
  return text
    .split(/(\[secret:[\w.-]{1,100}\])/)
    .map((piece, index) => (index % 2 ? piece : secrets.mask(piece)))
    .join("");
}
