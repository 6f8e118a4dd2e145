import { join } from "node:path";
import { isGroup } from "../../config/normalize.ts";
import { shellQuote } from "../../lib/text.ts";
import { parseTokens } from "../../lib/units.ts";
import type { Launch } from "../engine.ts";
import { FOREVER_SECONDS } from "../launch.ts";
import { permissionsFor } from "./permissions.ts";
import { barToHttpHooks, type Settings, userSettings } from "./user-settings.ts";
import { knownEvents } from "./version.ts";

/** Claude Code compacts this far below its compaction window. */
const COMPACTION_MARGIN = 33_000;
const EVENTS = [
  "UserPromptSubmit",
  "Stop",
  "StopFailure",
  "Interrupt",
  "PreCompact",
  "SessionEnd",
  "Notification",
  "PostModelSwitch",
];

export function compactionPoint(limit: number, window: number): number {
  return Math.min(window, compactionWindow(limit)) - COMPACTION_MARGIN;
}

/** The settings of one launch: the owner's `agent.settings`, with ours merged over them. */
export function launchSettings(launch: Launch): unknown {
  const { config, folder, cwd } = launch;
  const others = [...userSettings(cwd).map(({ settings }) => settings ?? {}), config.agent.settings as Settings];
  const { gated, ...permissions } = permissionsFor(launch, others);
  const statusLine = others.findLast((settings) => settings.statusLine)?.statusLine;
  const statusWords = ["/bin/sh", join(launch.root, "hooks/status-line"), folder, statusLine?.command ?? ""];
  return merge(config.agent.settings, {
    hooks: hooks(launch, gated, config.relay.hook === "http" && !launch.withoutHttpHooks && !barToHttpHooks(others)),
    permissions,
    statusLine: { ...statusLine, type: "command", command: statusWords.map(shellQuote).join(" ") },
    disableAllHooks: false,
    crossSessionInbound: "accept",
    autoCompactEnabled: true,
    env: {
      CLAUDE_CODE_AUTO_COMPACT_WINDOW: String(compactionWindow(parseTokens(config.relay.limit))),
      CLAUDE_AUTOCOMPACT_PCT_OVERRIDE: "100",
      DISABLE_AUTO_COMPACT: "",
      CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: "false",
      CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY: "1",
    },
  });
}

/** Claude Code's own default, raised where the limit needs more room. */
function compactionWindow(limit: number): number {
  return Math.min(1_000_000, Math.max(400_000, limit + 2 * COMPACTION_MARGIN));
}

function hooks(launch: Launch, gated: string[], overHttp: boolean): Record<string, object[]> {
  const { config, root, folder, url, token, parts } = launch;
  const script = (name: string, timeout: number, ...args: string[]): object => ({
    type: "command",
    command: "/bin/sh",
    args: [join(root, "hooks", name), folder, ...args],
    timeout,
  });

  const http = { type: "http", url: `${url}/hook`, headers: { Authorization: `Bearer ${token}` }, timeout: 60 };
  const forward = overHttp ? http : script("forward", 60);
  const eachCall = [{ hooks: [script("post-tool-use", 60)] }];
  const holds = Array.from({ length: parts }, (_, part) => script("hold", FOREVER_SECONDS, String(part)));
  const gates = gated.map((rule) => {
    const [tool = rule, pattern] = rule.split("(");
    // A server's name stands for all of its tools, as it does in a permission rule.
    const matcher = `^${tool.replaceAll("*", ".*")}(__.*)?$`;
    return { matcher, hooks: [{ ...script("ask", 60), if: pattern && rule }] };
  });
  return {
    ...Object.fromEntries(knownEvents(launch, EVENTS).map((event) => [event, [{ hooks: [forward] }]])),
    ...(config.relay.hook === "http"
      ? { PostToolBatch: [{ hooks: [forward] }] }
      : { PostToolUse: eachCall, PostToolUseFailure: eachCall }),
    SessionStart: [{ hooks: holds }],
    UserPromptSubmit: [{ hooks: [script("gate", 60), forward] }],
    PermissionRequest: [{ hooks: [script("hold", FOREVER_SECONDS)] }],
    PreToolUse: [{ matcher: "AskUserQuestion", hooks: [forward] }, ...gates],
  };
}

function merge(theirs: unknown, ours: unknown): unknown {
  if (Array.isArray(theirs) && Array.isArray(ours)) return [...theirs, ...ours];
  if (!isGroup(theirs) || !isGroup(ours)) return ours;
  return { ...theirs, ...Object.fromEntries(Object.keys(ours).map((key) => [key, merge(theirs[key], ours[key])])) };
}
