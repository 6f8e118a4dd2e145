import { join } from "node:path";
import { isGroup } from "../../config/normalize.ts";
import { shellQuote } from "../../lib/text.ts";
import { parseTokens } from "../../lib/units.ts";
import { NO_PROXY } from "../../sandbox/hosts.ts";
import { DISCARDING } from "../calls.ts";
import type { Launch } from "../engine.ts";
import { FOREVER_SECONDS, proxyExemption } from "../launch.ts";
import { matcherOf, permissionsFor } from "./permissions.ts";
import { REFUSALS } from "./refusals.ts";
import { barToHttpHooks, settingsOf } from "./user-settings.ts";
import { knownTo } from "./version.ts";

/** Claude Code compacts this far below its compaction window. */
const COMPACTION_MARGIN = 33_000;
const EVENTS = ["Stop", "StopFailure", "Interrupt", "SessionEnd", "Notification", "PostModelSwitch", "SubagentStop"];

const NEVER = "1000000000";
const UNATTENDED = {
  // Dialogs that nobody would answer: a survey, the first $5 spent, and an offer to compact on resuming.
  CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY: "1",
  DISABLE_COST_WARNINGS: "1",
  CLAUDE_CODE_RESUME_THRESHOLD_MINUTES: NEVER,
  CLAUDE_CODE_RESUME_TOKEN_THRESHOLD: NEVER,
  // Requests that the session's transcript would not show.
  CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: "false",
  CLAUDE_CODE_ENABLE_AWAY_SUMMARY: "false",
  CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS: "false",
  CLAUDE_CODE_DISABLE_AGENT_PROGRESS_SUMMARIES: "1",
  // A task in the project's `.claude/scheduled_tasks.json` would pass for a person's prompt, which no pause holds.
  CLAUDE_CODE_DISABLE_CRON: "1",
};

export function compactionPoint(limit: number, window: number): number {
  return Math.min(window, compactionWindow(limit)) - COMPACTION_MARGIN;
}

/** The settings of one launch: the owner's `agent.settings`, with ours merged over them. */
export function launchSettings(launch: Launch): unknown {
  const { config, folder, cwd } = launch;
  const others = settingsOf(config, cwd);
  const env: NodeJS.ProcessEnv = Object.assign({}, process.env, config.spawn.env, ...others.map((each) => each.env));
  const { gated, ...permissions } = permissionsFor(launch, others);
  const statusLine = others.findLast((settings) => settings.statusLine)?.statusLine;
  const statusWords = ["/bin/sh", join(launch.root, "hooks/status-line"), folder, statusLine?.command ?? ""];
  return merge(config.agent.settings, {
    hooks: hooks(launch, gated, config.relay.hook === "http" && !launch.withoutHttpHooks && !barToHttpHooks(others)),
    // After `/cd`, a restart would put the session back in the project while its checkpoints stayed in the other folder.
    permissions: merge(permissions, { deny: ["Cd"] }),
    statusLine: { ...statusLine, type: "command", command: statusWords.map(shellQuote).join(" ") },
    disableAllHooks: false,
    crossSessionInbound: "accept",
    autoCompactEnabled: true,
    // Either would summarise the conversation before its letter is due.
    precomputeCompactionEnabled: false,
    idleCompaction: false,
    // Left at the empty prompt, and /background, would move the conversation to a process that is not ours.
    disableAgentView: true,
    env: {
      // Always, since Claude Code takes up a proxy that is added to its settings while it runs.
      ...(config.agent.sandbox ? NO_PROXY : proxyExemption(launch.url, env)),
      ...UNATTENDED,
      CLAUDE_CODE_AUTO_COMPACT_WINDOW: String(compactionWindow(parseTokens(config.relay.limit))),
      CLAUDE_AUTOCOMPACT_PCT_OVERRIDE: "100",
      DISABLE_AUTO_COMPACT: "",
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
  const knows = knownTo(launch);
  // No request may follow a hook that no daemon has answered. A step cannot wait without a process, so its turn ends.
  const blocking = overHttp && knows("onFailure") ? { ...http, onFailure: "block" } : undefined;
  const step = [{ hooks: [blocking ?? script("post-tool-use", 60)] }];
  const waiting = script("hold", FOREVER_SECONDS);
  const holds = Array.from({ length: parts }, (_, part) => script("hold", FOREVER_SECONDS, String(part)));
  const gates = gated.map((rule) => ({
    matcher: matcherOf(rule),
    hooks: [{ ...script("ask", 60), if: rule.includes("(") ? rule : undefined }],
  }));
  // Claude Code matches these itself, so any other command is spared the hook.
  const discarding = { matcher: "Bash", hooks: DISCARDING.map((words) => ({ ...waiting, if: `Bash(*${words}*)` })) };
  const refusals = REFUSALS.map(({ tools, holding = "", reason }) => ({
    matcher: `^(${tools.join("|")})$`,
    hooks: [script("refuse", 60, JSON.stringify(`Relaygent: ${reason}`), holding)],
  }));
  return {
    ...Object.fromEntries(EVENTS.filter(knows).map((event) => [event, [{ hooks: [forward] }]])),
    ...(config.relay.hook === "http" ? { PostToolBatch: step } : { PostToolUse: step, PostToolUseFailure: step }),
    PreCompact: [{ hooks: [blocking ?? waiting] }],
    SessionStart: [{ hooks: holds }],
    // A prompt that was blocked would be lost.
    UserPromptSubmit: [{ hooks: [script("gate", 60), waiting] }],
    PermissionRequest: [{ hooks: [waiting] }],
    PreToolUse: [{ matcher: "AskUserQuestion", hooks: [forward] }, ...refusals, ...gates, discarding],
  };
}

function merge(theirs: unknown, ours: unknown): unknown {
  if (Array.isArray(theirs) && Array.isArray(ours)) return [...theirs, ...ours];
  if (!isGroup(theirs) || !isGroup(ours)) return ours;
  return { ...theirs, ...Object.fromEntries(Object.keys(ours).map((key) => [key, merge(theirs[key], ours[key])])) };
}
