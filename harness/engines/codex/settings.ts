import { createHash } from "node:crypto";
import { join } from "node:path";
import { isGroup } from "../../config/normalize.ts";
import { shellQuote } from "../../lib/text.ts";
import type { Launch } from "../engine.ts";
import { FOREVER_SECONDS, sessionFile } from "../launch.ts";

export const HOOK_SERVER = "relaygent_hook";

/** Codex shows a model the tools of a server only when it looks for them. */
const TOOLS = "Relaygent's tools are on the MCP server `relaygent`, as `mcp__relaygent__sleep` and so on.";
const CALL_FIELDS = ["hook_event_name", "session_id", "cwd", "tool_name", "tool_input", "tool_use_id"];

interface Group {
  matcher?: string;
  hooks: object[];
}

/** Our hooks, each with the mark of trust that spares it Codex's review. Hooks of others keep their review. */
export function hookSettings(launch: Launch): object {
  const hooks = hooksOf(launch);
  const state = Object.entries(hooks).flatMap(([event, groups]) => {
    const name = event.replace(/\B[A-Z]/g, "_$&").toLowerCase();
    return groups.flatMap((group, index) =>
      group.hooks.map((hook, place) => [
        `/<session-flags>/config.toml:${name}:${index}:${place}`,
        { enabled: true, trusted_hash: hashOf({ ...group, event_name: name, hooks: [hook] }) },
      ]),
    );
  });
  return { ...hooks, state: Object.fromEntries(state) };
}

function hooksOf(launch: Launch): Record<string, Group[]> {
  const { root, folder, parts, systemPrompt } = launch;
  const run = (timeout: number, ...words: string[]): object => ({
    type: "command",
    command: `exec ${words.map(shellQuote).join(" ")}`,
    timeout,
    async: false,
  });
  const script = (name: string, timeout: number, ...args: string[]): object =>
    run(timeout, "/bin/sh", join(root, "hooks", name), folder, ...args);
  // A process for each of a step's two hooks would cost more than the step.
  const tool = (timeout: number, fields: string[]): object => ({
    type: "mcp_tool",
    server: HOOK_SERVER,
    tool: "hook",
    input: Object.fromEntries(fields.map((field) => [field, `\${${field}}`])),
    timeout,
  });
  const whole = (hook: object): object => ({ ...hook, additionalContextLimit: 10_000 });
  // As a hook's context, our instructions leave the user's `developer_instructions` in place.
  const instructions = { hookEventName: "SessionStart", additionalContext: `${systemPrompt}\n\n${TOOLS}` };
  const system = sessionFile(launch, "system.json", JSON.stringify({ hookSpecificOutput: instructions }));
  return {
    SessionStart: [
      { matcher: "startup|clear|compact|fork", hooks: [run(60, "cat", system)] },
      { hooks: Array.from({ length: parts }, (_, part) => whole(script("hold", FOREVER_SECONDS, String(part)))) },
    ],
    UserPromptSubmit: [{ hooks: [script("gate", 60), whole(script("hold", FOREVER_SECONDS))] }],
    // With no daemon to judge it, a call does not run.
    PreToolUse: [{ hooks: [{ ...whole(tool(FOREVER_SECONDS, CALL_FIELDS)), onFailure: "block" }] }],
    PermissionRequest: [{ hooks: [script("hold", FOREVER_SECONDS)] }],
    PostToolUse: [{ hooks: [whole(tool(60, [...CALL_FIELDS, "tool_response"]))] }],
    PreCompact: [{ hooks: [script("hold", FOREVER_SECONDS)] }],
    Stop: [{ hooks: [script("forward", 60)] }],
    Interrupt: [{ hooks: [script("forward", 3)] }],
  };
}

/** Codex's own fingerprint of a hook: of its JSON, with sorted keys. */
function hashOf(identity: object): string {
  const sorted = (_: string, value: unknown): unknown =>
    isGroup(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return `sha256:${createHash("sha256").update(JSON.stringify(identity, sorted)).digest("hex")}`;
}
