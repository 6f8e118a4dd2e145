import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Home } from "../../home/layout.ts";
import type { Launch } from "../engine.ts";
import type { Settings } from "./user-settings.ts";

/** These run a program of the agent's choice. */
const SHELL_TOOLS = ["job", "add_check", "desktop_launch", "applescript"].map((name) => `mcp__relaygent__${name}`);

/** What the agent's tools may do, and which must ask first. `others` are the settings that the user wrote. */
export function permissionsFor(
  { config, home, tools, cwd, readOnly, hidden }: Launch,
  others: Settings[],
): {
  allow: string[];
  deny: string[];
  gated: string[];
} {
  const theirs = (kind: "allow" | "deny" | "ask"): string[] => others.flatMap((each) => each.permissions?.[kind] ?? []);
  const { gated_tools } = config.agent;
  const allow = readOnly ? [] : config.agent.allow;
  // Without a rule, Bash runs only commands that read. A rule of the user's cannot be taken back, only outranked.
  const writing = [...rules("Edit", cwd, "/**"), ...theirs("allow").filter((rule) => /^Bash\b/.test(rule))];
  // A job is a shell command that Bash rules never see, so it is free only where Bash itself is.
  const bashIsLimited = [...gated_tools, ...theirs("deny"), ...theirs("ask")].some((rule) => /^Bash\b/.test(rule));
  const bashIsFree = !bashIsLimited && [...allow, ...theirs("allow")].some((rule) => /^Bash(\(\*\))?$/.test(rule));
  return {
    allow: [
      ...allow,
      ...tools.map((name) => `mcp__relaygent__${name}`).filter((name) => !SHELL_TOOLS.includes(name) || bashIsFree),
      ...rules("Edit", home.kb, "/**"),
      ...rules("Read", home.files, "/**"),
    ],
    deny: [
      ...denyRules(home),
      ...hidden.flatMap((path) => [...rules("Read", path), ...rules("Read", path, "/**")]),
      ...(readOnly ? writing : []),
    ],
    gated: bashIsLimited ? [...gated_tools, ...SHELL_TOOLS] : gated_tools,
  };
}

export function denyRules(home: Home): string[] {
  const hidden = (tool: string): string[] => [
    ...[home.token, home.config, home.secrets, home.verify].flatMap((file) => rules(tool, file)),
    ...[home.database, home.searchIndex].flatMap((file) => rules(tool, file, "*")),
    ...[home.run, home.mesh, home.outbox, home.trees].flatMap((folder) => rules(tool, folder, "/**")),
  ];
  return [
    ...hidden("Read"),
    ...hidden("Edit"),
    ...[home.intent, home.claim].flatMap((file) => rules("Edit", file)),
    ...[home.hooks, home.actions, join(home.kb, ".git")].flatMap((folder) => rules("Edit", folder, "/**")),
  ];
}

/** The tools that a rule is about, as a regular expression. A server's name stands for all of its tools. */
export function matcherOf(rule: string): string {
  const [tool = rule] = rule.split("(");
  return `^${tool.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}(__.*)?$`;
}

/** Rules are gitignore patterns. A path behind a symbolic link gets one for each of its names. */
function rules(tool: string, path: string, pattern = ""): string[] {
  const real = existsSync(dirname(path)) ? join(realpathSync(dirname(path)), basename(path)) : path;
  return [...new Set([path, real])].map((name) => `${tool}(/${name.replace(/[\\*?[\]]/g, "\\$&")}${pattern})`);
}
